//! Unused connections, which give up their places when a new client finds none.

use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use super::link::Link;
use crate::lock;

/// How long a connection is unused before it can lose its place. A busy one never joins the list.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// The serial number and the task of each, longest unused first.
#[derive(Default)]
pub(super) struct Idle(Mutex<Vec<(u64, Waker)>>);

impl Idle {
    /// Whether a request comes before `deadline`, and before the place is wanted.
    pub async fn wait(&self, link: &mut Link, serial: u64, deadline: Instant) -> bool {
        let mut listed = false;
        poll_fn(|cx| {
            let mut idle = lock(&self.0);
            if !std::mem::replace(&mut listed, true) {
                idle.push((serial, cx.waker().clone()));
            }
            let Some(index) = idle.iter().rposition(|&(own, _)| own == serial) else {
                return Poll::Ready(false);
            };
            link.poll_request(cx, deadline).map(|came| {
                idle.remove(index);
                came
            })
        })
        .await
    }

    /// Closes the connection that has been unused longest. Says whether there was one.
    pub fn evict(&self) -> bool {
        let mut idle = lock(&self.0);
        let any = !idle.is_empty();
        if any {
            idle.remove(0).1.wake();
        }
        any
    }
}
