//! A whole MCP server.
use mcplet::{Server, tool};

/// Say the text back.
#[tool(read_only)]
fn echo(text: String) -> String {
    text
}

static SERVER: Server = Server::new("hello", "1.0.0").tools(&[echo::TOOL]);

fn main() -> std::process::ExitCode {
    SERVER.main()
}
