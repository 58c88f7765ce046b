//! A server as a child process, which never outlives its test.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use super::{PATIENCE, eventually, examples};

/// The command that runs an example, with piped streams and none of the caller's secrets.
#[track_caller]
pub fn example(name: &str) -> Command {
    let mut command = Command::new(examples::path(name));
    for secret in ["MCP_STATE_KEY", "MCP_AUTH_TOKEN"] {
        command.env_remove(secret).env_remove(format!("{secret}_FILE"));
    }
    command.env("RUST_BACKTRACE", "0");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The lines of a child's stream. A thread reads them, so that the child never waits for the test.
pub struct Lines(Receiver<String>);

impl Lines {
    fn of(stream: Option<impl Read + Send + 'static>) -> Lines {
        let (sender, receiver) = channel();
        if let Some(stream) = stream {
            let mut lines = BufReader::new(stream).lines();
            std::thread::spawn(move || lines.try_for_each(|line| sender.send(line.unwrap())));
        }
        Lines(receiver)
    }

    /// The next line, or `None` at the end of the stream.
    #[track_caller]
    pub fn line(&self) -> Option<String> {
        let line = self.0.recv_timeout(PATIENCE);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "the process wrote no line");
        line.ok()
    }

    /// The next line that contains `part`.
    #[track_caller]
    pub fn find(&self, part: &str) -> String {
        let mut seen = Vec::new();
        while let Some(line) = self.line() {
            if line.contains(part) {
                return line;
            }
            seen.push(line);
        }
        panic!("the stream ended with no `{part}` in {seen:?}");
    }

    /// Everything up to the end of the stream.
    pub fn rest(&self) -> Vec<String> {
        std::iter::from_fn(|| self.line()).collect()
    }
}

/// A running child. Dropping it kills it.
pub struct Process {
    pub child: Child,
    pub stdout: Lines,
    pub stderr: Lines,
}

impl Process {
    pub fn start(command: &mut Command) -> Process {
        Process::adopt(command.spawn().unwrap())
    }

    pub fn adopt(mut child: Child) -> Process {
        let (stdout, stderr) = (Lines::of(child.stdout.take()), Lines::of(child.stderr.take()));
        Process { child, stdout, stderr }
    }

    /// Starts a server on a free loopback port, and waits until it listens.
    #[track_caller]
    pub fn listen(command: &mut Command) -> (Process, SocketAddr) {
        let process = Process::start(command.args(["--http", "0"]));
        let address = process.address();
        (process, address)
    }

    /// Waits for the address that the server announces.
    #[track_caller]
    pub fn address(&self) -> SocketAddr {
        let line = self.stderr.find("listening on http://");
        line.split('/').nth(2).unwrap().parse().unwrap()
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process to exit", || self.child.try_wait().unwrap())
    }

    /// A figure of Linux's `/proc/PID/status`, such as `VmRSS` (in KiB) or `Threads`.
    pub fn status(&self, name: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let rest = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        rest.unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
