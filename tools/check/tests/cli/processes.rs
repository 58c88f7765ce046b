//! No child is left behind. Each server here starts a grandchild that ignores SIGTERM and holds a
//! FIFO open, so the end of the FIFO proves that it has gone.

use std::fs::File;
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::{CHECK, mock_program, scratch};

/// Starts the checker on a server that does `then`. Returns once the grandchild is running.
fn start(name: &str, options: &[&str], then: &str) -> (Child, File) {
    let fifo = scratch(name);
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let script = format!(r#"trap '' TERM; exec 3>"$1"; sleep 300 >/dev/null 2>&1 & {then}"#);
    let mut command = Command::new(CHECK);
    command.args(options).args(["--", "sh", "-c", &script, &mock_program()]).arg(&fifo);
    let checker = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    (checker, File::open(fifo).unwrap())
}

fn assert_gone(mut fifo: File) {
    let (sender, closed) = mpsc::channel();
    thread::spawn(move || sender.send(fifo.read(&mut [0]).unwrap()));
    assert_eq!(closed.recv_timeout(Duration::from_secs(60)), Ok(0), "a process lives on");
}

#[test]
fn a_server_that_exits_takes_its_children_along() {
    let (mut checker, fifo) = start("exits", &["call", "echo"], r#"exec "$0" {}"#);
    assert_eq!(checker.wait().unwrap().code(), Some(0));
    assert_gone(fifo);
}

#[test]
fn a_server_that_ignores_everything_is_killed() {
    let (mut checker, fifo) = start("deaf", &["--timeout", "1"], "wait");
    assert_eq!(checker.wait().unwrap().code(), Some(2));
    assert_gone(fifo);
}

#[test]
fn a_signal_to_the_checker_ends_the_server() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let (mut checker, fifo) = start("signalled", &["--timeout", "300"], "wait");
        kill_process(Pid::from_child(&checker), signal).unwrap();
        assert!(!checker.wait().unwrap().success());
        assert_gone(fifo);
    }
}
