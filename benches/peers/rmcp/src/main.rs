//! rmcp, tuned as its best user would: mimalloc, a single-threaded tokio, the service straight on
//! hyper, JSON replies, no sessions, `TCP_NODELAY`, pipes for stdio, and a router built once.
//!
//! Usage: `peer-rmcp [--axum] [--http ADDR] [--threads N] [--extra-tools N]`

#[cfg(not(feature = "wide"))]
#[path = "echo.rs"]
mod handler;
#[cfg(feature = "wide")]
#[path = "wide.rs"]
mod handler;

use std::{error::Error, sync::Arc};

use handler::Handler;
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use rmcp::{
    ServiceExt,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService, io::stdio_pipes,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
use tokio::{net::TcpSocket, runtime};

#[cfg(feature = "fast")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn option(name: &str) -> Option<String> {
    std::env::args().skip_while(|word| word != name).nth(1)
}

async fn http(address: String) -> Result<()> {
    let socket = TcpSocket::new_v4()?;
    // Without this, its closed connections keep the port from the next server for a minute.
    socket.set_reuseaddr(true)?;
    socket.bind(address.parse()?)?;
    let listener = socket.listen(4096)?;
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(16 << 20);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Handler), sessions, config);
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    #[cfg(feature = "wide")]
    if std::env::args().any(|word| word == "--axum") {
        let listener =
            axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
        return Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?);
    }
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = TowerToHyperService::new(service.clone());
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn serve() -> Result<()> {
    match option("--http") {
        Some(address) => http(address).await,
        None => {
            Handler.serve(stdio_pipes()).await?.waiting().await?;
            Ok(())
        }
    }
}

fn main() -> Result<()> {
    #[allow(unused_mut)]
    let mut builder = runtime::Builder::new_current_thread();
    #[cfg(feature = "wide")]
    if let Some(threads) = option("--threads") {
        builder = runtime::Builder::new_multi_thread();
        builder.worker_threads(threads.parse()?);
    }
    let runtime = builder.enable_all().build()?;
    runtime.block_on(runtime.spawn(serve()))?
}
