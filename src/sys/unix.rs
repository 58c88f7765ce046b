//! Descriptors, signals and the environment on Unix.

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use libc::c_int;

use super::TERMINATED;

/// The descriptor that a signal is reported on, or -1 when signals interrupt a read instead.
static WAKE: AtomicI32 = AtomicI32::new(-1);

/// A signal that lands on another thread, or just before a read begins, does not interrupt that
/// read. So a timer follows it, whose last tick ends the process.
const TICK: libc::timeval = libc::timeval { tv_sec: 0, tv_usec: 50_000 };
static TICKS_LEFT: AtomicI32 = AtomicI32::new(20);

fn check(result: c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn replace_standard_streams(empty: PipeReader) -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both sources are open, and descriptors 0 and 1 stay open throughout.
    unsafe {
        check(libc::dup2(empty.as_raw_fd(), libc::STDIN_FILENO))?;
        check(libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO))?;
    }
    Ok((input.into(), output.into()))
}

/// Overwrites the value of an environment variable, if it is set. Removing it would move the others
/// under any thread that reads them, and leave the value in /proc. And a server that starts itself
/// again refuses an empty secret, where it would run without a missing one.
pub fn blank_variable(name: &str) {
    let name = crate::join(&[name, "\0"]);
    // SAFETY: the name ends in NUL, and only the value's own bytes are written, which the kernel or
    // `setenv` put in writable memory. No pointer changes and the final NUL stays.
    unsafe {
        let value = libc::getenv(name.as_ptr().cast());
        if !value.is_null() {
            value.write_bytes(0, libc::strlen(value));
        }
    }
}

/// Blocks until `file` can be written, or else read.
pub fn wait(file: &File, writable: bool) -> io::Result<()> {
    let events = if writable { libc::POLLOUT } else { libc::POLLIN };
    let mut watched = libc::pollfd { fd: file.as_raw_fd(), events, revents: 0 };
    // SAFETY: the pointer is to one live `pollfd`.
    check(unsafe { libc::poll(&raw mut watched, 1, -1) })
}

/// A socket answers the first request, in bytes of memory, and a pipe the second.
pub fn unread(file: &File) -> u64 {
    let mut bytes: c_int = 0;
    for request in [libc::TIOCOUTQ, libc::FIONREAD] {
        // SAFETY: either request writes one `int`.
        if unsafe { libc::ioctl(file.as_raw_fd(), request, &raw mut bytes) } == 0 {
            break;
        }
    }
    bytes.try_into().unwrap_or(0)
}

/// Has SIGTERM and SIGINT interrupt a blocking read, and end the process within a second even if
/// it is stuck in a write.
pub fn catch_signals() {
    catch(libc::SIGTERM);
    catch(libc::SIGINT);
}

/// Acts as if SIGTERM had come.
pub fn terminate() {
    // SAFETY: neither call takes a pointer.
    unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
}

fn catch(signal: c_int) {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler is safe to run at any moment.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as libc::sighandler_t;
        action.sa_flags = if WAKE.load(SeqCst) < 0 { 0 } else { libc::SA_RESTART };
        libc::sigaction(signal, &raw const action, std::ptr::null_mut());
    }
}

extern "C" fn on_signal(signal: c_int) {
    let (again, wake) = (TERMINATED.swap(true, SeqCst), WAKE.load(SeqCst));
    // SAFETY: these are bare system calls, which a handler may make, and `wake` is never closed.
    unsafe {
        match (signal, again) {
            (libc::SIGALRM, _) if TICKS_LEFT.fetch_sub(1, SeqCst) <= 1 => libc::_exit(0),
            // Someone at a terminal does not want to wait.
            (libc::SIGINT, true) => libc::_exit(128 + libc::SIGINT),
            (_, true) => {}
            _ if wake >= 0 => {
                libc::write(wake, c"".as_ptr().cast(), 1);
            }
            _ => {
                catch(libc::SIGALRM);
                let timer = libc::itimerval { it_interval: TICK, it_value: TICK };
                libc::setitimer(libc::ITIMER_REAL, &raw const timer, std::ptr::null_mut());
            }
        }
    }
}

/// Catches SIGTERM and SIGINT. The future ends when one has come.
#[cfg(feature = "http")]
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    let (reader, writer) = io::pipe()?;
    let reader = async_io::Async::new(reader)?;
    WAKE.store(std::os::fd::IntoRawFd::into_raw_fd(writer), SeqCst);
    catch_signals();
    Ok(async move {
        let _ = std::future::poll_fn(|cx| reader.poll_readable(cx)).await;
    })
}

/// Raises the limit on descriptors towards `wanted`, and returns how many of those there are.
#[cfg(feature = "http")]
pub fn descriptor_room(wanted: usize) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, wanted) = (current.unwrap_or(u64::MAX), wanted as u64);
    let raised = wanted.min(maximum.unwrap_or(u64::MAX));
    let granted = raised > current
        && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok();
    (if granted { raised } else { current.min(wanted) }) as usize
}

/// Bounds how much the kernel queues for a client that does not read, and for how long. By itself
/// it keeps megabytes for minutes. Accepted sockets inherit this; a system without it still serves.
#[cfg(feature = "http")]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn bound_unsent(listener: &std::net::TcpListener, bytes: usize, time: std::time::Duration) {
    #[cfg(target_os = "linux")]
    for (option, value) in
        [(libc::TCP_NOTSENT_LOWAT, bytes as u128), (libc::TCP_USER_TIMEOUT, time.as_millis())]
    {
        let value = c_int::try_from(value).unwrap_or(c_int::MAX);
        let (pointer, length) = ((&raw const value).cast(), size_of::<c_int>() as libc::socklen_t);
        // SAFETY: the pointer is to a live value of that length.
        unsafe {
            libc::setsockopt(listener.as_raw_fd(), libc::IPPROTO_TCP, option, pointer, length)
        };
    }
}

/// Has freed blocks of a mebibyte or more go back to the system. By itself glibc stops doing so
/// after the first, and a burst of large requests stays resident.
#[cfg(feature = "http")]
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (option, bytes) in [(libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 1 << 20)] {
        // SAFETY: it takes no pointer.
        unsafe { libc::mallopt(option, bytes) };
    }
}

/// Gives the system the free pages in the middle of glibc's heaps, which it would keep for good.
#[cfg(feature = "http")]
pub fn return_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer.
    let _ = unsafe { libc::malloc_trim(0) };
}

/// Writes the start of `bytes` to standard error, or fails if that would block. It goes around the
/// standard library's lock, which a tool that is stuck in `eprintln!` holds.
pub fn try_write_stderr(bytes: &[u8]) -> io::Result<usize> {
    if !stderr_has_room() {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    // A pipe that is ready has room for this much.
    let length = bytes.len().min(libc::PIPE_BUF);
    // SAFETY: the pointer is to at least `length` bytes.
    let written = unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), length) };
    usize::try_from(written).map_err(|_| io::Error::last_os_error())
}

pub fn stderr_has_room() -> bool {
    let mut watched = libc::pollfd { fd: libc::STDERR_FILENO, events: libc::POLLOUT, revents: 0 };
    // SAFETY: the pointer is to one live `pollfd`.
    unsafe { libc::poll(&raw mut watched, 1, 0) == 1 }
}
