//! Coarse deadlines that share one timer.
//!
//! A timer of its own would cost each request a system call and a wake-up of the reactor's thread,
//! though nearly every deadline is cancelled long before it is due.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use async_io::Timer;
use slab::Slab;
use smol::channel::{Receiver, Sender};

use crate::sync::lock;

/// How late an alarm may be.
const TICK: Duration = Duration::from_millis(200);

pub(super) struct Alarms {
    state: Mutex<State>,
    start_ticking: Sender<()>,
}

#[derive(Default)]
struct State {
    /// `None` for an alarm that has rung.
    set: Slab<Option<(Instant, Waker)>>,
    is_ticking: bool,
    is_closed: bool,
}

/// One deadline. It costs nothing until it is set.
pub(super) struct Alarm {
    alarms: Arc<Alarms>,
    key: Option<usize>,
}

impl Alarms {
    /// With the future that rings them. It has no timer while none is set.
    pub fn new() -> (Arc<Alarms>, impl Future<Output = ()>) {
        let (start_ticking, started) = smol::channel::bounded(1);
        let alarms = Arc::new(Alarms { state: Mutex::default(), start_ticking });
        (alarms.clone(), alarms.tick(started))
    }

    async fn tick(self: Arc<Alarms>, started: Receiver<()>) {
        while started.recv().await.is_ok() {
            loop {
                Timer::after(TICK).await;
                if !self.ring() {
                    break;
                }
            }
        }
    }

    /// Wakes whoever is due, and says whether any alarm is left.
    fn ring(&self) -> bool {
        let (mut state, now) = (lock(&self.state), Instant::now());
        let (is_closed, is_ticking) = (state.is_closed, !state.set.is_empty());
        state.is_ticking = is_ticking;
        let due: Vec<_> = (state.set.iter_mut())
            .filter_map(|(_, alarm)| alarm.take_if(|(due, _)| is_closed || *due <= now))
            .collect();
        // A waker may set its alarm again.
        drop(state);
        due.into_iter().for_each(|(_, waker)| waker.wake());
        is_ticking
    }

    /// Rings every alarm for the last time, as the instance has stopped.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.ring();
    }

    pub fn alarm(self: &Arc<Alarms>) -> Alarm {
        Alarm { alarms: self.clone(), key: None }
    }
}

impl Alarm {
    /// Replaces whatever it was set to.
    pub fn set(&mut self, due: Instant, waker: &Waker) {
        let mut state = lock(&self.alarms.state);
        let key = *self.key.get_or_insert_with(|| state.set.insert(None));
        let _replaced = state.set[key].replace((due, waker.clone()));
        let was_ticking = std::mem::replace(&mut state.is_ticking, true);
        drop(state);
        if !was_ticking {
            let _ = self.alarms.start_ticking.try_send(());
        }
    }

    pub fn poll_until(&mut self, cx: &Context<'_>, due: Instant) -> Poll<()> {
        if Instant::now() >= due {
            return Poll::Ready(());
        }
        self.set(due, cx.waker());
        Poll::Pending
    }

    /// Whether it will never ring again.
    pub fn is_closed(&self) -> bool {
        lock(&self.alarms.state).is_closed
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let _removed = self.key.map(|key| lock(&self.alarms.state).set.remove(key));
    }
}
