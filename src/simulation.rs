//! A seeded test of admission. Random clients call, batch, listen, ask, start tasks, cancel and
//! leave, on a clock that the test moves. What is counted is held against what the tools and the
//! test themselves know to be alive.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::call::{Call, Remote, Sender};
use crate::clock::Clock;
use crate::instance::Instance;
use crate::limits::Limit;
use crate::server::{Dispatcher, Exchange, Handled, Outbox, Peer, Server, Step, abandon};
use crate::sync::lock;
use crate::{Confirmed, Event, Hook, Result, tool};

const CALLS: usize = 32;
const SESSION: &str = "2025-11-25.b.";
const BATCH_SESSION: &str = "2025-03-26.a.";

#[derive(Default)]
struct World {
    now: Mutex<u64>,
    sleepers: Mutex<Vec<Waker>>,
    /// The calls that the hook has seen begin and not end, and the bytes of their requests.
    calls: AtomicUsize,
    bytes: AtomicUsize,
    /// The bodies of tasks that are running.
    tasks: AtomicUsize,
}

impl Clock for World {
    fn now(&self) -> u64 {
        *lock(&self.now)
    }
}

impl World {
    fn advance(&self, millis: u64) {
        *lock(&self.now) += millis;
        let sleepers = std::mem::take(&mut *lock(&self.sleepers));
        sleepers.into_iter().for_each(Waker::wake);
    }

