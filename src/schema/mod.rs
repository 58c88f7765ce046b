//! Rust types as JSON Schema, and JSON as Rust values.
//!
//! A type's [`Shape`] is constant data. The schema that clients see, the checks on arguments and
//! the wording of a refusal all come from it, so they cannot drift apart.

mod client_keys;
pub mod decode;
mod describe;
mod encoded;
mod keywords;
pub mod lint;
mod mismatch;
mod parsed;
#[cfg(feature = "serde")]
pub mod serde;
mod shape;
mod structured;
mod traits;
mod types;
mod whole;

pub use encoded::Encoded;
pub use parsed::Parsed;
pub(crate) use shape::Purpose;
pub use shape::{Choice, Field, Options, Shape};
pub(crate) use structured::Structured;
pub use traits::{FromJson, Schema};
pub use whole::{Digits, whole};
