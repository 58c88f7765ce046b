//! A server as authors ordinarily write them: with buffered state, code after `main`, a thread or
//! Tokio before it, and errors that have causes. `ORDINARY_HOST` chooses what comes before `main`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use mcplet::{Call, Result, Server, Tool, tool};

struct Journal(Mutex<BufWriter<File>>);

/// Add a line to the journal.
#[tool]
fn note(#[state] journal: &Journal, text: &str) -> Result<()> {
    Ok(writeln!(journal.0.lock()?, "{text}")?)
}

/// Say the text back, after `ms` if that is given.
#[tool]
fn echo(call: &Call, text: String, ms: Option<u64>) -> String {
    call.progress(1.0, None, "");
    std::thread::sleep(Duration::from_millis(ms.unwrap_or(0)));
    text
}

/// Wait on smol's timer.
#[tool]
async fn nap() -> &'static str {
    mcplet::smol::Timer::after(Duration::from_millis(1)).await;
    "awake"
}

/// Wait on Tokio's timer.
#[tool]
async fn tokio_nap() -> &'static str {
    tokio::time::sleep(Duration::from_millis(1)).await;
    "awake"
}

/// Give the value of a variable.
#[tool]
fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

/// Switch a tool that this server lacks.
#[tool]
fn switch_stranger() {
    SERVER.switch(&echo::TOOL.name("stranger"), false);
}

static SERVER: Server = Server::new("ordinary", "1.0.0").tools(&[
    note::TOOL,
    echo::TOOL,
    nap::TOOL,
    tokio_nap::TOOL,
    variable::TOOL,
    switch_stranger::TOOL,
]);

fn serve(server: &'static Server) -> ExitCode {
    server.main_with("", |setup| {
        if let Some(path) = setup.args.opt_value_from_str::<_, String>("--journal")? {
            setup.state(Journal(Mutex::new(BufWriter::new(File::create(path)?))));
        }
        Ok(())
    })
}

fn main() -> ExitCode {
    match std::env::var("ORDINARY_HOST").as_deref() {
        Ok("tokio") => {
            let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().unwrap();
            runtime.block_on(async { serve(&SERVER) })
        }
        Ok("thread") => {
            std::thread::spawn(std::thread::park);
            serve(&SERVER)
        }
        Ok("bad-name") => {
            let tool = Tool::new(String::from("get issue").leak(), r#"{"type":"object"}"#, |_| {
                Ok(Default::default())
            });
            serve(Box::leak(Box::new(Server::new("ordinary", "1.0.0").tools(vec![tool].leak()))))
        }
        Ok("lingering") => {
            let code = serve(&SERVER);
            eprintln!("after main");
            std::thread::sleep(Duration::from_millis(1500));
            eprintln!("the end");
            code
        }
        _ => serve(&SERVER),
    }
}
