//! Polling futures on one thread, which starts with the first of them.
//!
//! Between two polls the thread can run a plain function for the future that it has just polled.
//! That is why this is not smol's executor: if the function lingers, a standby takes over the
//! queue, that very future included.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use async_task::{Runnable, Task};
use slab::Slab;
use smol::future::Boxed;

use super::run_queue::{Lane, Place, RunQueue};
use super::spawner::Spawner;
use super::standby::Standby;
use crate::sync::lock;

/// How many polls may pass before the thread looks for I/O again.
const POLLS_IN_A_ROW: usize = 200;

type BlockOn = fn(Pin<&mut dyn Future<Output = ()>>);

/// Work that may block. It is shared, not boxed, so that handing it over takes no allocation.
pub(crate) trait Blocking: Send + Sync {
    fn run(&self);
}

thread_local! {
    static NEXT: Cell<Option<Arc<dyn Blocking>>> = const { Cell::new(None) };
    static PLACE: Cell<Place> = const { Cell::new(Place::Back) };
}

pub(crate) struct Executor {
    spawner: Spawner,
    block_on: BlockOn,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    queue: RunQueue,
    /// The thread, while it waits for the queue.
    sleeper: Option<Waker>,
    /// Every future that has not ended, so that closing can drop them.
    tasks: Slab<Option<Waker>>,
    has_thread: bool,
    is_closed: bool,
}

/// Takes a future off the list when it ends.
struct Listed(Arc<Executor>, usize);

impl Drop for Listed {
    fn drop(&mut self) {
        let waker = lock(&self.0.state).tasks.remove(self.1);
        drop(waker);
    }
}

impl Executor {
    /// One whose thread parks while it waits, so that it does not link the reactor.
    pub fn new(spawner: Spawner) -> Arc<Executor> {
        Executor::with(spawner, |future| smol::future::block_on(future))
    }

    /// One whose thread waits for sockets itself.
    #[cfg(feature = "http")]
    pub fn for_sockets(spawner: Spawner) -> Arc<Executor> {
        Executor::with(spawner, |future| async_io::block_on(future))
    }

    fn with(spawner: Spawner, block_on: BlockOn) -> Arc<Executor> {
        Arc::new(Executor { spawner, block_on, state: Mutex::default() })
    }

    /// Starts the thread, unless it is running.
    pub fn start(self: &Arc<Executor>) -> io::Result<()> {
        let mut state = lock(&self.state);
        if state.is_closed {
            return Err(io::Error::other("the server has stopped"));
        }
        if !state.has_thread {
            let executor = self.clone();
            self.spawner.spawn(Box::new(move || executor.work()))?;
            state.has_thread = true;
        }
        Ok(())
    }

    /// Dropping the task drops the future.
    pub fn spawn(self: &Arc<Executor>, future: Boxed<()>) -> io::Result<Task<()>> {
        self.spawn_in(Lane::Main, future)
    }

    pub fn spawn_in(self: &Arc<Executor>, lane: Lane, future: Boxed<()>) -> io::Result<Task<()>> {
        self.start()?;
        let key = lock(&self.state).tasks.insert(None);
        let (listed, executor) = (Listed(self.clone(), key), self.clone());
        let future = async move {
            let _listed = listed;
            future.await;
        };
        let (runnable, task) =
            async_task::spawn(future, move |runnable| executor.push(lane, runnable));
        lock(&self.state).tasks[key] = Some(runnable.waker());
        runnable.schedule();
        Ok(task)
    }

