//! A running server that its caller owns: [`Setup`] configures and starts it, and [`Instance`]
//! waits for it or stops it. Nothing here touches the arguments, the environment or signals.

mod handle;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "http")]
mod http_settings;
mod running;
#[cfg(feature = "tower")]
mod service;
mod setup;
mod stream;

pub use handle::Handle;
pub use running::Instance;
pub use setup::Setup;
