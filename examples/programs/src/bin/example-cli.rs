//! A command-line program with options and a signal handler of its own, and MCP as a subcommand.
//! `--threads` and `--limit` are also the names of options of `Server::main`, which is not used.

use clap::{Parser, Subcommand};
use mcplet::{Server, tool};

/// Repeats text.
#[derive(Parser)]
struct Options {
    /// How many worker threads to start.
    #[arg(long, global = true, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    threads: u8,
    /// The most characters to repeat.
    #[arg(long, global = true, default_value_t = 10_000)]
    limit: usize,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the text.
    Echo { text: String },
    /// Serve `echo` to an MCP client on stdin and stdout.
    Mcp,
}

/// What the program does, however it is asked.
struct Repeater {
    limit: usize,
}

impl Repeater {
    fn repeat(&self, text: &str) -> String {
        text.chars().take(self.limit).collect()
    }
}

/// Say the text back.
#[tool(read_only)]
fn echo(#[state] repeater: &Repeater, text: &str) -> String {
    repeater.repeat(text)
}

static SERVER: Server = Server::new("example-cli", env!("CARGO_PKG_VERSION")).tools(&[echo::TOOL]);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    let repeater = Repeater { limit: options.limit };
    match options.command {
        Command::Echo { text } => println!("{}", repeater.repeat(&text)),
        Command::Mcp => tokio::runtime::Builder::new_multi_thread()
            .worker_threads(options.threads.into())
            .enable_all()
            .build()?
            .block_on(serve(repeater))?,
    }
    Ok(())
}

async fn serve(repeater: Repeater) -> Result<(), Box<dyn std::error::Error>> {
    #[cfg(unix)]
    let mut interrupts = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())?;
    #[cfg(windows)]
    let mut interrupts = tokio::signal::windows::ctrl_c()?;

    let mut setup = SERVER.setup();
    setup.state(repeater);
    let instance = setup.serve_stdio()?;
    let handle = instance.handle();
    tokio::spawn(async move {
        interrupts.recv().await;
        eprintln!("example-cli: interrupted");
        handle.stop();
    });
    Ok(instance.stopped().await?)
}
