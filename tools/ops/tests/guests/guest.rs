//! A throw-away guest that runs a real init, and the means to act inside it.

#![allow(dead_code, reason = "each test program uses a part")]

use crate::common::*;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");
const PATH: &str = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Guest {
    kind: &'static str,
    /// Outside the guest's PID namespace.
    init: String,
    // Dropped in this order: the guest ends before its directories go.
    unshare: Owned,
    _cgroup: Option<Cgroup>,
    _scratch: tempfile::TempDir,
}

/// A group for a systemd of our own to manage.
struct Cgroup(PathBuf);

impl Cgroup {
    fn new() -> Self {
        let mounted = output_of(Command::new("findmnt").args(["-nft", "cgroup2", "-o", "TARGET"]));
        let own = std::fs::read_to_string("/proc/self/cgroup").unwrap();
        let own = own.lines().find_map(|line| line.strip_prefix("0::")).unwrap();
        let path = format!("{}{own}/mcplet-guest-{}", mounted.trim(), fastrand::u32(..));
        std::fs::create_dir(&path).unwrap();
        Self(path.into())
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        wait_until("the guest's processes have ended", || {
            let mut remove = Command::new("find");
            remove.arg(&self.0).args(["-depth", "-type", "d", "-delete"]);
            remove.output().unwrap().status.success()
        });
    }
}

impl Guest {
    /// Runs `script` as process 1 of a copy of the root for `kind`; it ends by becoming the init.
    pub fn boot(kind: &'static str, script: &str) -> Self {
        Self::boot_with(kind, script, None)
    }

    /// Like [`Guest::boot`], with the `journal` that earlier guests wrote to.
    pub fn boot_with(kind: &'static str, script: &str, journal: Option<&Path>) -> Self {
        let root = format!("{PACKAGE}/../../target/guests/{kind}");
        let installed = std::fs::exists(format!("{root}.done")).unwrap();
        assert!(installed, "run tools/ops/tests/guests/install.sh first");
        let scratch = tempfile::tempdir().unwrap();
        let cgroup = (kind == "systemd").then(Cgroup::new);
        let mut command = Command::new("setpriv");
        // The guest must end even if this test is killed.
        command.args(["--pdeathsig", "KILL", "unshare"]);
        command.args(["--mount", "--pid", "--net", "--uts", "--ipc", "--kill-child"]);
        command.args([&format!("{PACKAGE}/tests/guests/boot.sh"), &root]);
        command.arg(scratch.path()).args([&program(), "sh", "-ec", script]);
        command.envs(cgroup.iter().map(|cgroup| ("CGROUP", &cgroup.0)));
        command.envs(journal.map(|journal| ("JOURNAL", journal)));
        let mut unshare = Owned::spawn(command.stdin(Stdio::null()));

        let children = format!("/proc/{0}/task/{0}/children", unshare.0.id());
        let mut init = String::new();
        // Until it has left this machine's root, entering it would act on this machine.
        wait_until("the guest has its own root", || {
            assert_eq!(unshare.0.try_wait().unwrap(), None, "the guest did not boot");
            init = std::fs::read_to_string(&children).unwrap().trim().into();
            let environment = std::fs::read(format!("/proc/{init}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|entry| entry == b"container=mcplet")
        });
        Self { kind, init, unshare, _cgroup: cgroup, _scratch: scratch }
    }

    /// Shuts systemd down in order. Dropping a guest is a power cut.
    pub fn power_off(mut self) {
        self.run("kill -s RTMIN+4 1");
        wait_until("the guest is off", || self.unshare.0.try_wait().unwrap().is_some());
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--target", &self.init, "--all", "env", "-i", PATH, "sh", "-ec", script]);
        command
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        output_of(&mut self.shell(script))
    }

    #[track_caller]
    pub fn wait_for(&self, script: &str) {
        wait_until(script, || self.shell(script).output().unwrap().status.success());
    }

    /// Talks to the server that `script` starts.
    pub fn ops(&self, script: &str) -> Ops {
        Ops::spawn(&mut self.shell(script))
    }

    /// Copies one of this package's files to `place`.
    pub fn copy(&self, file: &str, place: &str) {
        let file = std::fs::File::open(format!("{PACKAGE}/{file}")).unwrap();
        output_of(self.shell(&format!("cat >{place}")).stdin(file));
    }

    /// Runs the commands that the manual gives under `heading`, as they are written there.
    #[track_caller]
    pub fn follow_manual(&self, heading: &str) -> String {
        let manual =
            std::fs::read_to_string(format!("{PACKAGE}/../../docs/host-tools.md")).unwrap();
        let (_, section) = manual.split_once(&format!("# {heading}\n")).unwrap();
        let (_, block) = section.split_once("```sh\n").unwrap();
        self.run(&format!("cd /root\n{}", block.split_once("```").unwrap().0))
    }

    /// With `RECORD=1`, saves what `script` prints as a fixture for the parsers' quick tests.
    pub fn record(&self, name: &str, script: &str) {
        if std::env::var_os("RECORD").is_some() {
            let output = self.shell(&format!("exec 2>&1; {script}")).output().unwrap();
            let directory = format!("{PACKAGE}/tests/recorded/{}", self.kind);
            std::fs::create_dir_all(&directory).unwrap();
            let code = format!("{}\n", output.status.code().unwrap());
            let content = [code.into_bytes(), output.stdout].concat();
            std::fs::write(format!("{directory}/{name}.txt"), content).unwrap();
        }
    }
}
