//! Questions that come before a body.
//!
//! A pre-step is replayed, with the answers so far, until it asks nothing new. Only then does the
//! body run, so the body runs once. `questions` is what a pre-step calls; `rounds` carries its
//! questions to the client in either era.

mod answer;
mod deprecated;
mod questions;
mod rounds;
mod seal;
mod spent;
mod store;

pub use answer::{Answer, Confirmed, Refusal};
pub use deprecated::{Root, Sampled, Sampling};
pub use questions::Ask;
pub(crate) use store::SharedStore;
pub use store::{SpentDirectory, SpentStore};
