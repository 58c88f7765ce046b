//! Three kinds of tool: one that ends at once, one that takes time, and one that asks first.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use mcplet::smol::Timer;
use mcplet::{Call, Confirmed, Output, Refusal, Server, tool};

/// Say the text back.
#[tool(read_only)]
async fn echo(
    /// What to say.
    text: &str,
) -> &str {
    text
}

/// Wait for a while, reporting progress.
#[tool(read_only)]
async fn wait(
    call: &Call,
    /// How long, in milliseconds.
    #[arg(max = 3_600_000)]
    ms: u32,
) -> String {
    let (start, step) = (Instant::now(), (ms / 10).clamp(10, 1000));
    let mut done = 0;
    while done < ms {
        done = ms.min(done + step);
        Timer::at(start + Duration::from_millis(done.into())).await;
        call.progress(done.into(), Some(ms.into()), "");
    }
    format!("waited {ms} ms")
}

/// Ask the user to confirm the restart of a service. This demonstration restarts nothing.
#[tool(destructive)]
async fn restart_service(
    /// The name of the service.
    name: &str,
    #[ask("Restart {name}?")] confirm: Result<Confirmed, Refusal>,
) -> Output {
    let cancelled = || Output::text(format!("restart of {name} cancelled"));
    match confirm {
        Ok(_) => Output::text(format!("restart of {name} queued")),
        Err(Refusal::NotConfirmed) => cancelled(),
        Err(unseen) => cancelled().with(unseen.to_string().into()),
    }
}

static SERVER: Server = Server::new("demo", env!("CARGO_PKG_VERSION"))
    .instructions("A demonstration server. Nothing that it does has any effect.")
    .tools(&[echo::TOOL, wait::TOOL, restart_service::TOOL]);

fn main() -> ExitCode {
    SERVER.main()
}
