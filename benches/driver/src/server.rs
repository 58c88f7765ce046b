//! A server under test: how to start it, where it runs, and what the kernel says it has used.

use std::{
    fs,
    io::{self, BufRead, BufReader},
    net::SocketAddr,
    process::{Child, Command, Stdio},
    sync::{LazyLock, mpsc},
    thread,
    time::Duration,
};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::{PATIENCE, Result};

/// The cores that this process was given, last first: the load's, then the server's.
static CORES: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let allowed = sched_getaffinity(None).unwrap_or_default();
    (0..CpuSet::MAX_CPU).rev().filter(|&core| allowed.is_set(core)).collect()
});

pub fn core_count() -> usize {
    CORES.len()
}

/// Moves this thread, and so what it starts, to `count` cores after the first `skip`. They wrap
/// round: with two cores, a server of two threads shares one with the load.
fn pin(skip: usize, count: usize) -> Result<()> {
    let mut set = CpuSet::new();
    CORES.iter().cycle().skip(skip).take(count).for_each(|&core| set.set(core));
    Ok(sched_setaffinity(None, &set)?)
}

/// Runs `work` on the server's cores, and returns to the load's.
pub fn on_server_cores<T>(count: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    pin(1, count)?;
    let outcome = work();
    pin(0, 1)?;
    outcome
}

/// One server's entry in a row.
#[derive(Clone, Default)]
pub struct Entrant {
    /// Its column.
    pub name: &'static str,
    /// What benches/run must build for it.
    pub build: &'static str,
    pub program: String,
    pub args: Vec<String>,
    pub env: Vec<(&'static str, String)>,
    /// Whole header lines that each request to it carries.
    pub headers: String,
    pub threads: usize,
}

impl Entrant {
    pub fn new(name: &'static str, build: &'static str) -> Self {
        let program = match build {
            "hello" | "demo" | "mcplet-ops" => {
                format!("dist/{}-unknown-linux-musl/{build}", std::env::consts::ARCH)
            }
            "python" => "target/bench/python/bin/python".into(),
            "typescript" => "target/bench/node".into(),
            _ => format!("target/bench/{build}"),
        };
        let entrant = Self { name, build, program, threads: 1, ..Self::default() };
        match build {
            "python" => entrant.args(&["benches/peers/python/server.py"]),
            "typescript" => entrant.args(&["target/bench/typescript.mjs"]),
            _ => entrant,
        }
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(ToString::to_string));
        self
    }

    pub fn echoes_id(&self) -> bool {
        !self.build.starts_with("floor")
    }

    fn spawn(&self, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<Server> {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(self.env.iter().cloned());
        let child = prepare(&mut command).spawn();
        Ok(Server(child.map_err(|error| format!("{}: {error}", self.program))?))
    }

    /// Starts it on pipes, on this thread's cores.
    pub fn start_stdio(&self) -> Result<Server> {
        self.spawn(|command| command.stdin(Stdio::piped()).stdout(Stdio::piped()))
    }

    /// Starts it on a free loopback port, on the server's cores.
    pub fn start_http(&self) -> Result<(Server, SocketAddr)> {
        let mut server = on_server_cores(self.threads, || {
            self.spawn(|command| {
                command.args(["--http", "127.0.0.1:0"]).stdin(Stdio::null()).stderr(Stdio::piped())
            })
        })?;
        let stderr = BufReader::new(server.0.stderr.take().ok_or("no stderr")?);
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            for line in stderr.lines().map_while(io::Result::ok) {
                match line
                    .strip_prefix("listening on http://")
                    .and_then(|rest| rest.strip_suffix("/mcp"))
                {
                    Some(address) => drop(sender.send(address.parse())),
                    None => eprintln!("{line}"),
                }
            }
        });
        let address = receiver.recv_timeout(PATIENCE).map_err(|_| "it did not start listening")?;
        Ok((server, address?))
    }
}

/// A running server. Dropping it ends it.
pub struct Server(pub Child);

impl Server {
    /// User and system time of all its threads, living or not, from the scheduler's nanosecond
    /// clock rather than from sampled ticks.
    #[allow(unsafe_code)]
    pub fn cpu_time(&self) -> Result<Duration> {
        // The kernel brings the clock up to date when a thread goes to sleep.
        thread::sleep(Duration::from_millis(2));
        let pid = self.0.id().try_into()?;
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: each call only writes through a pointer to a live local of the right type.
        let read = unsafe {
            libc::clock_getcpuclockid(pid, &mut clock) == 0
                && libc::clock_gettime(clock, &mut time) == 0
        };
        if !read {
            return Err("the server's CPU clock cannot be read".into());
        }
        Ok(Duration::new(time.tv_sec.try_into()?, time.tv_nsec.try_into()?))
    }

    /// Counted page by page; the figure in /proc/PID/status is an estimate.
    pub fn resident_kib(&self) -> Result<f64> {
        let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.0.id()))?;
        let figure = rollup.lines().find_map(|line| line.strip_prefix("Rss:")?.strip_suffix("kB"));
        Ok(figure.ok_or("no Rss in smaps_rollup")?.trim().parse()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
