//! The start of an installed server. The key's forced command runs the program's set-user-ID copy,
//! which does one thing for the account: it serves, by root's policy.

use super::{PROGRAM, Result, Stop, account};
use crate::privilege;
use rustix::process::{geteuid, getuid, umask};
use std::os::unix::process::CommandExt;
use std::process::Command;

pub const COMMAND: &str = "serve";

/// In a set-user-ID process, starts afresh with nothing that the caller chose. It must come first.
pub fn leave_caller(words: &[String]) -> std::result::Result<(), Stop> {
    if getuid() == geteuid() {
        return Ok(());
    }
    if words != [COMMAND] {
        return Err(Stop::Usage(format!("this account may run only `{PROGRAM} {COMMAND}`")));
    }
    umask(rustix::fs::Mode::from_raw_mode(0o022));
    let mut again = Command::new("/proc/self/exe");
    again.arg0(PROGRAM).arg(COMMAND).env_clear().current_dir("/");
    let error = privilege::become_root().err().unwrap_or_else(|| again.exec());
    Err(Stop::Failed(format!("cannot start as root: {error}")))
}

/// Makes a process of root's the installed account. It must have one thread.
pub fn become_account() -> Result<()> {
    if !geteuid().is_root() {
        // Serving with fewer rights helps more than refusing, and each result says what it missed.
        eprintln!("mcplet-ops: serving without privileges; as root, run mcplet-ops doctor");
        return Ok(());
    }
    let ids = account::find().ok_or("mcplet-ops is not installed; run mcplet-ops install")?;
    // Started as /proc/self/exe, it would be listed as `exe`.
    let _ = rustix::thread::set_name(c"mcplet-ops");
    privilege::confine(ids.uid, ids.gid)
        .map_err(|error| format!("cannot become the account {}: {error}", account::NAME))
}
