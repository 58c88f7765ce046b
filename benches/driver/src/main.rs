//! The benchmark's driver: picks rows, takes their rounds in turn, prints and saves the results.
//! benches/run builds the servers and starts this from the repository's root.

mod chart;
mod connection;
mod docs;
mod exchange;
mod latency;
mod load;
mod measure;
mod request;
mod results;
mod rows;
mod server;
mod texts;
mod token;
mod workloads;

use std::{collections::BTreeSet, fs, process::ExitCode, time::Duration};

use results::{Outcome, Run, figure, median, times};
use rows::Row;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The longest wait for anything.
const PATIENCE: Duration = Duration::from_secs(30);
/// The last run of every row on every server that had no fault.
const RESULTS: &str = "target/bench/results.json";
/// The last run of any other kind.
const PARTIAL_RESULTS: &str = "target/bench/partial-results.json";
const USAGE: &str = "\
usage: benches/run [OPTION...] [ROW...]

  ROW            a row, a group (headline, wide), or the start of rows' names and `*`
  --servers A,B  only these: mcplet, floor, floor-glibc, anonymous, rmcp, rmcp-small,
                 mcport, mcport-small, litemcp, typescript, python
  --rounds N     rounds for each server (7)
  --millis N     length of a round (200)
  --list         name the rows
  --builds       name what the rows need built
  --docs         put the last full run into docs/performance.md and its chart

KEEP_SYMBOLS=1 leaves mcplet's builds unstripped, for a profiler.";

/// Measures one row. A server that fails is reported and left out.
fn measure(row: &Row, rounds: usize, time: Duration) -> Outcome {
    let report = |name: &str, error| eprintln!("{}: {name} FAILED: {error}", row.id);
    let mut running = Vec::new();
    for entrant in &row.entrants {
        // A compiler that works at run time needs longer to warm up.
        let warm_up =
            if entrant.build == "typescript" { time.max(Duration::from_secs(2)) } else { time / 2 };
        match row.measure.start(entrant).and_then(|mut sampler| sampler(warm_up).map(|_| sampler)) {
            Ok(sampler) => running.push((entrant.name, sampler, Vec::new())),
            Err(error) => report(entrant.name, error),
        }
    }
    for _ in 0..rounds {
        running.retain_mut(|(name, sampler, samples)| {
            sampler(time)
                .map(|sample| samples.push(sample))
                .map_err(|error| report(name, error))
                .is_ok()
        });
    }
    Outcome {
        id: row.id.clone(),
        group: row.group.into(),
        title: row.title.clone(),
        unit: row.measure.unit().into(),
        targets: row.targets.clone(),
        samples: running.into_iter().map(|(name, _, samples)| (name.into(), samples)).collect(),
    }
}

fn print(outcome: &Outcome) {
    let column = |(name, samples): &(String, Vec<f64>)| {
        // The median distance from the median shows how quiet the machine was.
        let middle = median(samples);
        let distances: Vec<f64> =
            samples.iter().map(|sample| (sample / middle - 1.0).abs()).collect();
        format!("{name} {} ±{:.0}%", figure(middle), 100.0 * median(&distances))
    };
    println!(
        "{:<17}{:>7}{:>11}  {:<40} {}: {}",
        outcome.id,
        times(outcome.lead()),
        times(outcome.over_floor()),
        outcome.verdict(),
        outcome.unit,
        outcome.samples.iter().map(column).collect::<Vec<_>>().join(", "),
    );
}

fn machine() -> Result<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
    let model =
        cpuinfo.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let version = kernel.trim().split('-').next().unwrap_or_default();
    Ok(format!(
        "{}, {} cores, Linux {version}",
        model.unwrap_or(std::env::consts::ARCH),
        server::core_count()
    ))
}

