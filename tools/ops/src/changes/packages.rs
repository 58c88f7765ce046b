//! Packages that were installed, upgraded or removed.

use super::{Kind, Timeline};
use crate::logs::file;
use crate::service::Result;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The logs of dpkg, dnf and pacman.
const LOGS: [&str; 3] = ["/var/log/dpkg.log", "/var/log/dnf.rpm.log", "/var/log/pacman.log"];
/// The words in each of them that a package's name follows.
const ACTIONS: [[&str; 3]; 3] = [
    [" install ", " upgrade ", " remove "],
    [" Installed: ", " Upgrade: ", " Erase: "],
    ["] installed ", "] upgraded ", "] removed "],
];
/// The databases of the managers that keep no log.
const DATABASES: [&str; 2] = ["/lib/apk/db/installed", "/usr/lib/opkg/status"];

pub fn read(timeline: &mut Timeline) -> Result<()> {
    if let Some(index) = LOGS.iter().position(|log| Path::new(log).exists()) {
        return ACTIONS[index].iter().try_for_each(|action| {
            let tail = file::read(LOGS[index], &timeline.query(action))?;
            timeline.add_lines(&tail, Kind::Package, describe)
        });
    }
    let database = DATABASES.iter().find_map(|path| std::fs::metadata(path).ok());
    let changed = database.ok_or("found no package manager's log or database")?.mtime();
    timeline.add(
        changed.max(0) as u64,
        Kind::Package,
        "the installed packages changed; no log says which",
    );
    Ok(())
}

/// From the action to the end of its line, as in dpkg's `upgrade nginx:amd64 1.22.1-8 1.22.1-9`.
fn describe(line: &str) -> Option<String> {
    let start = ACTIONS.iter().flatten().find_map(|action| line.find(action))?;
    // dpkg begins each run with `startup archives install` or the like.
    let what = line[start..].trim_start_matches([']', ' ']).replace(" <none>", "");
    (!line.contains(" startup ")).then_some(what)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_its_action_package_and_versions() {
        let line = "2027-01-02 09:33:39 install nginx:amd64 <none> 1.22.1-9";
        assert_eq!(describe(line).unwrap(), "install nginx:amd64 1.22.1-9");
        assert_eq!(describe("2027-01-02 09:33:39 status half-installed nginx:amd64 1"), None);
    }
}