    /// Drops every future, and ends the thread.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        let sleeper = state.sleeper.take();
        let tasks: Vec<_> = state.tasks.iter_mut().filter_map(|(_, waker)| waker.take()).collect();
        drop(state);
        tasks.into_iter().chain(sleeper).for_each(Waker::wake);
        self.discard_queue();
    }

    fn discard_queue(&self) {
        lock(&self.state).queue.start_round();
        let pop = || lock(&self.state).queue.pop();
        std::iter::from_fn(pop).for_each(drop);
    }

    fn push(&self, lane: Lane, runnable: Runnable) {
        let mut state = lock(&self.state);
        state.queue.push(runnable, lane, PLACE.get());
        let sleeper = state.sleeper.take();
        drop(state);
        sleeper.into_iter().for_each(Waker::wake);
    }

    /// `None` once it is closed.
    fn poll_pop(&self, cx: &Context<'_>) -> Poll<Option<(Runnable, usize)>> {
        let mut state = lock(&self.state);
        if state.is_closed {
            return Poll::Ready(None);
        }
        match state.queue.pop() {
            None if !state.queue.has_next_round() => state.sleeper = Some(cx.waker().clone()),
            None => cx.waker().wake_by_ref(),
            runnable => return Poll::Ready(runnable),
        }
        Poll::Pending
    }

    fn work(self: Arc<Executor>) {
        let executor = self.clone();
        let mut standby =
            Standby::new(self.spawner.clone(), Box::new(move || executor.clone().work()));
        (self.block_on)(pin!(poll_fn(|cx| {
            lock(&self.state).queue.start_round();
            let mut polls = 0;
            while polls < POLLS_IN_A_ROW {
                let Some((runnable, turns)) = std::task::ready!(self.poll_pop(cx)) else {
                    self.discard_queue();
                    return Poll::Ready(());
                };
                runnable.run();
                polls += turns;
                if PLACE.replace(Place::Back) == Place::Front
                    && let Some(work) = NEXT.take()
                    && !standby.watch(move || work.run())
                {
                    return Poll::Ready(());
                }
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        })));
    }
}

/// Has this executor's thread run `work` between two polls of the calling future. When this
/// returns, the work has ended, or it lingers on a thread that no longer polls anything.
#[cfg(feature = "http")]
pub(crate) async fn run_next(work: Arc<dyn Blocking>) {
    NEXT.set(Some(work));
    PLACE.set(Place::Front);
    smol::future::yield_now().await;
}

/// Comes before a long turn, so that thousands of those do not keep a short one waiting.
#[cfg(feature = "http")]
pub(crate) async fn yield_to_backlog() {
    PLACE.set(Place::Backlog);
    smol::future::yield_now().await;
}

/// Lets everything else that is ready go first, including what only the reactor knows to be ready.
#[cfg(feature = "http")]
pub(crate) async fn yield_round() {
    PLACE.set(Place::NextRound);
    smol::future::yield_now().await;
}

#[cfg(feature = "http")]
#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    struct Nothing;

    impl Blocking for Nothing {
        fn run(&self) {}
    }

    #[test]
    fn a_newcomer_does_not_wait_for_the_whole_crowd() {
        let (executor, (sender, turns)) = (Executor::new(Spawner::default()), channel());
        let own = executor.clone();
        let start = async move {
            for lane in [Lane::Crowd; 1000].into_iter().chain([Lane::Main]) {
                let sender = sender.clone();
                let turn = async move { sender.send(lane).unwrap_or_default() };
                own.spawn_in(lane, Box::pin(turn)).unwrap().detach();
            }
        };
        executor.spawn(Box::pin(start)).unwrap().detach();
        let waited = turns.iter().position(|lane| matches!(lane, Lane::Main));
        executor.close();
        assert!(matches!(waited, Some(0 | 1)), "{waited:?}");
    }

    #[test]
    fn a_newcomer_waits_for_one_turn_of_the_backlog_at_most() {
        let (executor, (sender, turns)) = (Executor::new(Spawner::default()), channel());
        let own = executor.clone();
        let busy = move |number| {
            let (executor, sender) = (own.clone(), sender.clone());
            async move {
                for round in 0..10 {
                    yield_to_backlog().await;
                    run_next(Arc::new(Nothing)).await;
                    sender.send("busy").unwrap();
                    if (number, round) == (50, 3) {
                        let sender = sender.clone();
                        sender.send("arrives").unwrap();
                        let newcomer = async move { sender.send("served").unwrap() };
                        executor.spawn(Box::pin(newcomer)).unwrap().detach();
                    }
                }
            }
        };
        let own = executor.clone();
        let start = async move {
            (0..100).for_each(|number| own.spawn(Box::pin(busy(number))).unwrap().detach());
        };
        executor.spawn(Box::pin(start)).unwrap().detach();
        let after = turns.iter().skip_while(|&turn| turn != "arrives");
        let waited = after.take_while(|&turn| turn != "served").count();
        executor.close();
        assert!((1..=2).contains(&waited), "{waited}");
    }
}
