//! The benchmark as a table: what is measured, on which servers, against which targets.

use crate::{
    Result,
    measure::Measure::{self, *},
    results::Target::{self, *},
    server::Entrant,
    texts, token,
    workloads::*,
};

pub struct Row {
    pub id: String,
    /// `headline` or `wide`.
    pub group: &'static str,
    pub title: String,
    pub measure: Measure,
    pub entrants: Vec<Entrant>,
    pub targets: Vec<Target>,
}

fn peer(name: &'static str) -> Entrant {
    Entrant::new(name, name)
}

/// The files in dist/, beside every peer that can do the same.
fn headline() -> Result<Vec<Row>> {
    const HTTP: &[&str] = &["floor", "litemcp", "rmcp", "typescript", "python"];
    const STDIO: &[&str] = &["floor", "mcport", "rmcp", "typescript", "python"];
    const ALL: &[&str] = &[
        "floor",
        "floor-glibc",
        "mcport",
        "mcport-small",
        "rmcp",
        "rmcp-small",
        "typescript",
        "python",
    ];
    const IDLE: &[&str] = &["floor", "rmcp", "rmcp-small", "typescript", "python"];
    let row =
        |id: &str, title: &str, measure, ours, others: &[&'static str], targets: &[Target]| Row {
            id: id.into(),
            group: "headline",
            title: title.into(),
            measure,
            entrants: [Entrant::new("mcplet", ours)]
                .into_iter()
                .chain(others.iter().copied().map(peer))
                .collect(),
            targets: targets.into(),
        };
    const ASYNC: &[Target] = &[BeatsPeers(2.5), NearFloor(1.15)];
    let mut rows = Vec::new();
    #[rustfmt::skip]
    rows.extend([
        row("http", "Plain `fn`, HTTP, 64 connections", Http(64, hi()), "hello-http", HTTP, &[BeatsPeers(2.0)]),
        row("stdio", "Plain `fn`, stdio, 64 in flight", Stdio(64, hi()), "hello", STDIO, &[BeatsPeers(2.0)]),
        row("stdio-1", "Plain `fn`, stdio, one at a time", Stdio(1, hi()), "hello", STDIO, &[NearFloor(1.15)]),
        row("async", "`async fn`, HTTP, 64 connections", Http(64, hi()), "demo", &HTTP[..3], ASYNC),
        row("async-stdio", "`async fn`, stdio, 64 in flight", Stdio(64, hi()), "demo", &STDIO[..3], ASYNC),
    ]);
    type Make = fn(usize) -> String;
    let kinds: [(_, _, Make); 4] = [
        ("logs", "logs", texts::logs),
        ("accented", "accented text", texts::accented),
        ("japanese", "Japanese", texts::japanese),
        ("plain", "plain text", texts::plain),
    ];
    for (id, kind, make) in kinds {
        let (title, measure) =
            (format!("Plain `fn`, 1 MiB of {kind}"), Http(1, echo("echo", &make(1024))));
        let mut large = row(
            &format!("1m-{id}"),
            &title,
            measure,
            "hello-http",
            &["floor", "rmcp"],
            &[BeatsPeers(2.0), NearFloor(1.25)],
        );
        large.entrants[1] = large.entrants[1].clone().args(&["--copy"]);
        rows.push(large);
    }
    for (id, place, args, lead) in
        [("serde", "on Tokio", &[][..], 2.0), ("axum", "in axum", &["--axum"], 1.5)]
    {
        for (count, connections) in [(2, 64), (5000, 1)] {
            let title =
                format!("serde {place}, {} rows each way", crate::results::figure(count.into()));
            let measure = Http(connections, table(count));
            let mut row = row(
                &format!("{id}-{count}"),
                &title,
                measure,
                "mcplet",
                &["rmcp"],
                &[BeatsPeers(lead)],
            );
            row.entrants = row.entrants.into_iter().map(|entrant| entrant.args(args)).collect();
            rows.push(row);
        }
    }
    #[rustfmt::skip]
    rows.extend([
        row("latency", "A small call's 99th percentile, under load", Latency, "wide", &HTTP[1..3], &[BeatsPeers(1.0)]),
        row("start", "Spawn to first `tools/list`, mcplet-ops", Start, "mcplet-ops", &ALL[1..], &[NearFloor(1.3)]),
        row("resident", "Resident after that", Resident, "mcplet-ops", &ALL[1..], &[AtMost(860.0)]),
        row("idle", "Resident with 1,000 idle connections", ResidentIdle(1000), "demo", IDLE, &[AtMost(2500.0)]),
    ]);
    for (program, others) in
        [("hello", &["mcport-small"][..]), ("demo", &["rmcp-small"]), ("mcplet-ops", &[])]
    {
        let limits = include_str!("../size-limits").lines();
        let limit =
            limits.filter_map(|line| line.split_once(' ')).find(|(name, _)| *name == program);
        let limit = AtMost(limit.ok_or("a size limit is missing")?.1.parse()?);
        rows.push(row(
            &format!("size-{program}"),
            &format!("Size of {program}"),
            FileSize,
            program,
            others,
            &[limit],
        ));
    }
    Ok(rows)
}

/// benches/server beside its twin on rmcp, both started with `args`.
fn twins(id: &str, title: &str, measure: Measure, args: &[&str]) -> Row {
    Row {
        id: id.into(),
        group: "wide",
        title: title.into(),
        measure,
        entrants: vec![Entrant::new("mcplet", "wide").args(args), peer("rmcp").args(args)],
        targets: vec![BeatsPeers(2.0)],
    }
}

