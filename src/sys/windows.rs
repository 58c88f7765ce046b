//! Standard handles on Windows. There are no signals to catch, so Ctrl-C ends the process at once.

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle, RawHandle};

const STD_INPUT_HANDLE: u32 = -10i32 as u32;
const STD_OUTPUT_HANDLE: u32 = -11i32 as u32;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetStdHandle(which: u32, handle: RawHandle) -> i32;
}

pub fn replace_standard_streams(empty: PipeReader) -> io::Result<(File, File)> {
    let input = io::stdin().as_handle().try_clone_to_owned()?;
    let output = io::stdout().as_handle().try_clone_to_owned()?;
    // SAFETY: both handles stay open for the life of the process.
    let replaced = unsafe {
        SetStdHandle(STD_INPUT_HANDLE, empty.into_raw_handle()) != 0
            && SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle()) != 0
    };
    if replaced { Ok((input.into(), output.into())) } else { Err(io::Error::last_os_error()) }
}

pub fn blank_variable(name: &str) -> bool {
    // SAFETY: Windows locks the environment.
    unsafe { std::env::remove_var(name) };
    true
}

pub fn wait(_: &File, _: bool) -> io::Result<()> {
    Err(io::ErrorKind::WouldBlock.into())
}

pub fn unread(_: &File) -> u64 {
    0
}

pub fn has_been_signalled() -> bool {
    false
}

pub fn stderr_has_room() -> bool {
    true
}

/// Stands in for Unix's, and only waits to be woken.
pub struct Signals(std::thread::Thread);

impl std::task::Wake for Signals {
    fn wake(self: std::sync::Arc<Self>) {
        self.0.unpark();
    }
}

impl Signals {
    pub fn catch() -> io::Result<Signals> {
        Ok(Signals(std::thread::current()))
    }

    pub fn wait(&self) {
        std::thread::park();
    }

    pub fn waker(&self) -> std::task::Waker {
        std::sync::Arc::new(Signals(self.0.clone())).into()
    }
}

#[cfg(feature = "http")]
pub fn descriptor_room(wanted: usize, _: bool) -> usize {
    wanted
}

#[cfg(feature = "http")]
pub fn bound_unsent(_: &std::net::TcpListener, _: usize, _: std::time::Duration) {}

#[cfg(feature = "http")]
pub fn drop_new_connections(_: &std::net::TcpListener) {}

#[cfg(feature = "http")]
pub fn return_large_blocks() {}

#[cfg(feature = "http")]
pub fn return_free_pages() {}

/// Windows cannot tell whether the write would block.
pub fn try_write_stderr(bytes: &[u8]) -> io::Result<usize> {
    io::Write::write(&mut io::stderr(), bytes)
}
