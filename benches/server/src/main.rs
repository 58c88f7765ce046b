//! Every tool, prompt and resource that the wide workloads use. benches/peers/rmcp is its twin.

use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use mcplet::{
    Call, Confirmed, Event, Extension, Hook, Page, Result, Schema, Server, Tool, prompt, resource,
    skill, skills, tool,
};

const OPTIONS: &str = "  --extra-tools N     list `echo` under N more names
  --hook              count the requests with a hook
  --notes N           list N notes
  --in-process MILLIS call `echo` through mcplet::testing, and print the microseconds per call
";

static SERVER: OnceLock<Server> = OnceLock::new();

#[derive(Schema)]
struct Row {
    id: u32,
    name: String,
    load: f64,
    up: bool,
}

#[derive(Schema)]
struct Table {
    rows: Vec<Row>,
}

/// Send the text back.
#[tool]
async fn echo(text: &str) -> &str {
    text
}

/// Send the text back from a plain function.
#[tool]
fn plain(text: String) -> String {
    text
}

/// Block for a while.
#[tool]
fn sleep(ms: u32) -> &'static str {
    std::thread::sleep(Duration::from_millis(ms.into()));
    "done"
}

/// Fail with the text.
#[tool]
async fn fail(text: &str) -> Result<String> {
    Err(text.into())
}

/// Return a table.
#[tool]
async fn rows(count: u32) -> Table {
    let row = |id| Row {
        id,
        name: format!("host-{id}"),
        load: f64::from(id % 400) / 100.0,
        up: id % 7 != 0,
    };
    Table { rows: (0..count).map(row).collect() }
}

/// Report progress.
#[tool]
async fn steps(call: &Call, count: u32) -> &'static str {
    for step in 1..=count {
        call.progress(step.into(), Some(count.into()), "working");
    }
    "done"
}

/// Restart a service once the user agrees.
#[tool]
async fn restart_service(name: &str, #[ask("Restart {name}?")] _confirm: Confirmed) -> String {
    format!("restart of {name} queued")
}

/// Send the text back as a task.
#[tool(task)]
async fn job(text: String) -> String {
    text
}

/// Tell every listener that the tools have changed.
#[tool]
async fn touch() -> Result<&'static str> {
    static ON: AtomicBool = AtomicBool::new(true);
    SERVER.get().ok_or("no server")?.switch(&fail::TOOL, !ON.fetch_not(Ordering::Relaxed));
    Ok("done")
}

/// Ask for a review.
#[prompt]
async fn review(path: &str) -> String {
    format!("Review {path}.")
}

/// A note.
#[resource("notes://{id}", mime_type = "text/plain", list = notes)]
async fn note(id: u32) -> String {
    format!("note {id}")
}

struct NoteCount(u32);

fn notes(call: &Call, page: &mut Page) -> Result<()> {
    (0..call.state::<NoteCount>()?.0).try_for_each(|id| page.add(&[&id.to_string()]).map(drop))
}

struct Counter(AtomicUsize);

impl Hook for Counter {
    fn after(&self, _: &Event<'_>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

const SKILLS: &[Extension] = &[skills![skill!("../../examples/conformance/skills/release-notes")]];

fn server(extra_tools: usize) -> Server {
    let mut tools: Vec<Tool> = vec![
        echo::TOOL,
        plain::TOOL,
        sleep::TOOL,
        fail::TOOL,
        rows::TOOL,
        steps::TOOL,
        restart_service::TOOL,
        job::TOOL,
        touch::TOOL,
    ];
    tools.extend((0..extra_tools).map(|index| echo::TOOL.name(format!("tool_{index:05}").leak())));
    Server::new("mcplet-bench-server", env!("CARGO_PKG_VERSION"))
        .tools(tools.leak())
        .prompts(&[review::PROMPT])
        .resources(&[note::RESOURCE])
        .extensions(SKILLS)
        .list_changes()
}

/// The time includes the client's work: writing the request and reading the reply.
fn microseconds_in_process(server: &'static Server, time: Duration) -> f64 {
    let mut client = mcplet::testing::Client::new(server);
    let (started, mut calls) = (Instant::now(), 0);
    while started.elapsed() < time {
        for _ in 0..100 {
            assert_eq!(client.call("echo", r#"{"text":"hi"}"#).text(), "hi");
            calls += 1;
        }
    }
    started.elapsed().as_secs_f64() * 1e6 / f64::from(calls)
}

/// These options are read ahead of the runtime's, because they decide which server it runs.
fn option<T: std::str::FromStr>(name: &str) -> Option<T> {
    std::env::args().skip_while(|word| word != name).nth(1)?.parse().ok()
}

fn main() -> ExitCode {
    let server = SERVER.get_or_init(|| server(option("--extra-tools").unwrap_or(0)));
    if let Some(millis) = option("--in-process") {
        println!("{}", microseconds_in_process(server, Duration::from_millis(millis)));
        return ExitCode::SUCCESS;
    }
    server.main_with(OPTIONS, |setup| {
        setup.args.opt_value_from_str::<_, usize>("--extra-tools")?;
        let notes = setup.args.opt_value_from_str("--notes")?.unwrap_or(0);
        setup.state(NoteCount(notes));
        if setup.args.contains("--hook") {
            setup.hook(Counter(AtomicUsize::new(0)));
        }
        Ok(())
    })
}
