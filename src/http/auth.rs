//! Bearer tokens (RFC 6750): checking one, and the challenge that goes with a refusal.

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smol::future::{Boxed, FutureExt};

use super::head::{is, split};
use crate::call::Principal;
use crate::error::Result;

/// The remedy for a server that other machines can reach.
pub(crate) const NEEDS_AUTHENTICATION: &str =
    "Set MCP_AUTH_TOKEN, or pass --behind-auth-proxy if something in front authenticates";

/// Decides who a bearer token stands for. Give one to [`Setup::verifier`](crate::Setup::verifier);
/// a closure will do.
///
/// It runs for every request, before the body is read and on the thread that serves all
/// connections, so it must not block; [`Setup::async_verifier`](crate::Setup::async_verifier) takes
/// one that waits. It is asked again while a listen is open, and an error ends that.
pub trait Verifier: Send + Sync + 'static {
    /// The caller. An error refuses the request with 401, and the client is shown its message.
    fn verify(&self, token: &str) -> Result<Arc<Principal>>;
}

impl<F: Fn(&str) -> Result<Principal> + Send + Sync + 'static> Verifier for F {
    fn verify(&self, token: &str) -> Result<Arc<Principal>> {
        self(token).map(Arc::new)
    }
}

/// Whatever verifies an endpoint's tokens.
pub(crate) enum Authenticator {
    Immediate(Box<dyn Verifier>),
    Waiting(Box<dyn Fn(String) -> Boxed<Result<Arc<Principal>>> + Send + Sync>),
    /// It waits only for its key file, seldom and not for long.
    #[cfg(feature = "oauth")]
    Jwt(Box<dyn Fn(&str) -> Verification + Send + Sync>),
}

pub(crate) enum Verification {
    Now(Result<Arc<Principal>>),
    Later(Boxed<Result<Arc<Principal>>>),
}

fn unless_it_panicked<T>(verified: std::thread::Result<Result<T>>) -> Result<T> {
    verified.unwrap_or_else(|_| Err("the token could not be verified".into()))
}

impl Authenticator {
    pub fn waiting<F: Future<Output = Result<Principal>> + Send + 'static>(
        verify: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Authenticator {
        let verify = Arc::new(verify);
        Authenticator::Waiting(Box::new(move |token| {
            let verify = verify.clone();
            let verifying = AssertUnwindSafe(async move { verify(token).await }).catch_unwind();
            Box::pin(async move { unless_it_panicked(verifying.await).map(Arc::new) })
        }))
    }

    /// Whether every check waits, and for any length of time.
    pub(super) fn waits(&self) -> bool {
        matches!(self, Authenticator::Waiting(_))
    }

    #[inline]
    pub(super) fn verify(&self, token: &str) -> Verification {
        match self {
            Authenticator::Immediate(verifier) => {
                Verification::Now(unless_it_panicked(catch_unwind(AssertUnwindSafe(|| {
                    verifier.verify(token)
                }))))
            }
            Authenticator::Waiting(verify) => Verification::Later(verify(token.into())),
            #[cfg(feature = "oauth")]
            Authenticator::Jwt(verify) => verify(token),
        }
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

/// The value of `WWW-Authenticate`. What is empty is left out.
#[cold]
pub(super) fn challenge(error: &str, scopes: &[&str], metadata_url: &str) -> String {
    let parameters = [
        ("realm", "mcp"),
        ("error", error),
        ("scope", &scopes.join(" ")),
        ("resource_metadata", metadata_url),
    ];
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    format!(
        "Bearer {}",
        given.map(|(name, value)| format!("{name}=\"{value}\"")).collect::<Vec<_>>().join(", ")
    )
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
