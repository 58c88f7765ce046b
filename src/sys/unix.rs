//! Descriptors, signals and the environment on Unix.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Arc, OnceLock};
use std::task::{Wake, Waker};

use libc::c_int;

static HAS_BEEN_SIGNALLED: AtomicBool = AtomicBool::new(false);
/// The descriptor that a signal is reported on. It is never closed.
static SIGNAL_PIPE: AtomicI32 = AtomicI32::new(-1);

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

/// Whether this is the process's only thread, as far as the system tells.
fn is_only_thread() -> bool {
    #[cfg(target_vendor = "apple")]
    {
        unsafe extern "C" {
            safe fn pthread_is_threaded_np() -> c_int;
        }
        pthread_is_threaded_np() == 0
    }
    #[cfg(not(target_vendor = "apple"))]
    {
        use std::os::unix::fs::MetadataExt;
        // A directory has two links, and one more for each directory in it.
        std::fs::metadata("/proc/self/task").is_ok_and(|threads| threads.nlink() == 3)
    }
}

/// Overwrites the value of an environment variable, unless another thread could be reading it. Says
/// whether it did.
///
/// Removing the variable would leave its value in /proc. And a server that starts itself again
/// refuses an empty secret, where it would run without a missing one.
pub fn blank_variable(name: &str) -> bool {
    let name = std::ffi::CString::new(name).ok().filter(|_| is_only_thread());
    // SAFETY: no other thread exists, and none can start while this one is here. Only the value's
    // own bytes are written, which the kernel or `setenv` put in writable memory.
    name.map(|name| unsafe {
        let value = libc::getenv(name.as_ptr());
        if !value.is_null() {
            value.write_bytes(0, libc::strlen(value));
        }
    })
    .is_some()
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

/// Whether SIGTERM or SIGINT has come while [`Signals`] were caught.
pub fn has_been_signalled() -> bool {
    HAS_BEEN_SIGNALLED.load(SeqCst)
}

/// SIGTERM and SIGINT, caught until this is dropped. They interrupt a blocking read.
pub struct Signals {
    pipe: &'static (PipeReader, PipeWriter),
    before: [(c_int, libc::sigaction); 2],
}

struct PipeWaker(&'static PipeWriter);

impl Wake for PipeWaker {
    fn wake(self: Arc<Self>) {
        let _ = (&*self.0).write(&[0]);
    }
}

impl Signals {
    pub fn catch() -> io::Result<Signals> {
        static PIPE: OnceLock<(PipeReader, PipeWriter)> = OnceLock::new();
        let fresh = io::pipe()?;
        let pipe = PIPE.get_or_init(|| fresh);
        SIGNAL_PIPE.store(pipe.1.as_raw_fd(), SeqCst);
        HAS_BEEN_SIGNALLED.store(false, SeqCst);
        // SAFETY: all zeroes is a valid `sigaction`, and the handler is safe to run at any moment.
        let before = [libc::SIGTERM, libc::SIGINT].map(|signal| unsafe {
            let (mut action, mut before): (libc::sigaction, _) = std::mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(c_int) as libc::sighandler_t;
            libc::sigaction(signal, &raw const action, &raw mut before);
            (signal, before)
        });
        Ok(Signals { pipe, before })
    }

    /// Blocks until a signal comes or the [`waker`](Signals::waker) is woken, or a little less.
    pub fn wait(&self) {
        let _ = (&self.pipe.0).read(&mut [0]);
    }

    pub fn waker(&self) -> Waker {
        Arc::new(PipeWaker(&self.pipe.1)).into()
    }
}

/// After a signal they stay caught. Claude Code follows SIGINT with SIGTERM, which would cut off
/// whatever the program does once its server has stopped.
impl Drop for Signals {
    fn drop(&mut self) {
        for (signal, action) in self.before.iter().filter(|_| !has_been_signalled()) {
            // SAFETY: the action is one that the system gave.
            unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
        }
    }
}

extern "C" fn on_signal(signal: c_int) {
    // SAFETY: these are bare system calls, which a handler may make, and the pipe is never closed.
    unsafe {
        if !HAS_BEEN_SIGNALLED.swap(true, SeqCst) {
            libc::write(SIGNAL_PIPE.load(SeqCst), c"".as_ptr().cast(), 1);
        } else if signal == libc::SIGINT {
            // Someone at a terminal does not want to wait.
            libc::_exit(128 + libc::SIGINT);
        }
    }
}

/// How many of `wanted` descriptors the process may have. With `raise`, its limit is first raised.
#[cfg(feature = "http")]
pub fn descriptor_room(wanted: usize, raise: bool) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, wanted) = (current.unwrap_or(u64::MAX), wanted as u64);
    let raised = wanted.min(maximum.unwrap_or(u64::MAX));
    let granted = raise
        && raised > current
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
        set_option(listener, libc::IPPROTO_TCP, option, &value);
    }
}

/// Has the kernel drop attempts to connect, for every process that has this listener. Handshakes
/// that have begun still finish, and the other clients try again by themselves.
#[cfg(feature = "http")]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn drop_new_connections(listener: &std::net::TcpListener) {
    #[cfg(target_os = "linux")]
    {
        use libc::{BPF_ABS, BPF_B, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET};
        const TCP_FLAGS: u32 = 13;
        const SYN: u32 = 2;
        let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        // A filter returns how many bytes of the packet to keep.
        let mut steps = [
            step(BPF_LD | BPF_B | BPF_ABS, TCP_FLAGS, 0),
            step(BPF_JMP | BPF_JSET, SYN, 1),
            step(BPF_RET, 0, 0),
            step(BPF_RET, u32::MAX, 0),
        ];
        let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        set_option(listener, libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, &program);
    }
}

#[cfg(all(feature = "http", target_os = "linux"))]
fn set_option<T>(socket: &impl AsRawFd, level: c_int, option: c_int, value: &T) {
    let (pointer, length) = (std::ptr::from_ref(value).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the pointer is to a live value of that length, which the kernel only reads.
    unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, pointer, length) };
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
