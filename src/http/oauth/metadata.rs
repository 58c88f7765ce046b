//! What a client is told about getting a token: where (RFC 9728), and with which scopes.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization#scope-selection-strategy>

use super::url::Url;
use crate::call::Principal;
use crate::json::Writer;
use crate::server::Declaration;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

pub(crate) struct Metadata {
    /// The Host header of requests to the public URL. A proxy may drop the port.
    pub host: String,
    /// The path of the public URL, without a closing slash.
    pub resource_path: String,
    /// Where clients fetch the document. It is safe between quotes in a header.
    pub url: String,
    /// The path of `url`.
    path: String,
    /// JSON.
    pub document: String,
    /// What a client asks for at its first login.
    first_scopes: Vec<String>,
    /// The scopes that any entry names.
    known_scopes: Vec<&'static str>,
}

/// The least that is of use: the scopes of the read-only entry that names the fewest. Asking for
/// none would be less, but some issuers refuse such a login. They are public, so hidden entries have
/// no say.
fn least_scopes(server: &Declaration) -> Vec<String> {
    let harmless =
        server.entries().filter(|entry| entry.visible.is_none() && entry.info().is_read_only);
    let sets = harmless.map(|entry| entry.scopes).filter(|scopes| !scopes.is_empty());
    let least = sets.min_by_key(|scopes| scopes.len()).unwrap_or_default().iter();
    least.filter(|&&scope| scope != "offline_access").map(|&scope| scope.into()).collect()
}

impl Metadata {
    pub(super) fn new(
        server: &Declaration,
        issuer: &str,
        resource: &Url,
        first_scopes: &[String],
    ) -> Metadata {
        let first_scopes =
            if first_scopes.is_empty() { least_scopes(server) } else { first_scopes.into() };
        let mut out = Writer::new();
        out.open_object().key("resource").string(&resource.to_string());
        out.key("resource_name").string(server.name);
        out.key("authorization_servers").strings([issuer]);
        out.key("bearer_methods_supported").strings(["header"]);
        if !first_scopes.is_empty() {
            out.key("scopes_supported").strings(first_scopes.iter().map(String::as_str));
        }
        let path = format!("{WELL_KNOWN}{}", resource.bare_path());
        Metadata {
            host: resource.host().into(),
            resource_path: resource.bare_path().into(),
            url: format!("{}{path}", resource.origin()),
            path,
            document: out.close_object().to_text(),
            first_scopes,
            known_scopes: server.entries().flat_map(|entry| entry.scopes).copied().collect(),
        }
    }

    /// Clients look after the resource's path first, and then at the root.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        [self.path.as_str()].into_iter().chain((self.path != WELL_KNOWN).then_some(WELL_KNOWN))
    }

    /// The scopes for a challenge: those of a first login, or else the `needed` ones.
    ///
    /// A handshake-era client asks for exactly these, and would lose what it had. For such a caller,
    /// given as `keeping`, they include the first ones and those that it holds.
    pub fn scopes_to_ask<'a>(
        &'a self,
        needed: &[&'a str],
        keeping: Option<&Principal>,
    ) -> Vec<&'a str> {
        let mut scopes = needed.to_vec();
        if needed.is_empty() || keeping.is_some() {
            let is_held = |scope: &&str| keeping.is_some_and(|caller| caller.has_scope(scope));
            let held = self.known_scopes.iter().copied().filter(is_held);
            for scope in self.first_scopes.iter().map(String::as_str).chain(held) {
                if !scopes.contains(&scope) {
                    scopes.push(scope);
                }
            }
        }
        scopes
    }
}
