//! The kinds of measurement: each starts a server, prepares it, and yields one figure a round.

use std::{
    fs,
    io::Read,
    net::SocketAddr,
    thread,
    time::{Duration, Instant},
};

use crate::{
    PATIENCE, Result,
    connection::Connection,
    exchange::{self, Exchange, Slot},
    load::{self, Budget, Http, Pipes},
    request::{Request, Wire},
    results::median,
    server::{Entrant, Server, on_server_cores},
    workloads,
};

/// No round makes more calls than this, however long it is.
const MOST_CALLS: usize = 5_000_000;
/// Closed connections hold their ports for a while, and there are about 28,000.
const MOST_CONNECTIONS: usize = 3_000;

/// Takes one round, of about the given length.
pub type Sampler = Box<dyn FnMut(Duration) -> Result<f64>>;

#[derive(Clone)]
pub enum Measure {
    /// CPU per call, over this many keep-alive connections.
    Http(usize, Exchange),
    /// CPU per call, with this many in flight.
    Stdio(usize, Exchange),
    /// CPU per call, on a new connection each time.
    Reconnect,
    /// CPU per poll of a finished task.
    TaskPoll,
    /// CPU per change announced to this many listeners.
    Listeners(usize),
    /// The 99th percentile of a small call's time, beside large calls and slow ones.
    Latency,
    /// What the server itself reports for a call through its library interface.
    InProcess,
    /// Time from spawn to the first list of tools.
    Start,
    /// Memory after that.
    Resident,
    /// Memory with this many connections, each idle after one call.
    ResidentIdle(usize),
    FileSize,
}

impl Measure {
    pub fn unit(&self) -> &'static str {
        match self {
            Self::Resident | Self::ResidentIdle(_) | Self::FileSize => "KiB",
            _ => "µs",
        }
    }

    pub fn start(&self, entrant: &Entrant) -> Result<Sampler> {
        let entrant = entrant.clone();
        match *self {
            Self::Http(connections, ref exchange) => {
                let mut target = Target::start(entrant)?;
                if exchange.request.handshake_era {
                    target.shake_hands()?;
                }
                target.keep_busy(connections, exchange)
            }
            Self::Stdio(in_flight, ref exchange) => stdio(&entrant, in_flight, exchange),
            Self::Reconnect => {
                let target = Target::start(entrant)?;
                let mut slots = target.slots(16, &workloads::hi());
                let load = move |budget| load::reconnecting(target.address, &mut slots, budget);
                Ok(cpu_per_call(target.server, MOST_CONNECTIONS, load))
            }
            Self::TaskPoll => {
                let target = Target::start(entrant)?;
                let poll = target.finish_task()?;
                target.keep_busy(64, &poll)
            }
            // A fresh server each round, so that only one server's streams hold descriptors.
            Self::Listeners(count) => Ok(Box::new(move |time| {
                let mut sampler = Target::start(entrant.clone())?.announce(count)?;
                sampler(Duration::ZERO).and_then(|_warm_up| sampler(time))
            })),
            Self::Latency => {
                let target = Target::start(entrant)?;
                // mcplet's `echo` is an `async fn` here. The peers' are plain functions.
                let tool = if target.entrant.build == "wide" { "plain" } else { "echo" };
                Ok(Box::new(move |time| {
                    let Target { address, .. } = &target;
                    crate::latency::beside_load(*address, tool, time)
                }))
            }
            Self::InProcess => Ok(Box::new(move |time| in_process(&entrant, time))),
            Self::Start => Ok(Box::new(move |time| {
                let (budget, mut times) = (Budget::new(time, 200), Vec::new());
                while times.is_empty() || budget.allows(times.len()) {
                    times.push(first_list(&entrant)?.1.as_secs_f64() * 1e6);
                }
                Ok(median(&times))
            })),
            Self::Resident => Ok(Box::new(move |_| first_list(&entrant)?.0.0.resident_kib())),
            Self::ResidentIdle(count) => {
                Ok(Box::new(move |_| Target::start(entrant.clone())?.resident_idle(count)))
            }
            Self::FileSize => {
                Ok(Box::new(move |_| Ok(fs::metadata(&entrant.program)?.len() as f64 / 1024.0)))
            }
        }
    }
}

fn cpu_per_call(
    server: Server,
    most: usize,
    mut load: impl FnMut(Budget) -> Result<usize> + 'static,
) -> Sampler {
    Box::new(move |time| {
        let before = server.cpu_time()?;
        let calls = load(Budget::new(time, most))?;
        Ok((server.cpu_time()? - before).as_secs_f64() * 1e6 / calls as f64)
    })
}

fn slots(entrant: &Entrant, wire: &Wire, count: usize, exchange: &Exchange) -> Vec<Slot> {
    (1..=count).map(|id| Slot::new(id, entrant.echoes_id(), wire, exchange)).collect()
}

