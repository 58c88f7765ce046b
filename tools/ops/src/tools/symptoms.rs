//! The warnings of `host_status` that take more than one of the kernel's figures. Each check adds
//! what it found, and fails with what it could not look at.

use super::connections::MANY_UNCLOSED;
use super::inspect_process::{OPEN_FILES, near_descriptor_limit};
use super::{network_status, percent, unseen_processes};
use crate::config::{Config, how_to_set};
use crate::firewall::Ruleset;
use crate::host::{files, processes::Proc, sockets};
use crate::{deadline, text};
use std::io;
use std::ops::ControlFlow;
use std::time::Duration;

/// The first tool to be called must answer soon, even if a program that it asks does not.
const PROGRAM_WAIT: Duration = Duration::from_secs(2);
const MAX_NAMED: usize = 5;
/// A busy server has a few connections waiting at any moment.
const LONG_QUEUE: u32 = 5;
/// How many TCP sockets of each family are looked at. The kernel prints a million in seconds.
const MAX_SOCKETS: usize = 20_000;

pub fn of_processes(warnings: &mut Vec<String>) -> io::Result<()> {
    let proc = Proc::open()?;
    let (mut found, mut unseen) = (Vec::new(), 0);
    for process in proc.pids().filter_map(|pid| proc.process(pid)).filter(|it| !it.of_kernel) {
        let (pid, name) = (process.pid, &process.name);
        if process.state == "stopped" {
            found.push(format!("{name} (pid {pid}) is stopped by a signal or a debugger"));
        }
        match proc.descriptor_count(pid) {
            // No program can run with a limit that so few would reach.
            Ok(..8) => {}
            Ok(open) => {
                let near = proc
                    .limit(pid, OPEN_FILES)
                    .and_then(|limit| near_descriptor_limit(open, limit));
                found.extend(near.map(|has| format!("{name} (pid {pid}) {has}")));
            }
            Err(error) => unseen += u64::from(proc.conceals(pid, error)),
        }
    }
    warnings.extend(found.iter().take(MAX_NAMED).map(|it| format!("{it}; see inspect_process")));
    if found.len() > MAX_NAMED {
        warnings.push(format!(
            "{} more warnings about processes were left out",
            found.len() - MAX_NAMED
        ));
    }
    unseen_processes(unseen).map_or(Ok(()), |note| Err(io::Error::other(note)))
}

pub fn of_sockets(warnings: &mut Vec<String>) -> io::Result<()> {
    let (mut queues, mut unclosed, mut seen, mut is_cut) = (Vec::new(), 0, 0, false);
    sockets::each(sockets::OWN, "tcp", &mut |socket| {
        if socket.is_listening() && socket.unread >= LONG_QUEUE && queues.len() < MAX_NAMED {
            let (waiting, port) = (socket.unread, socket.local.port());
            queues.push(format!(
                "{waiting} connections wait to be accepted on port {port}; see listening_ports"
            ));
        }
        unclosed += u64::from(socket.state == "CLOSE_WAIT");
        seen += 1;
        if seen % MAX_SOCKETS != 0 {
            return ControlFlow::Continue(());
        }
        is_cut = true;
        ControlFlow::Break(())
    })?;
    warnings.extend(queues);
    if unclosed >= MANY_UNCLOSED {
        warnings.push(format!("{unclosed} connections are in CLOSE_WAIT; see connections"));
    }
    let tracked =
        |name| text::number(&files::text(format!("/proc/sys/net/netfilter/nf_conntrack_{name}")));
    if let (Some(count), Some(most @ 1..)) = (tracked("count"), tracked("max"))
        && percent(count, most) >= 90
    {
        warnings.push(format!(
            "the firewall tracks {count} of at most {most} connections, and then drops new ones"
        ));
    }
    if is_cut {
        Err(io::Error::other(format!("only the first {MAX_SOCKETS} were read; see connections")))
    } else {
        Ok(())
    }
}

pub fn of_network(warnings: &mut Vec<String>) -> io::Result<()> {
    let found = network_status::report()?.warnings;
    warnings.extend(found.iter().map(|it| format!("{it}; see network_status")));
    Ok(())
}

pub fn of_firewall(warnings: &mut Vec<String>, config: &Config) -> io::Result<()> {
    if !config.firewall {
        return Err(io::Error::other(format!("to allow it, {}", how_to_set("--allow-firewall"))));
    }
    let ruleset =
        deadline::within("firewall", PROGRAM_WAIT, || Ruleset::read().map_err(io::Error::other))?;
    let found = ruleset.blocked_listeners(None)?;
    warnings.extend(found.iter().map(|it| format!("{it}; see firewall_status")));
    ruleset.gaps.into_iter().next().map_or(Ok(()), |gap| Err(io::Error::other(gap)))
}
