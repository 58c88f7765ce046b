//! An OAuth resource server: it says where tokens come from, and verifies them as JWTs.
//!
//! It never calls the issuer. Keys come from a file, which a thread of its own watches, so that no
//! request waits for a disk.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization>

#[cfg(fuzzing)]
pub(crate) mod fuzzing;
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
use crate::error::Result;
use crate::json::Writer;
use crate::server::Declaration;
use crate::sync::lock;
use jwt::Policy;
use keys::Key;
use seen::Seen;
use url::Url;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// Has a server take the JWTs of one authorization server. Give it to
/// [`Setup::oauth`](crate::Setup::oauth).
#[derive(Clone, Debug)]
pub struct OAuth {
    issuer: String,
    resource: String,
    jwks: String,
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
        OAuth {
            issuer: issuer.into(),
            resource: resource.into(),
            jwks: jwks.into(),
            implies: Vec::new(),
        }
    }

    /// As `--oauth-implies`: whoever holds the scope `broad` also holds `narrow`.
    pub fn implies(mut self, broad: impl Into<String>, narrow: impl Into<String>) -> OAuth {
        self.implies.push((broad.into(), narrow.into()));
        self
    }

    fn policy(&self) -> Result<Policy> {
        let url = |option, text| Url::parse(text).map_err(|why| format!("{option} {text}: {why}"));
        url("--oauth-issuer", &self.issuer)?;
        let resource = url("--oauth-resource", &self.resource)?;
        if let Some((broad, narrow)) =
            self.implies.iter().find(|(broad, narrow)| !is_scope(broad) || !is_scope(narrow))
        {
            return Err(format!(
                "--oauth-implies {broad}={narrow}: give two scopes, as in admin=read"
            )
            .into());
        }
        Ok(Policy { issuer: self.issuer.clone(), resource, implies: self.implies.clone() })
    }

    /// Reads the keys, and starts watching them.
    pub(crate) fn start(&self, server: &Declaration) -> Result<(impl Verifier + use<>, Metadata)> {
        let policy = self.policy()?;
        let metadata = Metadata::new(server, &policy);
        Ok((JwtVerifier { policy, trust: watch::start(self.jwks.clone())? }, metadata))
    }
}

/// Protected resource metadata (RFC 9728), which tells a client where to get a token.
pub(crate) struct Metadata {
    /// The Host header of requests to the public URL. A proxy may drop the port.
    pub host: String,
    /// The path of the public URL, without a closing slash.
    pub resource_path: String,
    /// Where clients fetch the document. It is safe between quotes in a header.
    pub(super) url: String,
    /// The path of `url`.
    path: String,
    /// JSON.
    pub(super) document: String,
}

impl Metadata {
    fn new(server: &Declaration, Policy { issuer, resource, .. }: &Policy) -> Metadata {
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
        let path = format!("{WELL_KNOWN}{}", resource.bare_path());
        let url = format!("{}{path}", resource.origin());
        Metadata {
            host: resource.host().into(),
            resource_path: resource.bare_path().into(),
            url,
            path,
            document: out.close_object().to_text(),
        }
    }

    /// Clients look after the resource's path first, and then at the root.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        [self.path.as_str()].into_iter().chain((self.path != WELL_KNOWN).then_some(WELL_KNOWN))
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

struct JwtVerifier {
    policy: Policy,
    trust: Arc<Mutex<Trust>>,
}

impl Verifier for JwtVerifier {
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
}