fn stdio(entrant: &Entrant, in_flight: usize, exchange: &Exchange) -> Result<Sampler> {
    let mut server = on_server_cores(1, || entrant.start_stdio())?;
    let mut pipes = Pipes::of(&mut server)?;
    if exchange.request.handshake_era {
        let opening =
            Exchange::expecting(Request::initialize(), "/result/protocolVersion", "2025-11-25");
        pipes.run(&mut slots(entrant, &Wire::Stdio, 1, &opening), true, Budget::once())?;
        pipes.send(&Request::initialized().render(0, &Wire::Stdio))?;
    }
    let (mut slots, echoes_id) =
        (slots(entrant, &Wire::Stdio, in_flight, exchange), entrant.echoes_id());
    Ok(cpu_per_call(server, MOST_CALLS, move |budget| pipes.run(&mut slots, echoes_id, budget)))
}

/// Starts a server and asks for its tools. The clock stops at the reply's first byte.
///
/// This thread stays on the server's core: moving a new process would be part of the time.
fn first_list(entrant: &Entrant) -> Result<((Server, Pipes), Duration)> {
    let exchange = if entrant.echoes_id() { workloads::list(1) } else { workloads::hi() };
    let mut slot = Slot::new(1, true, &Wire::Stdio, &exchange);
    on_server_cores(1, || {
        let started = Instant::now();
        let mut server = entrant.start_stdio()?;
        let mut pipes = Pipes::of(&mut server)?;
        pipes.send(slot.request())?;
        pipes.wait()?;
        let (time, mut answered) = (started.elapsed(), false);
        while !answered {
            pipes.read(|line| slot.accept(line).map(|_| answered = true))?;
        }
        Ok(((server, pipes), time))
    })
}

fn in_process(entrant: &Entrant, time: Duration) -> Result<f64> {
    let entrant = entrant.clone().args(&["--in-process", &time.as_millis().to_string()]);
    let mut server = on_server_cores(1, || entrant.start_stdio())?;
    let mut figure = String::new();
    server.0.stdout.take().ok_or("no stdout")?.read_to_string(&mut figure)?;
    Ok(figure.trim().parse()?)
}

/// A server that is listening.
struct Target {
    entrant: Entrant,
    server: Server,
    address: SocketAddr,
}

impl Target {
    fn start(entrant: Entrant) -> Result<Self> {
        let (server, address) = entrant.start_http()?;
        Ok(Self { entrant, server, address })
    }

    fn wire(&self) -> Wire {
        Wire::Http { host: self.address, headers: self.entrant.headers.clone() }
    }

    fn slots(&self, count: usize, exchange: &Exchange) -> Vec<Slot> {
        slots(&self.entrant, &self.wire(), count, exchange)
    }

    fn keep_busy(self, connections: usize, exchange: &Exchange) -> Result<Sampler> {
        let mut load = Http::open(self.address, self.slots(connections, exchange))?;
        Ok(cpu_per_call(self.server, MOST_CALLS, move |budget| load.run(budget)))
    }

    fn shake_hands(&mut self) -> Result<()> {
        let mut connection = Connection::open(self.address)?;
        connection.round_trip(&Request::initialize().render(0, &self.wire()))?;
        if let Some(session) = &connection.session {
            self.entrant.headers += &format!("mcp-session-id: {session}\r\n");
        }
        connection.round_trip(&Request::initialized().render(0, &self.wire())).map(drop)
    }

    /// Starts a task, waits for its end, and returns the poll for it.
    fn finish_task(&self) -> Result<Exchange> {
        let mut connection = Connection::open(self.address)?;
        let mut ask = |request: &Request| {
            exchange::response(connection.round_trip(&request.render(0, &self.wire()))?)
        };
        let (created, _) = ask(&workloads::start_task())?;
        let poll = workloads::poll_task(
            created["result"]["taskId"].as_str().ok_or_else(|| format!("no task: {created}"))?,
        );
        let budget = Budget::new(PATIENCE, 1);
        while ask(&poll.request)?.0["result"]["status"] == "working" && budget.allows(0) {
            thread::sleep(Duration::from_millis(10));
        }
        Ok(poll)
    }

    fn announce(self, count: usize) -> Result<Sampler> {
        let listen = workloads::listen().render(1, &self.wire());
        let mut streams = Vec::new();
        for _ in 0..count {
            let mut stream = Connection::open(self.address)?;
            stream.send(&listen)?;
            load::notification(&mut stream, "notifications/subscriptions/acknowledged")?;
            streams.push(stream);
        }
        let mut touch = Http::open(self.address, self.slots(1, &workloads::touch()))?;
        Ok(cpu_per_call(self.server, MOST_CALLS, move |budget| {
            let mut done = 0;
            while done == 0 || budget.allows(done) {
                done += touch.run(Budget::once())?;
                for stream in &mut streams {
                    load::notification(stream, "notifications/tools/list_changed")?;
                }
            }
            Ok(done)
        }))
    }

    fn resident_idle(&self, count: usize) -> Result<f64> {
        let mut idle = Vec::new();
        for mut slot in self.slots(count, &workloads::hi()) {
            let mut connection = Connection::open(self.address)?;
            slot.accept(connection.round_trip(slot.request())?)?;
            idle.push(connection);
        }
        self.server.resident_kib()
    }
}
