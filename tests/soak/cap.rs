//! A memory cgroup for one server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// It is removed when dropped, so the server must be dropped first.
pub struct Cap {
    folder: PathBuf,
    /// Version 1 counts socket buffers apart from the rest, and caps them apart.
    is_version_1: bool,
}

/// In bytes. `total` includes `sockets`.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub total: u64,
    pub sockets: u64,
}

impl Cap {
    pub fn new(bytes: u64) -> Cap {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap();
        let own = groups.lines().find_map(|line| Some(line.split_once(":memory:")?.1));
        // In version 2, a group that has processes cannot cap its children.
        let parent =
            own.map_or("/sys/fs/cgroup".into(), |own| format!("/sys/fs/cgroup/memory{own}"));
        let folder = Path::new(&parent).join(format!("mcplet-siege-{}", fastrand::u32(..)));
        fs::create_dir(&folder).unwrap_or_else(|error| panic!("a cgroup in {parent}: {error}"));
        let cap = Cap { folder, is_version_1: own.is_some() };
        let set =
            |name, value: u64| fs::write(cap.folder.join(name), value.to_string()).expect(name);
        if cap.is_version_1 {
            set("memory.limit_in_bytes", bytes);
            set("memory.kmem.tcp.limit_in_bytes", bytes);
            set("memory.swappiness", 0);
        } else {
            set("memory.max", bytes);
            set("memory.swap.max", 0);
        }
        cap
    }

    /// Runs `program` under the cap from its start.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", r#"echo $$ >"$0/cgroup.procs" && exec "$@""#]);
        command.arg(&self.folder).arg(program).stderr(Stdio::piped());
        command
    }

    pub fn usage(&self) -> Usage {
        let read = |name: &str, key: &str| -> u64 {
            let text = fs::read_to_string(self.folder.join(name)).unwrap();
            text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok()).unwrap()
        };
        if self.is_version_1 {
            let sockets = read("memory.kmem.tcp.usage_in_bytes", "");
            Usage { total: read("memory.usage_in_bytes", "") + sockets, sockets }
        } else {
            Usage { total: read("memory.current", ""), sockets: read("memory.stat", "sock ") }
        }
    }
}

impl Drop for Cap {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_dir(&self.folder) {
            eprintln!("{} is left behind: {error}", self.folder.display());
        }
    }
}
