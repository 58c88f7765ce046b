//! Schemas.
pub mod lint;
