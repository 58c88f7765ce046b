//! The rights of an installed server. It starts as root and becomes its own account, keeping the
//! capabilities to read, and a way back to root for the few programs that need it.
//!
//! Linux keeps credentials for each thread, and a new thread gets those of its creator.

use rustix::process::{Gid, Uid};
use rustix::thread::{self, CapabilitySet};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

/// Any file, other accounts' entries in /proc, and the kernel log.
const READING: CapabilitySet =
    CapabilitySet::DAC_READ_SEARCH.union(CapabilitySet::SYS_PTRACE).union(CapabilitySet::SYSLOG);

static CONFINED: AtomicBool = AtomicBool::new(false);

/// Makes this process the given account, with root as its saved user. It must have one thread.
pub fn confine(uid: u32, gid: u32) -> io::Result<()> {
    let (uid, gid) = (Uid::from_raw(uid), Gid::from_raw(gid));
    thread::set_thread_groups(&[])?;
    thread::set_thread_res_gid(gid, gid, gid)?;
    thread::set_thread_res_uid(uid, uid, Uid::ROOT)?;
    let mut sets = thread::capabilities(None)?;
    sets.effective = sets.permitted & READING;
    // Docker's default set has only the wider capability.
    if !sets.effective.contains(CapabilitySet::DAC_READ_SEARCH) {
        sets.effective |= sets.permitted & CapabilitySet::DAC_OVERRIDE;
    }
    thread::set_capabilities(None, sets)?;
    CONFINED.store(true, Ordering::Relaxed);
    Ok(())
}

/// Whether this is an installed server.
pub fn is_confined() -> bool {
    CONFINED.load(Ordering::Relaxed)
}

/// Whether work inside [`as_root`] has root's rights.
pub fn has_root() -> bool {
    is_confined() || rustix::process::geteuid().is_root()
}

/// Does `work` as root in an installed server, and with this account's own rights in any other.
/// A program that is started anywhere else has no privilege at all.
///
/// The work gets a thread of its own, so no thread has to give root up again.
pub fn as_root<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    if !is_confined() {
        return Ok(work());
    }
    std::thread::scope(|scope| {
        let raised = || become_root().map(|()| work());
        let thread = std::thread::Builder::new().spawn_scoped(scope, raised)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Makes every id of this thread root's. A shell drops its rights if they differ.
pub fn become_root() -> io::Result<()> {
    thread::set_thread_res_uid(Uid::ROOT, Uid::ROOT, Uid::ROOT)?;
    Ok(thread::set_thread_res_gid(Gid::ROOT, Gid::ROOT, Gid::ROOT)?)
}
