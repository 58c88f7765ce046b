//! Types that have serde's and schemars' derives, as arguments and results.
//!
//! schemars' schema is read once into a `graph`. From that, `listing` writes what clients take,
//! and `de` checks arguments while serde reads them. Values go between their types and the
//! message's text with no tree in between.

#![allow(missing_docs, reason = "only the macros name what has none")]

mod de;
mod graph;
mod listing;
mod node;
mod ser;
mod value;

pub use value::{Serde, arguments, arguments_shape, field, read};