    async fn sleep(&self, millis: u64) {
        let end = self.now() + millis;
        std::future::poll_fn(|cx| {
            lock(&self.sleepers).push(cx.waker().clone());
            if self.now() >= end { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

impl Hook for Arc<World> {
    async fn before(&self, call: &Call) -> Result<()> {
        self.calls.fetch_add(1, SeqCst);
        self.bytes.fetch_add(call.message().text.len(), SeqCst);
        Ok(())
    }

    fn after(&self, event: &Event<'_>) {
        if let Some(call) = event.call() {
            self.calls.fetch_sub(1, SeqCst);
            self.bytes.fetch_sub(call.message().text.len(), SeqCst);
        }
    }
}

#[tool]
async fn sleep(#[state] world: &Arc<World>, millis: u64, _padding: &str) {
    world.sleep(millis).await;
}

#[tool]
async fn confirm(#[ask("Keep {text}?")] _sure: Confirmed, text: &str) {}

struct Alive<'a>(&'a AtomicUsize);

impl Drop for Alive<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

#[tool(task(required))]
async fn job(#[state] world: &Arc<World>, millis: u64) {
    world.tasks.fetch_add(1, SeqCst);
    let _alive = Alive(&world.tasks);
    world.sleep(millis).await;
}

static SERVER: Server = Server::new("simulated", "1")
    .tools(&[sleep::TOOL, confirm::TOOL, job::TOOL])
    .list_changes()
    .limit(Limit::Calls, CALLS as u32)
    .limit(Limit::Listeners, 16)
    .limit(Limit::Tasks, 16)
    .limit(Limit::BufferedBytes, 1 << 20);

/// A request that is still going on, as its transport has it.
struct Open {
    exchange: Box<dyn Exchange>,
    remote: Remote,
    session: &'static str,
    id: u64,
    /// The id of the question that it has sent.
    question: Option<Value>,
}

struct Simulation {
    random: Rng,
    world: Arc<World>,
    dispatcher: Dispatcher,
    open: Vec<Open>,
    task_ids: Vec<Value>,
    last_id: u64,
    /// How often each thing of interest happened.
    seen: HashMap<&'static str, usize>,
}

fn modern(mut request: Value) -> Value {
    let capabilities =
        json!({"extensions": {"io.modelcontextprotocol/tasks": {}}, "elicitation": {}});
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    request
}

impl Simulation {
    fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
    }

    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    fn sleep_call(&mut self) -> Value {
        let padding = "x".repeat(*self.random.choice(&[0, 0, 0, 5000, 60_000]).unwrap());
        let millis = *self.random.choice(&[0, 100, 5000, 1u64 << 40]).unwrap();
        self.call("sleep", json!({"millis": millis, "_padding": padding}))
    }

    fn note(&mut self, text: &[u8]) {
        for (name, sign) in [
            ("refusal", r#""code":503"#),
            ("result", r#""result""#),
            ("question", "elicitation/create"),
        ] {
            *self.seen.entry(name).or_default() +=
                usize::from(String::from_utf8_lossy(text).contains(sign));
        }
    }

    fn send(&mut self, remote: Remote, session: &'static str, message: &Value) {
        let peer = Peer {
            has_own_stream: true,
            ..Peer::sole(Sender { principal: None, session, remote: Some(remote) })
        };
        let mut out = Outbox::default();
        if let Handled::Later(exchange) =
            self.dispatcher.handle(&peer, message.to_string().as_bytes(), &mut out)
        {
            self.open.push(Open { exchange, remote, session, id: self.last_id, question: None });
        }
        let reply: Value = serde_json::from_slice(out.join().as_bytes()).unwrap_or_default();
        self.task_ids.extend(reply["result"].get("taskId").cloned());
        self.note(out.text.as_bytes());
    }

    fn act(&mut self) {
        let remote = Remote { address: self.random.u64(..3), connection: self.random.u64(..4) };
        let some_open = (!self.open.is_empty()).then(|| self.random.usize(..self.open.len()));
        let (session, message) = match (self.random.u8(..12), some_open) {
            (0, _) => ("", modern(self.sleep_call())),
            (1, _) => (SESSION, self.sleep_call()),
            (2, _) => {
                (BATCH_SESSION, (0..self.random.usize(1..6)).map(|_| self.sleep_call()).collect())
            }
            (3, _) => (SESSION, self.call("confirm", json!({"text": "\u{7f}".repeat(2000)}))),
            (4, _) => (
                "",
                modern(self.request(
                    "subscriptions/listen",
                    json!({"notifications": {"toolsListChanged": true}}),
                )),
            ),
            (5, _) => {
                let millis = self.random.u64(..3000);
                ("", modern(self.call("job", json!({"millis": millis}))))
            }
            (6, _) => {
                let (method, id) = (
                    *self.random.choice(&["tasks/get", "tasks/cancel"]).unwrap(),
                    self.task_ids.pop(),
                );
                ("", modern(self.request(method, json!({"taskId": id}))))
            }
            (7, Some(index)) => {
                let Open { remote, session, id, .. } = self.open[index];
                let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
                return self.send(remote, session, &cancel);
            }
            (8, Some(index)) => {
                let Open { remote, session, ref question, .. } = self.open[index];
                let result = json!({"action": "accept", "content": {"confirm": true}});
                return self.send(
                    remote,
                    session,
                    &json!({"jsonrpc": "2.0", "id": question, "result": result}),
                );
            }
            (9, Some(index)) => {
                return abandon(self.dispatcher.runtime(), self.open.swap_remove(index).exchange);
            }
            _ => return self.world.advance(self.random.u64(..400)),
        };
        self.send(remote, session, &message);
    }

    /// Polls each open request until it has no more to say.
    fn poll(&mut self) {
        for mut open in std::mem::take(&mut self.open) {
            loop {
                let mut out = Outbox::default();
                let step =
                    open.exchange.poll_next(&mut Context::from_waker(Waker::noop()), &mut out);
                self.note(out.join().as_bytes());
                match step {
                    Poll::Ready(Step::Messages) => {
                        open.question = serde_json::from_slice::<Value>(out.text.as_bytes())
                            .ok()
                            .map(|mut it| it["id"].take());
                    }
                    Poll::Ready(_) => break,
                    Poll::Pending => break self.open.push(open),
                }
            }
        }
    }

    /// Orphans and tasks run on the background thread, so the counts agree only once that rests.
    #[track_caller]
    fn check(&self, what: &str, holds: impl Fn() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(
                start.elapsed() < Duration::from_secs(30),
                "{what}, after request {}",
                self.last_id
            );
            std::thread::yield_now();
        }
    }

    fn check_counts(&self) {
        let (admission, world) = (self.dispatcher.context().admission(), &self.world);
        let listens = self.open.iter().filter(|open| open.exchange.is_open_ended()).count();
        self.check("listens", || admission.used(Limit::Listeners) == listens);
        self.check("calls", || admission.used(Limit::Calls) == world.calls.load(SeqCst));
        self.check("bytes", || admission.used(Limit::BufferedBytes) >= world.bytes.load(SeqCst));
        self.check("tasks", || {
            (world.tasks.load(SeqCst)..=16).contains(&admission.used(Limit::Tasks))
        });
        assert!(
            admission.used(Limit::Calls) <= 2 * CALLS
                && admission.used(Limit::BufferedBytes) < 2 << 20
        );
    }
}

#[test]
fn what_is_counted_equals_what_is_held_and_returns_to_zero() {
    let mut seen = HashMap::new();
    for seed in 0..12 {
        let (world, mut setup) = (Arc::new(World::default()), SERVER.setup());
        setup
            .state(world.clone())
            .hook(world.clone())
            .limit(Limit::DrainSeconds, 1)
            .settings
            .clock = world.clone();
        let (dispatcher, handle) = setup.start().unwrap();
        let (runtime, admission) =
            (dispatcher.runtime().clone(), dispatcher.context().admission().clone());
        let random = Rng::with_seed(seed);
        let mut simulation = Simulation {
            random,
            world,
            dispatcher,
            open: Vec::new(),
            task_ids: Vec::new(),
            last_id: 0,
            seen,
        };
        for _ in 0..400 {
            simulation.act();
            simulation.poll();
            simulation.check_counts();
        }
        simulation.open.drain(..).for_each(|open| abandon(&runtime, open.exchange));
        simulation.world.advance(1 << 41);
        simulation.check("calls at the end", || runtime.has_no_calls());
        // Finished tasks are kept until the instance stops.
        Instance::new(handle, runtime).stop().unwrap();
        simulation.check("everything at the end", || admission.is_empty());
        assert_eq!(
            [&simulation.world.calls, &simulation.world.tasks].map(|count| count.load(SeqCst)),
            [0, 0]
        );
        seen = simulation.seen;
    }
    assert!(seen.values().all(|&count| count > 50), "too little happened: {seen:?}");
}