/// The rows that `patterns` name, with only the chosen servers in them.
fn select(patterns: &[String], servers: Option<&str>) -> Result<Vec<Row>> {
    let mut rows = rows::all()?;
    let names = |pattern: &String, row: &Row| match pattern.strip_suffix('*') {
        Some(start) => row.id.starts_with(start),
        None => *pattern == row.id || pattern == row.group,
    };
    if let Some(unknown) =
        patterns.iter().find(|pattern| !rows.iter().any(|row| names(pattern, row)))
    {
        return Err(format!("no row or option is called {unknown}: try --list or --help").into());
    }
    if let Some(servers) = servers {
        let known: BTreeSet<_> =
            rows.iter().flat_map(|row| &row.entrants).map(|entrant| entrant.name).collect();
        if let Some(unknown) = servers.split(',').find(|name| !known.contains(name)) {
            return Err(format!("no server is called {unknown}: try --help").into());
        }
        for row in &mut rows {
            row.entrants.retain(|entrant| servers.split(',').any(|name| name == entrant.name));
        }
    }
    rows.retain(|row| {
        !row.entrants.is_empty()
            && (patterns.is_empty() || patterns.iter().any(|pattern| names(pattern, row)))
    });
    if rows.is_empty() {
        return Err("those servers run in none of those rows".into());
    }
    Ok(rows)
}

fn benchmark(rows: &[Row], rounds: usize, millis: u64, everything: bool) -> Result<()> {
    if server::core_count() < 2 {
        return Err("two cores are needed: one for the server and one for the load".into());
    }
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    let mut run = Run { machine: machine()?, rounds, millis, rows: Vec::new() };
    println!("{}. Less is better; lead is the best peer over mcplet.", run.machine);
    println!("{:<17}{:>7}{:>11}  {:<40} medians", "row", "lead", "over floor", "targets");
    let mut failed = 0;
    for row in rows {
        let outcome = measure(row, rounds, Duration::from_millis(millis));
        print(&outcome);
        failed += row.entrants.len() - outcome.samples.len();
        run.rows.push(outcome);
    }
    let missed = run.rows.iter().filter(|row| row.is_met() == Some(false));
    let missed: Vec<_> = missed.map(|row| row.id.as_str()).collect();
    println!(
        "Targets missed: {}",
        if missed.is_empty() { "none".into() } else { missed.join(" ") }
    );
    let file = if everything && failed == 0 { RESULTS } else { PARTIAL_RESULTS };
    fs::write(file, serde_json::to_string_pretty(&run)?)?;
    if failed > 0 {
        return Err(format!("{failed} of the measurements failed").into());
    }
    Ok(())
}

fn run() -> Result<()> {
    let mut args = pico_args::Arguments::from_env();
    let [help, list, builds, docs] =
        ["--help", "--list", "--builds", "--docs"].map(|flag| args.contains(flag));
    let servers: Option<String> = args.opt_value_from_str("--servers")?;
    let rounds = args.opt_value_from_str("--rounds")?.unwrap_or(7);
    let millis = args.opt_value_from_str("--millis")?.unwrap_or(200);
    if !(1..=100).contains(&rounds) || !(1..=10_000).contains(&millis) {
        return Err("--rounds goes from 1 to 100, and --millis from 1 to 10000".into());
    }
    let patterns: Vec<String> =
        args.finish().iter().map(|word| word.to_string_lossy().into()).collect();
    let rows = select(&patterns, servers.as_deref())?;
    if help {
        println!("{USAGE}");
    } else if list {
        rows.iter().for_each(|row| println!("{:<18}{:<10}{}", row.id, row.group, row.title));
    } else if builds {
        let builds: BTreeSet<_> =
            rows.iter().flat_map(|row| &row.entrants).map(|entrant| entrant.build).collect();
        builds.iter().for_each(|build| println!("{build}"));
    } else if docs {
        let saved = fs::read(RESULTS)
            .map_err(|error| format!("{RESULTS}, which a full run writes: {error}"))?;
        docs::write(&serde_json::from_slice(&saved)?)?;
    } else {
        benchmark(&rows, rounds, millis, patterns.is_empty() && servers.is_none())?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bench: {error}");
            ExitCode::FAILURE
        }
    }
}
