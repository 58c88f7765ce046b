//! mcplet as a user of serde, Tokio and axum has it, with the rmcp peer's compiler settings and
//! allocator.
//!
//! Usage: `peer-mcplet [--axum] --http ADDR`

use std::{error::Error, process::ExitCode};

use axum::{Router, serve::ListenerExt};
use mcplet::{Serde, Server, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Row {
    id: u32,
    name: String,
    load: f64,
    up: bool,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Table {
    rows: Vec<Row>,
}

/// Send the table back.
#[tool]
async fn table(#[arg(serde, flatten)] table: Table) -> Serde<Table> {
    Serde(table)
}

static SERVER: Server = Server::new("peer-mcplet", "1.0.0").tools(&[table::TOOL]);

#[tokio::main(flavor = "current_thread")]
async fn in_axum(address: &str) -> Result<(), Box<dyn Error>> {
    let mut setup = SERVER.setup();
    setup.local_only();
    let (service, _instance) = setup.into_service()?;
    let listener = tokio::net::TcpListener::bind(address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, Router::new().route_service("/mcp", service)).await?)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [axum, _, address] if axum == "--axum" => in_axum(address).map(|()| ExitCode::SUCCESS),
        _ => Ok(SERVER.main()),
    }
}
