//! `--spent-dir`: a confirmation runs once among processes, and across a restart.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::check::{check, error, fits, text};
use crate::peer::{MODERN, Peer, stdio};
use crate::support::TempFile;
use crate::support::process::example;

struct Directory(PathBuf);

impl Directory {
    fn new() -> Directory {
        Directory(TempFile::new("").0.with_extension("spent"))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

fn replica(directory: &Path) -> Peer {
    let mut command = example("demo");
    command.env("MCP_STATE_KEY", "k".repeat(32)).arg("--spent-dir").arg(directory);
    stdio(MODERN).start(&mut command)
}

#[test]
fn a_confirmation_sent_to_two_processes_at_once_and_again_after_a_restart_runs_once() {
    let directory = Directory::new();
    let mut replicas = [replica(&directory.0), replica(&directory.0)];
    let confirmations: Vec<_> =
        (0..21).map(|_| replicas[0].begin("restart_service", json!({"name": "web"}))).collect();
    let (unused, used) = confirmations.split_first().unwrap();
    for confirmation in used {
        replicas.iter_mut().for_each(|replica| replica.send(confirmation));
        let mut replies = replicas.each_mut().map(Peer::receive);
        replies.sort_by_key(|reply| fits(reply, &json!({"error": {}})));
        check(&json!(replies), json!([text("restart of web queued"), error(-32602, "*")]));
    }
    drop(replicas);
    let mut restarted = replica(&directory.0);
    used.iter().for_each(|again| check(&restarted.exchange(again), error(-32602, "*")));
    check(&restarted.exchange(unused), text("restart of web queued"));
}

#[test]
fn without_its_directory_nothing_runs_and_the_confirmation_stays_good() {
    let directory = Directory::new();
    let mut peer = replica(&directory.0);
    let confirmation = peer.begin("restart_service", json!({"name": "web"}));
    std::fs::remove_dir(&directory.0).unwrap();
    check(&peer.exchange(&confirmation), error(-32603, "nothing was done*"));
    std::fs::create_dir(&directory.0).unwrap();
    check(&peer.exchange(&confirmation), text("restart of web queued"));
}
