//! A child and its descendants, which end together: when dropped, or when this program is told to
//! stop. Launchers such as `npx` and `sh -c` make the real server a grandchild.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

/// How long a server has to end by itself, and then again after being asked to.
pub const GRACE: Duration = Duration::from_millis(500);

pub struct Group {
    pub leader: Child,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Group> {
        system::spawn(command).map(|leader| Group { leader })
    }

    /// The leader's exit status, if it ends within [`GRACE`].
    pub fn wait(&mut self) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            let status = self.leader.try_wait().ok()?;
            if status.is_some() || start.elapsed() > GRACE {
                return status;
            }
            thread::sleep(start.elapsed() / 4 + Duration::from_micros(100));
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        system::end(self);
        // The leader may have left its group. Both calls are harmless if it has already ended.
        let _ = self.leader.kill().and_then(|()| self.leader.wait());
    }
}

#[cfg(unix)]
mod system {
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command};
    use std::sync::{Mutex, MutexGuard, PoisonError};
    use std::{io, thread};

    use rustix::process::{Pid, Signal, kill_process_group};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::Signals;

    use super::Group;

    /// The groups that are running; `None` until signals are being watched.
    static LIVE: Mutex<Option<Vec<Pid>>> = Mutex::new(None);

    fn live() -> MutexGuard<'static, Option<Vec<Pid>>> {
        LIVE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        // Held across the spawn, so that no signal falls between starting a group and noting it.
        let mut live = live();
        if live.is_none() {
            let signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
            thread::spawn(move || watch(signals));
        }
        let groups = live.get_or_insert_default();
        let child = command.process_group(0).spawn()?;
        groups.push(Pid::from_child(&child));
        Ok(child)
    }

    /// A group of its own no longer gets the terminal's Ctrl-C, so this program must end it.
    fn watch(mut signals: Signals) {
        if let Some(signal) = signals.forever().next() {
            let live = live();
            live.iter().flatten().for_each(|&group| send(group, Signal::KILL));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            std::process::exit(128 + signal);
        }
    }

    pub fn end(group: &mut Group) {
        let id = Pid::from_child(&group.leader);
        if group.wait().is_none() {
            send(id, Signal::TERM);
            group.wait();
        }
        send(id, Signal::KILL);
        live().get_or_insert_default().retain(|&other| other != id);
    }

    fn send(group: Pid, signal: Signal) {
        // This fails when the group is already empty, which is the aim.
        let _ = kill_process_group(group, signal);
    }
}

#[cfg(windows)]
mod system {
    use std::io;
    use std::process::{Child, Command};

    use super::Group;

    /// The child shares the console, so Ctrl-C reaches it too.
    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub fn end(group: &mut Group) {
        if group.wait().is_none() {
            let id = group.leader.id().to_string();
            let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id]).output();
        }
    }
}
