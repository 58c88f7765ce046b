//! The programs are in `src/bin`. This compiles the page of the manual that needs their libraries.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tokio-and-axum.md")]
struct Manual;
