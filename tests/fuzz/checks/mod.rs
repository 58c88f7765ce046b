//! What must hold of each parser for any bytes. Every `check` panics on a finding.
//!
//! libFuzzer drives them through ../targets, and `cargo test` through ../seeded.rs. Two need
//! `mcplet::fuzzing`, which exists only under the `--cfg fuzzing` that cargo-fuzz sets.

#[cfg(fuzzing)]
pub mod http;
pub mod json;
#[cfg(fuzzing)]
pub mod jwt;
pub mod lines;
pub mod message;
pub mod state;
pub mod template;
