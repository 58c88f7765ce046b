//! The JWT parser for tests/fuzz, with no file, no cache and a clock that stands still.

use std::sync::Arc;

use super::jwt::Policy;
use super::keys::{self, Key};
use super::settings::OAuth;
use crate::call::Principal;

const NOW: f64 = 2e9;

/// A policy and its keys.
pub struct Jwts(Policy, Vec<Key>);

impl Jwts {
    /// `None` unless `jwks` is a JWK Set.
    pub fn new(issuer: &str, resource: &str, jwks: &[u8]) -> Option<Jwts> {
        let keys = keys::read(jwks).ok()?.0;
        Some(Jwts(OAuth::new(issuer, resource, "").policy().unwrap(), keys))
    }

    /// The caller that a token stands for.
    pub fn verify(&self, token: &str) -> Option<Arc<Principal>> {
        self.0.verify(token, &self.1).ok()?.principal_at(NOW).ok()
    }

    /// The caller that these claims would stand for if they were signed.
    pub fn read_claims(&self, claims: &[u8]) -> Option<Arc<Principal>> {
        self.0.grant(claims).ok()?.principal_at(NOW).ok()
    }
}
