//! What an operator or an author says about the issuer.

use super::jwt::Policy;
use super::metadata::Metadata;
use super::url::Url;
use super::verifier::JwtVerifier;
use crate::entry::is_scope;
use crate::error::Result;
use crate::http::auth::Authenticator;
use crate::server::Declaration;

/// Has a server send its clients to one authorization server, and take that one's tokens. Give it
/// to [`Setup::oauth`](crate::Setup::oauth).
#[doc(alias("WWW-Authenticate", "oauth-protected-resource"))]
#[derive(Clone, Debug)]
pub struct OAuth {
    issuer: String,
    resource: String,
    /// `None` where the program verifies tokens itself.
    jwks: Option<String>,
    audiences: Vec<String>,
    scope_claims: Vec<String>,
    first_scopes: Vec<String>,
    implies: Vec<(String, String)>,
}

impl OAuth {
    /// As `--oauth-issuer`, `--oauth-resource` and `--oauth-jwks`: the issuer as its tokens spell
    /// `iss`, the URL that clients use, and the file of the issuer's public keys.
    pub fn new(
        issuer: impl Into<String>,
        resource: impl Into<String>,
        jwks: impl Into<String>,
    ) -> OAuth {
        OAuth { jwks: Some(jwks.into()), ..OAuth::for_verifier(issuer, resource) }
    }

    /// Only tells clients where to log in (RFC 9728). The program's own
    /// [`verifier`](crate::Setup::verifier) or [`async_verifier`](crate::Setup::async_verifier)
    /// checks the tokens, and their audience.
    pub fn for_verifier(issuer: impl Into<String>, resource: impl Into<String>) -> OAuth {
        OAuth {
            issuer: issuer.into(),
            resource: resource.into(),
            jwks: None,
            audiences: Vec::new(),
            scope_claims: Vec::new(),
            first_scopes: Vec::new(),
            implies: Vec::new(),
        }
    }

    /// As `--oauth-audience`: also takes tokens whose `aud` is exactly this, such as the id that
    /// the issuer gave this server.
    pub fn audience(mut self, audience: impl Into<String>) -> OAuth {
        self.audiences.push(audience.into());
        self
    }

    /// As `--oauth-scope-claim`: reads scopes from the claims so named, in place of `scope` and
    /// `scp`. One that starts with a slash is a JSON Pointer, such as `/realm_access/roles`.
    pub fn scope_claim(mut self, claim: impl Into<String>) -> OAuth {
        self.scope_claims.push(claim.into());
        self
    }

    /// As `--oauth-scope`: a scope that clients should ask for at their first login. Without any,
    /// they ask for those of the read-only tool, prompt or resource that names the fewest.
    #[doc(alias = "scopes_supported")]
    pub fn scope(mut self, scope: impl Into<String>) -> OAuth {
        self.first_scopes.push(scope.into());
        self
    }

    /// As `--oauth-implies`: whoever holds the scope `broad` also holds `narrow`.
    pub fn implies(mut self, broad: impl Into<String>, narrow: impl Into<String>) -> OAuth {
        self.implies.push((broad.into(), narrow.into()));
        self
    }

    pub(super) fn policy(&self) -> Result<Policy> {
        let url = |option, text| Url::parse(text).map_err(|why| format!("{option} {text}: {why}"));
        url("--oauth-issuer", &self.issuer)?;
        let resource = url("--oauth-resource", &self.resource)?;
        if let Some((broad, narrow)) =
            self.implies.iter().find(|(broad, narrow)| !is_scope(broad) || !is_scope(narrow))
        {
            let remedy = "give two scopes, as in admin=read";
            return Err(format!("--oauth-implies {broad}={narrow}: {remedy}").into());
        }
        for (option, values) in [
            ("--oauth-audience", &self.audiences),
            ("--oauth-scope-claim", &self.scope_claims),
            ("--oauth-scope", &self.first_scopes),
        ] {
            if let Some(value) = values.iter().find(|value| !is_scope(value)) {
                let remedy = "give one word of printable ASCII, and repeat the option for more";
                return Err(format!("{option} {value}: {remedy}").into());
            }
        }
        let scope_claims = match &*self.scope_claims {
            [] => ["scope", "scp"].map(path_of).into(),
            chosen => chosen.iter().map(|claim| path_of(claim)).collect(),
        };
        let OAuth { issuer, audiences, implies, .. } = self.clone();
        Ok(Policy { issuer, resource, audiences, scope_claims, implies })
    }

    /// The metadata, and what verifies JWTs unless the program `has_verifier` in its place.
    pub(crate) fn start(
        &self,
        server: &Declaration,
        has_verifier: bool,
    ) -> Result<(Metadata, Option<Authenticator>)> {
        let policy = self.policy()?;
        let metadata = Metadata::new(server, &policy.issuer, &policy.resource, &self.first_scopes);
        let reads_jwts = self.audiences.len() + self.scope_claims.len() + self.implies.len() > 0;
        match &self.jwks {
            Some(path) => Ok((metadata, Some(JwtVerifier::start(policy, path)?))),
            None if !has_verifier => Err("OAuth also needs --oauth-jwks".into()),
            None if reads_jwts => Err("--oauth-audience, --oauth-scope-claim and --oauth-implies do not apply to the program's own verifier".into()),
            None => Ok((metadata, None)),
        }
    }
}

/// The keys that lead to a claim. A plain name may itself hold dots and slashes, as a URL does.
fn path_of(claim: &str) -> Vec<String> {
    let unescape = |key: &str| key.replace("~1", "/").replace("~0", "~");
    let pointer = claim.strip_prefix('/');
    pointer.map_or(vec![claim.into()], |pointer| pointer.split('/').map(unescape).collect())
}
