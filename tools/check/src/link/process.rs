//! A server on the stdio transport: its three pipes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;

use super::group::Group;
use super::stderr::Stderr;
use super::{Event, Events, Launch, Loss, MAX_MESSAGE, Ticket};
use crate::text::excerpt;

pub const TICKET: Ticket = 0;

/// How many messages may wait for a server that is not reading. Any more are dropped.
const BACKLOG: usize = 64;

/// The fields are dropped in this order: the server sees the end of its input before any signal,
/// and its stderr is read until it has gone.
pub struct Process {
    input: mpsc::SyncSender<Vec<u8>>,
    group: Group,
    pub stderr: Stderr,
}

impl Process {
    /// Starts the server. `events` is dropped when its stdout closes.
    pub fn start(launch: &Launch, events: Events) -> Result<Process, Loss> {
        let mut command = launch.command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::spawn(&mut command).map_err(|error| {
            let program = excerpt(&launch.words[0].to_string_lossy());
            Loss::Unreachable(format!("cannot start {program}: {error}"))
        })?;
        let child = &mut group.leader;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) = pipes.expect("all three were piped");

        let (input, lines) = mpsc::sync_channel::<Vec<u8>>(BACKLOG);
        thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all(&line)));
        thread::spawn(move || read_lines(BufReader::new(stdout), &events));
        Ok(Process { input, group, stderr: Stderr::watch(stderr, launch.show_stderr) })
    }

    pub fn write(&mut self, mut line: Vec<u8>) {
        line.push(b'\n');
        // A server that has gone, or is not reading, shows as an end of output or a timeout.
        let _ = self.input.try_send(line);
    }

    /// Says how the server ended, once its stdout has closed.
    pub fn describe_exit(&mut self) -> Loss {
        let text = match self.group.wait() {
            Some(status) => format!("the server ended ({status})"),
            None => "the server closed its stdout".into(),
        };
        self.stderr.wait();
        Loss::Closed(text + &self.stderr.last_lines())
    }
}

fn read_lines(mut stdout: impl BufRead, events: &Events) -> Option<()> {
    loop {
        let mut line = Vec::new();
        match stdout.by_ref().take(MAX_MESSAGE as u64 + 1).read_until(b'\n', &mut line).ok()? {
            0 => return Some(()),
            1..=MAX_MESSAGE => line.truncate(line.trim_ascii_end().len()),
            _ => return events.send((TICKET, Event::End(Loss::too_long()))).ok(),
        }
        if !line.is_empty() {
            events.send((TICKET, Event::Payload(line))).ok()?;
        }
    }
}
