//! A server in namespaces of its own. Its network is loopback only, so nothing that a test sends
//! can leave, and whatever its set-up starts ends with it.

use super::{Ops, program};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::{Value, json};
use std::os::fd::AsFd;
use std::process::Command;

/// For set-ups: `await_port 80` returns once something listens there.
const HELPERS: &str =
    r#"await_port() { until ss -Hlntu "sport = $1" | grep -q .; do sleep 0.1; done; }"#;

pub struct Sandbox {
    pub ops: Ops,
    scratch: tempfile::TempDir,
}

impl Sandbox {
    /// `setup` prepares the namespaces from inside a scratch directory.
    pub fn new(setup: &str) -> Self {
        Self::with_options(setup, "")
    }

    pub fn with_options(setup: &str, options: &str) -> Self {
        Self::with_launcher(setup, "\"$0\"", options)
    }

    /// `launcher` is the command that starts the server, which is `$0`.
    pub fn with_launcher(setup: &str, launcher: &str, options: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let script = format!(
            "{HELPERS}\nip link set lo up\n{{ {setup}\n}} >&2 </dev/null\n\
             exec {launcher} --service-manager none {options}"
        );
        let mut command = Command::new("setpriv");
        command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        command.args(["--pdeathsig", "KILL", "unshare"]);
        command.args(["--net", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", &script]);
        let ops = Ops::spawn(command.arg(program()).current_dir(scratch.path()));
        Self { ops, scratch }
    }

    /// Moves this thread into the sandbox's network, so that a test can be a server or a client there.
    pub fn join_network(&mut self) {
        self.ops.call("whoami", json!({}));
        let network = std::fs::File::open(format!("/proc/{}/ns/net", self.ops.process.0.id()));
        move_into_link_name_space(network.unwrap().as_fd(), Some(LinkNameSpaceType::Network))
            .unwrap();
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.scratch.path().display())
    }

    /// A file that the set-up wrote.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The numbers in a file that the set-up wrote.
    pub fn numbers(&self, name: &str) -> Value {
        let content = self.read(name);
        let words = content.split(|char: char| !char.is_ascii_digit());
        words.filter_map(|word| word.parse::<u64>().ok()).collect()
    }
}
