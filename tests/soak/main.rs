//! The long runs, which `run` builds for and starts: a greedy client, a siege under a memory
//! cap, and a soak.

#![cfg(all(target_os = "linux", feature = "http"))]

#[path = "../faults/client.rs"]
mod client;
#[path = "../support/mod.rs"]
mod support;

mod cap;
mod greed;
mod mix;
mod sharing;
mod siege;
mod soak;

/// A setting that `run` passes.
fn setting<T: std::str::FromStr>(name: &str) -> T {
    let value = std::env::var(name).ok().and_then(|text| text.parse().ok());
    value.unwrap_or_else(|| panic!("{name} is missing or malformed: use tests/soak/run"))
}
