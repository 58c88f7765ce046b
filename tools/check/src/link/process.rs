//! A server on the stdio transport: its three pipes.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use mcplet::wire::{Line, Lines};

use super::group::{GRACE, Group};
use super::{Event, Events, Loss, MAX_MESSAGE, Ticket};
use crate::text::excerpt;

pub const TICKET: Ticket = 0;

/// How much of the end of stderr is kept to explain an exit.
const LAST_WORDS: usize = 4096;
/// How many lines of that are shown.
const LAST_LINES: usize = 8;
/// How many messages may wait for a server that is not reading. Any more are dropped.
const BACKLOG: usize = 64;

pub struct Process {
    /// Declared before `group`, so that the server sees the end of its input before any signal.
    input: mpsc::SyncSender<Vec<u8>>,
    group: Group,
    stderr: Receiver<Vec<u8>>,
}

impl Process {
    /// Starts the server. `events` is dropped when its stdout closes.
    pub fn start(words: &[OsString], events: Events) -> Result<Process, Loss> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::spawn(&mut command).map_err(|error| {
            Loss::Unreachable(format!("cannot start {}: {error}", words[0].display()))
        })?;
        let child = &mut group.leader;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), errors) = pipes.expect("all three were piped");

        let (input, lines) = mpsc::sync_channel::<Vec<u8>>(BACKLOG);
        let (tail, stderr) = mpsc::channel();
        thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all(&line)));
        thread::spawn(move || read_lines(stdout, &events));
        thread::spawn(move || read_tail(errors, &tail));
        Ok(Process { input, group, stderr })
    }

    pub fn write(&mut self, mut line: Vec<u8>) {
        line.push(b'\n');
        // A server that has gone, or is not reading, shows as an end of output or a timeout.
        let _ = self.input.try_send(line);
    }

    /// Says how the server ended, once its stdout has closed.
    pub fn epitaph(&mut self) -> Loss {
        let mut text = match self.group.wait() {
            Some(status) => format!("the server ended ({status})"),
            None => "the server closed its stdout".into(),
        };
        let tail = self.stderr.recv_timeout(GRACE).unwrap_or_default();
        let tail = String::from_utf8_lossy(&tail);
        let lines: Vec<&str> = tail.lines().filter(|line| !line.trim().is_empty()).collect();
        for line in &lines[lines.len().saturating_sub(LAST_LINES)..] {
            text += &format!("\n  stderr: {}", excerpt(line));
        }
        Loss::Closed(text)
    }
}

fn read_lines(mut stdout: impl Read, events: &Events) -> Option<()> {
    let (mut lines, mut open) = (Lines::new(MAX_MESSAGE), true);
    while open {
        open = lines.fill(&mut stdout).ok()?;
        while let Some(line) = lines.take() {
            let event = match line {
                Line::Text(text) => Event::Payload(text.to_vec()),
                Line::TooLong => Event::End(Loss::TooLong),
            };
            events.send((TICKET, event)).ok()?;
        }
    }
    Some(())
}

fn read_tail(mut stderr: impl Read, out: &Sender<Vec<u8>>) -> io::Result<()> {
    let mut tail = Vec::new();
    while stderr.by_ref().take(LAST_WORDS as u64).read_to_end(&mut tail)? > 0 {
        tail.drain(..tail.len().saturating_sub(LAST_WORDS));
    }
    out.send(tail).map_err(io::Error::other)
}
