//! Bearer tokens (RFC 6750): checking one, and the challenge that goes with a refusal.

use std::hint::black_box;
use std::sync::Arc;

use super::head::{is, split};
use crate::call::Principal;
use crate::{Result, join};

/// Decides who a bearer token stands for. Give one to [`Setup::verifier`](crate::Setup::verifier);
/// a closure will do.
///
/// It runs for every request, before the body is read and on the thread that serves all
/// connections, so it must not block.
pub trait Verifier: Send + Sync + 'static {
    /// The caller. An error refuses the request with 401, and the client is shown its message.
    fn verify(&self, token: &str) -> Result<Arc<Principal>>;

    #[doc(hidden)]
    fn metadata(&self) -> Option<&Metadata> {
        None
    }
}

impl<F: Fn(&str) -> Result<Principal> + Send + Sync + 'static> Verifier for F {
    fn verify(&self, token: &str) -> Result<Arc<Principal>> {
        self(token).map(Arc::new)
    }
}

/// Protected resource metadata (RFC 9728), which tells a client where to get a token.
pub struct Metadata {
    /// Where clients fetch the document. It is safe between quotes in a header.
    pub(super) url: String,
    /// JSON.
    pub(super) document: String,
}

/// The one token of `MCP_AUTH_TOKEN`.
pub(crate) struct Token {
    secret: String,
    principal: Arc<Principal>,
}

impl Token {
    pub fn new(secret: String) -> Result<Token> {
        if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("MCP_AUTH_TOKEN must be one word of printable ASCII".into());
        }
        Ok(Token { secret, principal: Arc::new(Principal::unrestricted("token")) })
    }
}

impl Verifier for Token {
    /// Takes the same time wherever a token of the right length differs.
    fn verify(&self, token: &str) -> Result<Arc<Principal>> {
        let pairs = self.secret.bytes().zip(token.bytes());
        let difference = pairs.fold(0, |difference, (a, b)| black_box(difference | (a ^ b)));
        if difference == 0 && token.len() == self.secret.len() {
            return Ok(self.principal.clone());
        }
        Err("the bearer token is wrong".into())
    }
}

/// The token in an Authorization header.
pub(super) fn bearer(authorization: &[u8]) -> Option<&str> {
    let (scheme, token) = split(authorization, b' ');
    str::from_utf8(token.trim_ascii())
        .ok()
        .filter(|token| is(scheme, "bearer") && !token.is_empty())
}

/// A `WWW-Authenticate` header line. `error` is empty when no token was sent.
#[cold]
pub(super) fn challenge(verifier: &dyn Verifier, error: &str, scopes: &[&str]) -> String {
    let scope = scopes.iter().fold(String::new(), |all, scope| join(&[&all, " ", scope]));
    let url = verifier.metadata().map_or("", |metadata| &metadata.url);
    let mut line = join(&["www-authenticate: Bearer realm=\"mcp\""]);
    for (name, value) in
        [("error", error), ("scope", scope.trim_ascii()), ("resource_metadata", url)]
    {
        if !value.is_empty() {
            line = join(&[&line, ", ", name, "=\"", value, "\""]);
        }
    }
    line + "\r\n"
}
