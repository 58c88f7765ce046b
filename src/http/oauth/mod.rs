//! An OAuth resource server: it says where tokens come from, and verifies them as JWTs.
//!
//! It never calls the issuer. Keys come from a file.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization>

mod algorithm;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod jwt;
mod key_file;
mod keys;
mod metadata;
mod seen;
mod settings;
mod url;
mod verifier;

pub(crate) use metadata::Metadata;
pub use settings::OAuth;
