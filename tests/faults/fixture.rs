//! The server that the fault tests and the soak run: tools that wait, block, panic and use up what
//! the process has.

mod heap;

use std::fs::File;
use std::process::ExitCode;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use mcplet::smol::Timer;
use mcplet::{Call, Confirmed, Principal, Result, Server, resource, tool};

/// Say the text back.
#[tool(read_only)]
async fn echo(text: &str) -> &str {
    text
}

/// Say the text back, from a plain function.
#[tool(read_only)]
fn plain(text: &str) -> &str {
    text
}

/// Report progress, wait, then say the text back.
#[tool(read_only)]
async fn nap<'a>(call: &Call, text: &'a str, ms: u32) -> &'a str {
    call.progress(0.0, None, "");
    Timer::after(Duration::from_millis(ms.into())).await;
    text
}

/// Block a thread, then say the text back.
#[tool(read_only)]
fn block(text: String, ms: u32) -> String {
    std::thread::sleep(Duration::from_millis(ms.into()));
    text
}

static HELD: AtomicU32 = AtomicU32::new(0);

struct Held;

impl Drop for Held {
    fn drop(&mut self) {
        HELD.fetch_sub(1, SeqCst);
    }
}

/// Report progress, then wait until cancelled.
#[tool(read_only)]
async fn hold(call: &Call) -> String {
    HELD.fetch_add(1, SeqCst);
    let _held = Held;
    call.progress(0.0, None, "");
    std::future::pending().await
}

/// Count the calls of `hold` that are running.
#[tool(read_only)]
async fn held() -> String {
    HELD.load(SeqCst).to_string()
}

/// Count the live blocks on the heap, and their bytes.
#[tool(read_only)]
async fn allocated() -> String {
    format!("[{},{}]", heap::BLOCKS.load(SeqCst), heap::BYTES.load(SeqCst))
}

/// Panic without waiting.
#[tool(read_only)]
async fn panic() -> String {
    panic!("on purpose")
}

/// Panic on a blocking thread.
#[tool(read_only)]
fn panic_blocking() -> String {
    panic!("on purpose")
}

/// Give a text of this many bytes.
#[tool(read_only)]
async fn fill(bytes: u32) -> String {
    "x".repeat(bytes as usize)
}

/// Name the caller.
#[tool(read_only)]
async fn whoami(call: &Call) -> String {
    call.principal().map_or("nobody", Principal::name).into()
}

/// Give the environment as a child sees it, and as /proc shows it.
#[tool(read_only)]
fn environment() -> Result<String> {
    let mut seen = std::process::Command::new("env").output()?.stdout;
    seen.extend(std::fs::read("/proc/self/environ").unwrap_or_default());
    Ok(String::from_utf8_lossy(&seen).into())
}

/// Open files until there is no descriptor left, report progress, and keep them for a while.
#[tool(read_only)]
async fn hoard(call: &Call, ms: u32) -> String {
    let files: Vec<File> = (0..1024).map_while(|_| File::open("/dev/null").ok()).collect();
    call.progress(0.0, None, "");
    Timer::after(Duration::from_millis(ms.into())).await;
    files.len().to_string()
}

/// Ask first.
#[tool(destructive)]
async fn confirm(#[ask("Go on?")] _sure: Confirmed) -> String {
    "confirmed".into()
}

/// Ask about the text first.
#[tool(destructive)]
async fn quote(text: &str, #[ask("Keep {text}?")] _sure: Confirmed) -> String {
    "kept".into()
}

/// Block a thread as a task.
#[cfg(feature = "tasks")]
#[tool(task(required))]
fn job(call: &Call, text: &str, ms: u32) -> String {
    let start = std::time::Instant::now();
    while start.elapsed().as_millis() < ms.into() && !call.is_cancelled() {
        std::thread::sleep(Duration::from_millis(20));
    }
    text.len().to_string()
}

/// A note, whose text is its name.
#[resource("note://{name}")]
async fn note(name: String) -> String {
    name
}

/// Takes `user-NAME` for the caller NAME.
fn verify(token: &str) -> Result<Principal> {
    assert_ne!(token, "panic");
    token.strip_prefix("user-").map(Principal::unrestricted).ok_or("no such user".into())
}

static SERVER: Server =
    Server::new("faulty", "1.0.0").resource_updates().resources(&[note::RESOURCE]).tools(&[
        echo::TOOL,
        plain::TOOL,
        nap::TOOL,
        block::TOOL,
        hold::TOOL,
        held::TOOL,
        allocated::TOOL,
        panic::TOOL,
        panic_blocking::TOOL,
        fill::TOOL,
        whoami::TOOL,
        environment::TOOL,
        hoard::TOOL,
        confirm::TOOL,
        quote::TOOL,
        #[cfg(feature = "tasks")]
        job::TOOL,
    ]);

fn main() -> ExitCode {
    SERVER.main_with("  --users               take the tokens user-NAME\n", |setup| {
        if setup.args.contains("--users") {
            setup.verifier(verify);
        }
        Ok(())
    })
}
