//! Tokens that have been verified, so that a signature is checked once and not on every call.

use std::collections::HashMap;

use super::jwt::Grant;
use crate::http::auth::is_same_secret;

/// How many bytes of tokens are kept.
const MOST_BYTES: usize = 2 << 20;

/// The end of a token's signature. It finds the token without hashing all of it, and it is too
/// long to guess, so the time of a lookup tells nothing of other tokens.
type Tail = u128;

fn tail(token: &str) -> Option<Tail> {
    token.as_bytes().last_chunk().map(|&bytes| Tail::from_ne_bytes(bytes))
}

#[derive(Default)]
pub(super) struct Seen {
    tokens: HashMap<Tail, (Box<str>, Grant)>,
    /// At least the length of all the tokens.
    bytes: usize,
}

impl Seen {
    pub fn get(&self, token: &str) -> Option<&Grant> {
        let (known, grant) = self.tokens.get(&tail(token)?)?;
        is_same_secret(known, token).then_some(grant)
    }

    /// When it is full, the expired tokens go, and others at random until half is free.
    pub fn insert(&mut self, token: &str, grant: Grant, now: f64) {
        let Some(tail) = tail(token) else { return };
        if self.bytes + token.len() > MOST_BYTES {
            self.bytes = 0;
            self.tokens.retain(|_, (token, grant)| {
                let keep = self.bytes < MOST_BYTES / 2 && grant.principal_at(now).is_ok();
                self.bytes += if keep { token.len() } else { 0 };
                keep
            });
        }
        self.bytes += token.len();
        self.tokens.insert(tail, (token.into(), grant));
    }
}

#[cfg(test)]
mod tests {
    use super::super::OAuth;
    use super::{MOST_BYTES, Seen};

    #[test]
    fn many_tokens_stay_within_the_bound_and_the_newest_is_kept() {
        let url = "https://a.example";
        let policy = OAuth::new(url, url, "").policy().unwrap();
        let claims = format!(r#"{{"iss":"{url}","aud":"{url}","sub":"a","exp":9}}"#);
        let mut seen = Seen::default();
        for serial in 0..1000 {
            let token = format!("{serial:8000}");
            seen.insert(&token, policy.grant(claims.as_bytes()).unwrap(), 0.0);
            assert!(seen.get(&token).is_some());
            assert!(seen.tokens.len() * token.len() <= MOST_BYTES);
        }
        assert!(seen.tokens.len() * 8000 >= MOST_BYTES / 2);
    }
}
