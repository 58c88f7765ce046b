//! An instance from its start to its orderly end.

use std::future::poll_fn;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::handle::Handle;
use crate::limits::Limit;
use crate::server::Runtime;
use crate::stderr::report;

/// How long calls get when nobody will wait for them. Claude Code kills a stdio server half a
/// second after its first signal.
const URGENT_GRACE: Duration = Duration::from_millis(300);
/// How long cancelled work gets to end.
const CANCEL_GRACE: Duration = Duration::from_millis(600);
/// How often shutdown looks at what is left.
const INTERVAL: Duration = Duration::from_micros(500);

type Step = Box<dyn FnOnce() + Send + Sync>;

/// A server that is running on threads of its own. [`Setup`](crate::Setup) starts one.
///
/// It stops when a [`Handle`] says so, when its input ends, or when it is dropped. Whoever waits
/// for it or drops it then gives accepted calls `drain-seconds` to finish, cancels the rest, and
/// drops the state.
#[must_use = "dropping an instance stops it"]
pub struct Instance {
    handle: Handle,
    /// `None` once it has stopped.
    runtime: Option<Arc<Runtime>>,
    /// The transport's work, if no thread could be started for it.
    unstarted: Option<Step>,
    /// Ends the transport's threads.
    close: Option<Step>,
}

impl Instance {
    pub(crate) fn new(handle: Handle, runtime: Arc<Runtime>) -> Instance {
        Instance { handle, runtime: Some(runtime), unstarted: None, close: None }
    }

    pub(super) fn on_close(&mut self, close: Step) {
        self.close = Some(close);
    }

    /// Leaves the transport's work to whichever thread waits for the instance.
    pub(super) fn run_when_waited_for(&mut self, work: Step) {
        self.unstarted = Some(work);
    }

    /// What stops this instance from elsewhere.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Blocks until the instance has stopped and its state has been dropped. The error is the
    /// transport's, such as a full disk behind stdout; a client that leaves is none.
    pub fn wait(self) -> io::Result<()> {
        self.wait_with(
            &|handle| smol::future::block_on(poll_fn(|cx| handle.shutdown().poll_requested(cx))),
            &|| false,
        )
    }

    /// Like [`wait`](Instance::wait), for an async caller on any executor.
    pub async fn stopped(self) -> io::Result<()> {
        if self.unstarted.is_none() {
            poll_fn(|cx| self.handle.shutdown().poll_requested(cx)).await;
        }
        smol::unblock(move || self.wait()).await
    }

    /// Stops the instance and [waits](Instance::wait) for it.
    pub fn stop(self) -> io::Result<()> {
        self.handle.stop();
        self.wait()
    }

    /// `until_stop` blocks until it is time to stop, and `is_urgent` may cut the drain short.
    pub(crate) fn wait_with(
        mut self,
        until_stop: &dyn Fn(&Handle),
        is_urgent: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        if let Some(work) = self.unstarted.take() {
            work();
        }
        until_stop(&self.handle);
        self.shut_down(is_urgent);
        self.handle.shutdown().take_error().map_or(Ok(()), Err)
    }

    fn shut_down(&mut self, is_urgent: &dyn Fn() -> bool) {
        let Some(runtime) = self.runtime.take() else { return };
        let context = runtime.context();
        // Destructors run here, and may need what a tool's libraries need.
        context.settings().spawner.enter(|| {
            runtime.begin_shutdown();
            let drain = || match is_urgent() || context.shutdown().is_urgent() {
                true => URGENT_GRACE.min(context.duration(Limit::DrainSeconds)),
                false => context.duration(Limit::DrainSeconds),
            };
            wait_until(&|| runtime.is_idle(), &drain);
            runtime.cancel_all();
            let cancelled = Instant::now();
            let what_is_left = || CANCEL_GRACE.saturating_sub(cancelled.elapsed());
            wait_until(&|| runtime.has_no_calls(), &|| CANCEL_GRACE);
            self.unstarted = None;
            self.close.take().into_iter().for_each(|close| close());
            let Some(states) = context.close() else { return };
            let grace = what_is_left();
            if !wait_until(&|| Arc::strong_count(&states) == 1, &|| grace) {
                report(format!(
                    "{}: a call is still running, and the state is dropped only if it ends",
                    context.server_name()
                ));
            }
        });
    }
}

/// Says whether `is_done` came true within the time that `longest` gives.
fn wait_until(is_done: &dyn Fn() -> bool, longest: &dyn Fn() -> Duration) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() >= longest() {
            return false;
        }
        sleep(INTERVAL);
    }
    true
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.shut_down(&|| false);
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Instance").field(&self.handle).finish()
    }
}
