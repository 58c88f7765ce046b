//! What the standard library cannot do: move the standard streams, catch signals, fill a buffer at
//! full speed, and use the processor's newer instructions.
//!
//! The crate's `unsafe` is here, but for one block in `json::escape`, which skips checking that
//! decoded text is UTF-8.

#![allow(unsafe_code)]

pub(crate) mod lanes;
pub(crate) mod memory;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};

pub(crate) use platform::{
    Signals, blank_variable, has_been_signalled, stderr_has_room, try_write_stderr,
};
#[cfg(feature = "http")]
pub(crate) use platform::{
    bound_unsent, descriptor_room, drop_new_connections, return_free_pages, return_large_blocks,
};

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
                // The thread that waits for signals is the one that reads, if no other could start.
                Err(error) if error.kind() == ErrorKind::Interrupted && has_been_signalled() => {
                    return Ok(0);
                }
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
