//! An axum application with a page and a signal handler of its own, and MCP at `/mcp`. A hook
//! reports each request to `tracing`.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::routing::get;
use axum::serve::ListenerExt;
use clap::Parser;
use mcplet::{Call, Confirmed, Event, Hook, Refusal, Server, tool};
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep_until};

/// Say the text back.
#[tool(read_only)]
async fn echo(text: &str) -> &str {
    text
}

/// Wait for a number of milliseconds, reporting progress.
#[tool(read_only)]
async fn wait(call: &Call, #[arg(max = 3_600_000)] ms: u32) -> String {
    let (start, whole) = (Instant::now(), Duration::from_millis(ms.into()));
    for tenth in 1..=10 {
        sleep_until(start + whole * tenth / 10).await;
        call.progress(f64::from(ms * tenth) / 10.0, Some(ms.into()), "");
    }
    format!("waited {ms} ms")
}

/// Ask the user to confirm the restart of a service. This example restarts nothing.
#[tool(destructive)]
async fn restart_service(
    name: &str,
    #[ask("Restart {name}?")] confirm: Result<Confirmed, Refusal>,
) -> String {
    format!("restart of {name} {}", if confirm.is_ok() { "queued" } else { "cancelled" })
}

static SERVER: Server = Server::new("example-axum", env!("CARGO_PKG_VERSION")).tools(&[
    echo::TOOL,
    wait::TOOL,
    restart_service::TOOL,
]);

struct Trace;

impl Hook for Trace {
    fn after(&self, event: &Event<'_>) {
        tracing::info!(
            method = ?event.method(),
            entry = event.entry(),
            caller = event.caller(),
            outcome = %event.outcome(),
            elapsed = ?event.elapsed(),
        );
    }
}

/// A web application with MCP at /mcp. Beyond loopback it needs a token in MCP_AUTH_TOKEN.
#[derive(Parser)]
struct Options {
    /// Where to listen.
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000")]
    http: SocketAddr,
    /// Write a line to stderr for each MCP request.
    #[arg(long)]
    log: bool,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();

    let mut setup = SERVER.setup();
    if let Some(token) = std::env::var_os("MCP_AUTH_TOKEN") {
        setup.token(token.to_str().ok_or("MCP_AUTH_TOKEN is not UTF-8")?.trim());
    }
    if options.http.ip().is_loopback() {
        setup.local_only();
    }
    if options.log {
        setup.hook(Trace);
    }
    let (mcp, instance) = setup.into_service()?;
    let mcp = mcp.peer_address(|request| request.get::<ConnectInfo<_>>().map(|info| info.0));

    let app = Router::new()
        .route("/", get(|| async { "This is the application's own page. MCP is at /mcp.\n" }))
        .route_service("/mcp", mcp);

    let (signal, handle) = (stop_signal()?, instance.handle());
    // Without this, an event can wait 40 ms for the one before it to be acknowledged.
    let listener = TcpListener::bind(options.http).await?.tap_io(|tcp| _ = tcp.set_nodelay(true));
    tracing::info!("listening on http://{}", axum::serve::Listener::local_addr(&listener)?);
    let serve = axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>())
        .with_graceful_shutdown(async move {
            signal.await;
            tracing::info!("the application is stopping");
            handle.stop();
        });
    tokio::try_join!(serve, instance.stopped())?;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move { _ = terminate.recv().await })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
