//! Finding the variables that a server needs, that the shell has, and that a client does not pass.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use mcplet::wire::Revision;

use crate::client::{Client, Failure, ListEnd, PROBE_PATIENCE, Request};
use crate::findings::Findings;
use crate::link::{Environment, Launch, SDK_VARIABLES, Target, shell_environment};
use crate::text::{plural, printable};

/// The search gives up on a server that needs more than this many.
const MAX_NEEDED: usize = 8;

type Variable = (OsString, OsString);

/// For a server that works in this shell: what it lacks when an SDK's client starts it.
pub fn lacking_under_an_sdk(launch: &Launch, tools: usize, timeout: Duration) -> Option<String> {
    let mut bare = launch.clone();
    bare.env.retain(|name, _| SDK_VARIABLES.iter().any(|passed| name == passed));
    let symptom = match count_tools(&bare, &[], timeout) {
        Ok(count) if count >= tools => return None,
        Ok(count) => format!("it has {}, not {tools}", plural(count, "tool")),
        Err(failure) => failure.to_string(),
    };
    Some(format!("without {}: {symptom}", search(&bare, &symptom, tools, timeout)?))
}

/// The fewest of the shell's variables, by name, with which `launch` has at least `tools` tools.
/// `symptom` is how it fails without them.
pub fn search(launch: &Launch, symptom: &str, tools: usize, timeout: Duration) -> Option<String> {
    let mut candidates: Vec<Variable> = withheld(&launch.env);
    let start = Instant::now();
    if candidates.is_empty() || count_tools(launch, &candidates, timeout).ok()? < tools {
        return None;
    }
    // A server that lacks something may hang, and now it is known how long a start takes.
    let patience = timeout.min(PROBE_PATIENCE + 4 * start.elapsed());
    let works = |needed: &[Variable], more: &[Variable]| {
        count_tools(launch, &[needed, more].concat(), patience).is_ok_and(|count| count >= tools)
    };

    let mut named = candidates.clone();
    named.retain(|(name, _)| symptom.contains(&*name.to_string_lossy()));
    if !named.is_empty() && works(&[], &named) {
        candidates = named;
    }
    // Each round bisects for the shortest run of candidates that works. Its last one is needed.
    let mut needed = Vec::new();
    while !works(&needed, &[]) {
        if needed.len() == MAX_NEEDED {
            return None;
        }
        let lengths: Vec<usize> = (1..candidates.len()).collect();
        let failing = lengths.partition_point(|&length| !works(&needed, &candidates[..length]));
        candidates.truncate(failing + 1);
        needed.insert(0, candidates.pop()?);
    }
    let names = needed.iter().map(|(name, _)| printable(&name.to_string_lossy(), &[]));
    Some(names.collect::<Vec<_>>().join(" and ")).filter(|names| !names.is_empty())
}

fn withheld(passed: &Environment) -> Vec<Variable> {
    shell_environment().into_iter().filter(|(name, _)| !passed.contains_key(name)).collect()
}

/// Starts the server with `extra` variables, and lists its tools.
fn count_tools(launch: &Launch, extra: &[Variable], timeout: Duration) -> Result<usize, Failure> {
    let (mut launch, unused) = (launch.clone(), Findings::default());
    launch.env.extend(extra.iter().cloned());
    let mut client = Client::open(&Target::Command(launch), timeout, &unused)?;
    match client.initialize(&Request::initialize(Revision::LATEST_HANDSHAKE.name)).outcome {
        Ok(_) => drop(client.initialized()),
        Err(Failure::Error(_)) => drop(client.probe(timeout)?),
        Err(failure) => return Err(failure),
    }
    let listing = client.list_tools();
    match listing.end {
        ListEnd::Failed(failure @ Failure::Lost(_)) => Err(failure),
        _ => Ok(listing.entries().count()),
    }
}
