//! What the standard library cannot do: move the standard streams, catch signals, fill a buffer at
//! full speed, and use the processor's newer instructions.
//!
//! All of the crate's `unsafe` is here.

#![allow(unsafe_code)]

pub(crate) mod lanes;
pub(crate) mod memory;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

pub(crate) use platform::{blank_variable, catch_signals, terminate, try_write_stderr};
#[cfg(feature = "http")]
pub(crate) use platform::{
    bound_unsent, descriptor_room, return_free_pages, return_large_blocks, termination,
};

static TERMINATED: AtomicBool = AtomicBool::new(false);

/// Whether SIGTERM or SIGINT has come.
pub(crate) fn is_terminated() -> bool {
    TERMINATED.load(SeqCst)
}

/// A standard stream that blocks, even if the parent made its descriptor non-blocking.
pub(crate) struct Stream(File);

/// Takes stdin and stdout for the protocol alone. From now on, what this process or its children
/// print goes to stderr, and their stdin is empty.
pub(crate) fn take_standard_streams() -> io::Result<(Stream, Stream)> {
    let (empty, _) = io::pipe()?;
    let (input, output) = platform::replace_standard_streams(empty)?;
    Ok((Stream(input), Stream(output)))
}

impl Stream {
    /// No less than the bytes written that the other end has not read, or 0 if that is unknown.
    pub fn unread(&self) -> u64 {
        platform::unread(&self.0)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    platform::wait(&self.0, false)?
                }
                read => return read,
            }
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    platform::wait(&self.0, true)?
                }
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
