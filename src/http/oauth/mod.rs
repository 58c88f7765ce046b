//! An OAuth resource server: it says where tokens come from, and verifies them as JWTs.
//!
//! It never calls the issuer. Keys come from a file, which a thread of its own watches, so that no
//! request waits for a disk.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization>

#[cfg(fuzzing)]
pub(super) mod fuzzing;
mod jwt;
mod keys;
mod seen;
mod url;
mod watch;

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::auth::Verifier;
use crate::call::Principal;
use crate::entry::is_scope;
use crate::json::Writer;
use crate::server::Server;
use crate::{Result, join, lock};
use jwt::Policy;
use keys::Key;
use seen::Seen;
use url::Url;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// What the command line says.
pub(crate) struct Config {
    policy: Policy,
    jwks: String,
}

impl Config {
    /// `implies` holds texts of the form `BROAD=NARROW`.
    pub fn new(issuer: String, resource: &str, jwks: String, implies: &[String]) -> Result<Config> {
        let url = |option, text| Url::parse(text).map_err(|why| join(&[option, text, ": ", why]));
        url("--oauth-issuer ", &issuer)?;
        let resource = url("--oauth-resource ", resource)?;
        let pair = |text: &String| match text.split_once('=') {
            Some((broad, narrow)) if is_scope(broad) && is_scope(narrow) => {
                Ok((broad.into(), narrow.into()))
            }
            _ => Err(join(&["--oauth-implies ", text, ": give two scopes, as in admin=read"])),
        };
        let implies = implies.iter().map(pair).collect::<Result<_, _>>()?;
        Ok(Config { policy: Policy { issuer, resource, implies }, jwks })
    }

    /// The Host header of requests to the public URL. A proxy may drop the port.
    pub fn host(&self) -> &str {
        self.policy.resource.host()
    }
}

/// Protected resource metadata (RFC 9728), which tells a client where to get a token.
pub struct Metadata {
    /// Where clients fetch the document. It is safe between quotes in a header.
    pub(super) url: String,
    /// The path of `url`.
    path: String,
    /// JSON.
    pub(super) document: String,
}

impl Metadata {
    fn new(server: &Server, Policy { issuer, resource, .. }: &Policy) -> Metadata {
        let mut scopes = Vec::new();
        for entry in server.entries() {
            for scope in entry.scopes {
                // Anyone may read the document, so it says nothing of hidden entries.
                if entry.visible.is_none() && *scope != "offline_access" && !scopes.contains(scope)
                {
                    scopes.push(*scope);
                }
            }
        }
        let mut out = Writer::new();
        out.open_object().key("resource").string(&resource.to_string());
        out.key("resource_name").string(server.name);
        out.key("authorization_servers").strings([issuer.as_str()]);
        out.key("bearer_methods_supported").strings(["header"]);
        if !scopes.is_empty() {
            out.key("scopes_supported").strings(scopes);
        }
        let path = join(&[WELL_KNOWN, resource.bare_path()]);
        let url = join(&[&resource.origin(), &path]);
        Metadata { url, path, document: out.close_object().to_text() }
    }

    /// Clients look after the resource's path first, and then at the root.
    pub(super) fn is_at(&self, path: &[u8]) -> bool {
        path == self.path.as_bytes() || path == WELL_KNOWN.as_bytes()
    }
}

/// The keys, and the tokens that they have verified. The two are replaced together.
struct Trust {
    keys: Arc<[Key]>,
    seen: Seen,
}

impl Trust {
    fn new(keys: Vec<Key>) -> Trust {
        Trust { keys: keys.into(), seen: Seen::default() }
    }
}

pub(crate) struct OAuth {
    policy: Policy,
    metadata: Metadata,
    trust: Arc<Mutex<Trust>>,
}

impl OAuth {
    pub fn start(server: &Server, Config { policy, jwks }: Config) -> Result<OAuth> {
        let metadata = Metadata::new(server, &policy);
        Ok(OAuth { policy, metadata, trust: watch::start(jwks)? })
    }
}

impl Verifier for OAuth {
    fn verify(&self, token: &str) -> Result<Arc<Principal>> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as f64;
        let trust = lock(&self.trust);
        if let Some(grant) = trust.seen.get(token) {
            return Ok(grant.principal_at(now)?);
        }
        // A signature takes as long as many calls, so other threads go on meanwhile.
        let keys = trust.keys.clone();
        drop(trust);
        let grant = self.policy.verify(token, &keys)?;
        let principal = grant.principal_at(now)?;
        let mut trust = lock(&self.trust);
        if Arc::ptr_eq(&keys, &trust.keys) {
            trust.seen.insert(token, grant, now);
        }
        Ok(principal)
    }

    fn metadata(&self) -> Option<&Metadata> {
        Some(&self.metadata)
    }
}
