//! Bearer tokens (RFC 6750): checking one, and the challenge that goes with a refusal.

use std::hint::black_box;
use std::sync::Arc;

use super::head::{is, split};
use crate::call::Principal;
use crate::{Result, join};

/// The remedy for a server that other machines can reach.
pub(crate) const NEEDS_AUTHENTICATION: &str =
    "Set MCP_AUTH_TOKEN, or pass --behind-auth-proxy if something in front authenticates";

/// Decides who a bearer token stands for. Give one to [`Setup::verifier`](crate::Setup::verifier);
/// a closure will do.
///
/// It runs for every request, before the body is read and on the thread that serves all
/// connections, so it must not block.
pub trait Verifier: Send + Sync + 'static {
    /// The caller. An error refuses the request with 401, and the client is shown its message.
    fn verify(&self, token: &str) -> Result<Arc<Principal>>;

    #[doc(hidden)]
    #[cfg(feature = "oauth")]
    fn metadata(&self) -> Option<&super::oauth::Metadata> {
        None
    }
}

impl<F: Fn(&str) -> Result<Principal> + Send + Sync + 'static> Verifier for F {
    fn verify(&self, token: &str) -> Result<Arc<Principal>> {
        self(token).map(Arc::new)
    }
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
    fn verify(&self, token: &str) -> Result<Arc<Principal>> {
        if is_same_secret(&self.secret, token) {
            return Ok(self.principal.clone());
        }
        Err("the bearer token is wrong".into())
    }
}

/// Takes the same time wherever a token of the right length differs. It goes a word at a time,
/// since a JWT can be longer than the rest of its request.
pub(super) fn is_same_secret(secret: &str, token: &str) -> bool {
    let (own_words, own_rest) = secret.as_bytes().as_chunks();
    let (words, rest) = token.as_bytes().as_chunks();
    let mut difference = secret.len() as u64 ^ token.len() as u64;
    // `black_box` keeps the compiler from stopping at the first difference.
    for (&own, &word) in own_words.iter().zip(words) {
        difference |= black_box(u64::from_ne_bytes(own) ^ u64::from_ne_bytes(word));
    }
    for (own, byte) in own_rest.iter().zip(rest) {
        difference |= black_box(u64::from(own ^ byte));
    }
    difference == 0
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
    #[cfg(feature = "oauth")]
    let url = verifier.metadata().map_or("", |metadata| &metadata.url);
    #[cfg(not(feature = "oauth"))]
    let (url, _) = ("", verifier);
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

#[cfg(test)]
mod tests {
    use super::is_same_secret;

    #[test]
    fn a_token_that_differs_in_any_place_or_in_length_is_not_the_secret() {
        for length in 1..40 {
            let secret = "a".repeat(length);
            assert!(is_same_secret(&secret, &secret));
            assert!(!is_same_secret(&secret, &"a".repeat(length + 1)));
            for at in 0..length {
                assert!(!is_same_secret(&secret, &secret[..at]));
                assert!(!is_same_secret(
                    &secret,
                    &[&secret[..at], "b", &secret[at + 1..]].concat()
                ));
            }
        }
    }
}
