//! Starting a thread in which a tool's libraries work.

use std::io;

/// With the `tokio` feature, its threads are inside a Tokio runtime's context.
#[derive(Clone, Default)]
pub(crate) struct Spawner {
    #[cfg(feature = "tokio")]
    pub tokio: std::sync::Arc<super::tokio::Tokio>,
}

impl Spawner {
    /// Starts a thread that nobody joins.
    pub fn spawn(&self, work: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        let spawner = self.clone();
        std::thread::Builder::new()
            .name("mcplet".into())
            .spawn(move || spawner.enter(work))
            .map(drop)
    }

    /// Runs `work` on this thread, as it would run on one that was spawned.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        #[cfg(feature = "tokio")]
        let _context = self.tokio.enter();
        work()
    }
}
