//! Calls that run on after their client has gone, as the handshake revisions require.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::exchange::{Exchange, Outbox, Step};
use super::runtime::Runtime;
use crate::admission::{Claim, GiveWay};
use crate::sync::lock;

struct Orphan(Mutex<State>);

struct State {
    /// `None` once it has ended or given way.
    exchange: Option<Box<dyn Exchange>>,
    driver: Option<Waker>,
}

/// Takes an exchange whose client has gone. It is cancelled, or polled in the background until it
/// ends or its place is wanted.
pub(crate) fn abandon(runtime: &Runtime, mut exchange: Box<dyn Exchange>) {
    if !exchange.disconnect() {
        return;
    }
    let orphan = Arc::new(Orphan(Mutex::new(State { exchange: Some(exchange), driver: None })));
    runtime.context().admission().adopt_orphan(Arc::downgrade(&orphan) as _);
    // With no thread to run on, the exchange is dropped, which cancels it.
    if let Ok(task) =
        runtime.context().background().spawn(Box::pin(poll_fn(move |cx| orphan.poll(cx))))
    {
        task.detach();
    }
}

impl Orphan {
    fn poll(&self, cx: &mut Context<'_>) -> Poll<()> {
        let State { exchange, driver } = &mut *lock(&self.0);
        *driver = Some(cx.waker().clone());
        match exchange.as_mut().map(|exchange| exchange.poll_next(cx, &mut Outbox::default())) {
            Some(Poll::Pending) => return Poll::Pending,
            Some(Poll::Ready(Step::Messages)) => {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            _ => (*exchange, *driver) = (None, None),
        }
        Poll::Ready(())
    }
}

impl GiveWay for Orphan {
    fn give_way(&self, wanted: &Claim) -> bool {
        // One that is being polled may be the very one that asks for room.
        let Ok(mut state) = self.0.try_lock() else { return false };
        let Some(exchange) = state.exchange.take_if(|exchange| exchange.gives_way(wanted)) else {
            return false;
        };
        let driver = state.driver.take();
        drop((state, exchange));
        driver.into_iter().for_each(Waker::wake);
        true
    }
}
