//! `echo` and `sleep` on litemcp, with no schema to check. It speaks HTTP only, on a thread for each
//! connection.
//!
//! Usage: `peer-litemcp --http ADDR`

use std::{error::Error, time::Duration};

use litemcp::prelude::ServerBuilder;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let address =
        std::env::args().skip_while(|word| word != "--http").nth(1).ok_or("give --http ADDR")?;
    let server = ServerBuilder::new("peer-litemcp", "0.0.0")
        .tool("echo", "Send the text back.", |arguments| Ok(arguments["text"].clone()))
        .tool("sleep", "Block for a while.", |arguments| {
            std::thread::sleep(Duration::from_millis(arguments["ms"].as_u64().unwrap_or(0)));
            Ok("done".into())
        })
        .connection_ttl(Duration::from_secs(3600))
        .bind(&address)?;
    eprintln!("listening on http://{}/mcp", server.local_addr()?);
    Ok(server.serve()?)
}
