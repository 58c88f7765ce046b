//! The server's account, in the files under /etc. They are edited here because OpenWrt has no
//! `useradd`, and so that `uninstall` can leave them as they were.

use super::change::{Change, Lines};
use super::{HOME, Result};
use rustix::fs::{FlockOperation, fcntl_lock};
use std::fs::File;

/// Of the account and of its group.
pub const NAME: &str = "mcplet-ops";

pub const FILES: [&str; 4] = ["/etc/group", "/etc/gshadow", "/etc/shadow", "/etc/passwd"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ids {
    pub uid: u32,
    pub gid: u32,
}

/// The account's ids, if it exists.
pub fn find() -> Option<Ids> {
    let passwd = Lines::read("/etc/passwd").ok()?;
    Some(Ids { uid: own_number(&passwd, 2)?, gid: own_number(&passwd, 3)? })
}

/// Keeps `useradd` and `passwd` waiting while the file is open, on hosts where they use this lock.
pub fn lock() -> Result<Option<File>> {
    let Ok(file) = File::options().write(true).open("/etc/.pwd.lock") else { return Ok(None) };
    fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive)
        .map_err(|_| "another program is changing the accounts; try again")?;
    Ok(Some(file))
}

/// The contents of [`FILES`].
pub struct Database([Lines; 4]);

impl Database {
    pub fn read() -> Result<Self> {
        let [group, gshadow, shadow, passwd] = FILES.map(Lines::read);
        Ok(Self([group?, gshadow?, shadow?, passwd?]))
    }

    pub fn has_name(&self) -> bool {
        self.0.iter().any(has_own_line)
    }

    /// Adds whichever of the account's lines are missing.
    pub fn add(mut self, changes: &mut Vec<Change>) -> Result<Ids> {
        let [group, _, shadow, passwd] = &self.0;
        let taken: Vec<u32> = [(passwd, 2), (passwd, 3), (group, 2)]
            .iter()
            .flat_map(|&(file, index)| file.iter().filter_map(move |line| number(&line, index)))
            .collect();
        let free = (100..1000).rev().find(|id| !taken.contains(id));
        let uid = own_number(passwd, 2).or(free).ok_or("no user id below 1000 is free")?;
        let gid = own_number(passwd, 3).or(own_number(group, 2)).or(free);
        let gid = gid.ok_or("no group id below 1000 is free")?;
        // No password matches `*`. With `!`, OpenSSH would refuse the key as well.
        let password = if shadow.existed { "x" } else { "*" };
        let lines = [
            format!("{NAME}:x:{gid}:"),
            format!("{NAME}:!::"),
            format!("{NAME}:*:::::::"),
            format!("{NAME}:{password}:{uid}:{gid}::{HOME}:{}", shell()?),
        ];
        for (file, line) in self.0.iter_mut().zip(lines) {
            if file.existed && !has_own_line(file) {
                file.add(&line);
                changes.extend(file.save());
            }
        }
        Ok(Ids { uid, gid })
    }

    pub fn remove(mut self, changes: &mut Vec<Change>) {
        for file in self.0.iter_mut().rev() {
            file.remove(is_own);
            changes.extend(file.save());
        }
    }

    /// The home directories of root and of people.
    pub fn login_homes(&self) -> impl Iterator<Item = String> {
        let [.., passwd] = &self.0;
        (passwd.iter())
            .filter(|line| matches!(number(line, 2), Some(0 | 1000..60_000)))
            .filter_map(|line| line.split(':').nth(5).map(String::from))
    }
}

/// Dropbear refuses a shell that /etc/shells does not list, and OpenWrt lists only ash.
fn shell() -> Result<&'static str> {
    let shells = Lines::read("/etc/shells")?;
    let is_listed = |shell: &&str| shells.iter().any(|line| line == *shell);
    Ok(["/bin/sh", "/bin/ash"].into_iter().find(is_listed).unwrap_or("/bin/sh"))
}

fn is_own(line: &str) -> bool {
    line.split(':').next() == Some(NAME)
}

fn has_own_line(file: &Lines) -> bool {
    file.iter().any(|line| is_own(&line))
}

fn number(line: &str, index: usize) -> Option<u32> {
    line.split(':').nth(index)?.parse().ok()
}

fn own_number(file: &Lines, index: usize) -> Option<u32> {
    number(&file.iter().find(|line| is_own(line))?, index)
}
