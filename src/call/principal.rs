//! Who is calling.

/// An authenticated caller. Request states, sessions and tasks are bound to its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    name: String,
    /// `None` stands for every scope.
    scopes: Option<Vec<String>>,
}

impl Principal {
    /// A caller who holds the given scopes and no others.
    pub fn new(name: impl Into<String>, scopes: &[&str]) -> Principal {
        Principal {
            name: name.into(),
            scopes: Some(scopes.iter().map(|&scope| scope.into()).collect()),
        }
    }

    /// A caller who holds every scope.
    pub fn unrestricted(name: impl Into<String>) -> Principal {
        Principal { name: name.into(), scopes: None }
    }

    /// The name that tells this caller from all others.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the caller holds `scope`.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.scopes.as_ref().is_none_or(|scopes| scopes.iter().any(|held| held == scope))
    }
}
