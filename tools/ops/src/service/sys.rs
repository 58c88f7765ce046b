//! Starting a program with `posix_spawn`, and the clock that systemd counts by. This is all of the
//! crate's unsafe code; it stands in for `std::process::Command` and rustix's clocks, whose
//! generality is a noticeable part of a small static file.

#![allow(unsafe_code)]

use crate::host::files::c_path;
use rustix::fd::{AsRawFd, BorrowedFd};
use rustix::process::Pid;
use std::ffi::c_char;
use std::io;
use std::mem::MaybeUninit;

/// Starts the program at `words[0]` in `/`, with only `environment`, nothing on stdin, default
/// signal handling, and `output` as stdout and stderr. It leads a process group of its own, so the
/// signal with which a client ends this server does not reach it. The caller must wait for it.
pub fn spawn(words: &[&str], environment: &[&str], output: BorrowedFd) -> io::Result<Pid> {
    if words.is_empty() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let (words, environment) = (Strings::new(words)?, Strings::new(environment)?);
    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
    let (mut all, mut none) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let flags =
        libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;
    let mut pid = 0;

    // SAFETY: each structure is initialised before any other use, is not moved, and is destroyed
    // once; on Linux these initialisers cannot fail. The strings and their null-terminated lists
    // outlive the call, and `output` is open for as long as it is borrowed.
    let error = unsafe {
        libc::posix_spawn_file_actions_init(actions);
        libc::posix_spawnattr_init(attributes);
        libc::sigfillset(all.as_mut_ptr());
        libc::sigemptyset(none.as_mut_ptr());
        let steps = [
            libc::posix_spawn_file_actions_adddup2(actions, output.as_raw_fd(), 1),
            libc::posix_spawn_file_actions_adddup2(actions, output.as_raw_fd(), 2),
            libc::posix_spawn_file_actions_addopen(actions, 0, c"/dev/null".as_ptr(), 0, 0),
            libc::posix_spawn_file_actions_addchdir_np(actions, c"/".as_ptr()),
            libc::posix_spawnattr_setsigdefault(attributes, all.as_ptr()),
            libc::posix_spawnattr_setsigmask(attributes, none.as_ptr()),
            libc::posix_spawnattr_setflags(attributes, flags as _),
        ];
        let (argv, envp) = (words.pointers.as_ptr(), environment.pointers.as_ptr());
        let error = match steps.into_iter().find(|&error| error != 0) {
            Some(error) => error,
            None => libc::posix_spawn(&mut pid, *argv, actions, attributes, argv, envp),
        };
        libc::posix_spawnattr_destroy(attributes);
        libc::posix_spawn_file_actions_destroy(actions);
        error
    };
    let started = if error == 0 { Pid::from_raw(pid) } else { None };
    started.ok_or_else(|| io::Error::from_raw_os_error(error))
}

/// Seconds on `CLOCK_MONOTONIC`.
pub fn monotonic_seconds() -> u64 {
    let mut time = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the pointer is to a `timespec`, for which all zeros are a value.
    unsafe {
        libc::clock_gettime(libc::CLOCK_MONOTONIC, time.as_mut_ptr());
        time.assume_init().tv_sec as u64
    }
}

/// A list of strings as C takes it.
struct Strings {
    /// Each string, and a NUL after it.
    _bytes: Vec<u8>,
    /// One to the start of each string, then null.
    pointers: Vec<*mut c_char>,
}

impl Strings {
    fn new(strings: &[&str]) -> io::Result<Self> {
        let mut bytes = Vec::new();
        for string in strings {
            bytes.extend_from_slice(c_path(string.as_bytes())?.to_bytes_with_nul());
        }
        let (mut pointers, mut next) = (Vec::new(), bytes.as_ptr());
        for string in strings {
            pointers.push(next.cast_mut().cast());
            next = next.wrapping_add(string.len() + 1);
        }
        pointers.push(std::ptr::null_mut());
        Ok(Self { _bytes: bytes, pointers })
    }
}
