//! Rust types as JSON Schema, and JSON as Rust values.
//!
//! A type's [`Shape`] is constant data. The schema that clients see, the checks on arguments and
//! the wording of a refusal all come from it, so they cannot drift apart.

pub mod decode;
mod describe;
mod encoded;
mod keywords;
pub mod lint;
mod mismatch;
mod shape;
mod traits;
mod types;
mod whole;

pub(crate) use describe::Purpose;
pub use encoded::Encoded;
pub use shape::{Choice, Field, Options, Shape};
pub use traits::{FromJson, Schema};
pub use whole::{Digits, whole};
