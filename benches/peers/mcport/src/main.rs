//! `echo` on mcport's inline server, its fastest. It speaks stdio only.

use mcport::{McpServer, tool, tools};

#[cfg(feature = "fast")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Send the text back.
#[tool]
fn echo(text: String) -> String {
    text
}

fn main() -> std::io::Result<()> {
    McpServer::new("peer-mcport", "0.0.0").tools(tools![echo]).serve()
}
