//! The threads of one instance. Beyond the transport's own, none starts until there is work for
//! it, and none wakes while the server is idle.
//!
//! An [`Executor`] polls futures on one thread. A plain function runs on the thread that read its
//! request, watched by a [`Standby`] that takes over the reading if the function lingers, that is,
//! runs for about a millisecond. Functions that are known to take long run on the [`Pool`].
//! Nothing here knows MCP.

mod executor;
mod pool;
mod run_queue;
mod spawner;
mod standby;
#[cfg(feature = "tokio")]
mod tokio;

pub(crate) use executor::{Blocking, Executor};
#[cfg(feature = "http")]
pub(crate) use executor::{run_next, yield_round, yield_to_backlog};
pub(crate) use pool::Pool;
#[cfg(feature = "http")]
pub(crate) use run_queue::Lane;
pub(crate) use spawner::Spawner;
pub(crate) use standby::Standby;
#[cfg(feature = "tokio")]
pub(crate) use tokio::Tokio;
