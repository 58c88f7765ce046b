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

pub fn blank_variable(name: &str) {
    // SAFETY: Windows locks the environment.
    unsafe { std::env::remove_var(name) };
}

pub fn wait(_: &File, _: bool) -> io::Result<()> {
    Err(io::ErrorKind::WouldBlock.into())
}

pub fn unread(_: &File) -> u64 {
    0
}

pub fn catch_signals() {}

pub fn terminate() {
    std::process::exit(0)
}

#[cfg(feature = "http")]
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    Ok(std::future::pending())
}

#[cfg(feature = "http")]
pub fn descriptor_room(wanted: usize) -> usize {
    wanted
}

#[cfg(feature = "http")]
pub fn bound_unsent(_: &std::net::TcpListener, _: usize, _: std::time::Duration) {}

#[cfg(feature = "http")]
pub fn return_large_blocks() {}

#[cfg(feature = "http")]
pub fn return_free_pages() {}

/// Windows cannot tell whether the write would block.
pub fn try_write_stderr(bytes: &[u8]) -> io::Result<usize> {
    io::Write::write(&mut io::stderr(), bytes)
}