impl Row {
    /// Raises a limit that the row would meet at its default.
    fn limit(mut self, setting: &str) -> Self {
        self.entrants[0] = self.entrants[0].clone().args(&["--limit", setting]);
        self
    }

    fn threads(mut self, count: usize) -> Self {
        self.entrants.iter_mut().for_each(|entrant| entrant.threads = count);
        self
    }
}

/// Workloads with no size to them.
fn fixed() -> Vec<Row> {
    // Each answered question is remembered for ten minutes, and no user answers this fast.
    const SPENT_STATES: &str = "spent-states=100000000";
    let row = |id, title, measure| twins(id, title, measure, &[]);
    let handshake = || hi().with(|request| request.handshake_era = true);
    #[rustfmt::skip]
    let rows = vec![
        row("handshake", "Handshake-era call", Http(64, handshake())),
        row("handshake-stdio", "Handshake-era call, stdio", Stdio(64, handshake())),
        row("reordered", "Reordered keys", Http(64, hi().with(|request| request.reordered = true))),
        row("chunked", "Chunked body", Http(64, hi().with(|request| request.chunk = Some(128)))),
        row("reconnect", "A connection per call", Reconnect),
        row("blocking", "A tool that blocks for 1 ms", Http(8, sleep(1))),
        row("blocking-stdio", "A tool that blocks for 1 ms, stdio", Stdio(8, sleep(1))),
        row("question", "Two-round question", Http(64, question())).limit(SPENT_STATES),
        row("question-stdio", "Two-round question, stdio", Stdio(32, question())).limit(SPENT_STATES),
        row("tool-error", "Tool error", Http(64, tool_error())),
        row("protocol-error", "Protocol error", Http(64, protocol_error())),
        row("resource", "Resource read", Http(64, resource())),
        row("prompt", "Prompt", Http(64, prompt())),
        row("task", "Task poll", TaskPoll),
        twins("threads", "Two threads", Http(64, hi()), &["--threads", "2"]).threads(2),
    ];
    rows
}

/// Workloads that come at one size and at ten times that.
fn scaled() -> Vec<Row> {
    let mut table = Vec::new();
    let mut add =
        |id: &str, title: &str, sizes: &[usize], make: &dyn Fn(&str, &str, usize) -> Row| {
            for &size in sizes {
                let title = title.replace('#', &crate::results::figure(size as f64));
                table.push(make(&format!("{id}-{size}"), &title, size));
            }
        };
    let with_tools = |id: &str, title: &str, measure, count: usize| {
        twins(id, title, measure, &["--extra-tools", &count.to_string()])
    };
    add("list", "`tools/list`, # tools", &[1000, 10_000], &|id, title, count| {
        with_tools(id, title, Http(2, list(count)), count)
    });
    add("dispatch", "Call among # tools", &[1000, 10_000], &|id, title, count| {
        with_tools(id, title, Http(64, echo(&format!("tool_{:05}", count * 2 / 3), "hi")), count)
    });
    add("rows", "Structured result, # rows", &[10, 100, 10_000, 100_000], &|id, title, count| {
        twins(id, title, Http(if count > 100 { 1 } else { 64 }, rows(count as u32)), &[])
    });
    add("progress", "Progress stream, # steps", &[10, 100], &|id, title, count| {
        twins(id, title, Http(16, progress(count)), &[])
    });
    add("listeners", "A change told to # listeners", &[1000, 10_000], &|id, title, count| {
        twins(id, title, Listeners(count), &[]).limit("connections=18000").limit("listeners=18000")
    });
    add("escapes", "Text with escapes, # KiB", &[1000, 10_000], &|id, title, kib| {
        twins(id, title, Http(1, echo("echo", &text(CODE, kib))), &[])
            .limit("message-bytes=16777216")
    });
    add("logs", "Logs, # KiB", &[10, 100], &|id, title, kib| {
        twins(id, title, Http(2, echo("echo", &texts::logs(kib))), &[])
    });
    add("chunked", "Chunked body, # KiB", &[100, 1000], &|id, title, kib| {
        twins(
            id,
            title,
            Http(2, echo("echo", &text(CODE, kib)).with(|request| request.chunk = Some(4096))),
            &[],
        )
    });
    table
}

/// mcplet against itself.
fn alone() -> Result<Vec<Row>> {
    let ours = || Entrant::new("mcplet", "wide");
    let token = |id, title, entrant| Row {
        entrants: vec![entrant, Entrant::new("anonymous", "wide")],
        targets: vec![NearFloor(1.1)],
        ..twins(id, title, Http(64, hi()), &[])
    };
    let only = |id, title, measure, args: &[&str]| Row {
        entrants: vec![ours().args(args)],
        targets: Vec::new(),
        ..twins(id, title, measure, &[])
    };
    Ok(vec![
        token("hook", "Call through a hook", ours().args(&["--hook"])),
        token("bearer", "Call with a bearer token", token::with_bearer(ours())),
        token("jwt", "Call with a JWT already seen", token::with_jwt(ours())?),
        only("skills", "`skills/list`", Http(64, skills()), &[]),
        only(
            "listed-10",
            "10 resources, listed on request",
            Http(64, listed(10)),
            &["--notes", "10"],
        ),
        only(
            "listed-900",
            "900 resources, listed on request",
            Http(2, listed(900)),
            &["--notes", "900"],
        ),
        only("library", "Call through `mcplet::testing`", InProcess, &[]),
    ])
}

pub fn all() -> Result<Vec<Row>> {
    Ok([headline()?, fixed(), scaled(), alone()?].into_iter().flatten().collect())
}
