//! The text of `--help`.

use std::fmt::Write;

use crate::join;
use crate::limits::TABLE;
use crate::server::Server;

const OPTIONS: &[&str] = &[
    #[cfg(feature = "http")]
    "  --http ADDR           serve Streamable HTTP at /mcp; a bare port means 127.0.0.1
  --allow-host NAME     also answer to this Host header; repeatable
  --allow-origin URL    let web pages of this origin call; repeatable
  --behind-auth-proxy   something in front authenticates every request
  --threads N           serve HTTP on N threads (default 1)\n",
    #[cfg(feature = "oauth")]
    "  --oauth-issuer URL    take JWTs from this authorization server
  --oauth-resource URL  this server's public URL, which is their audience
  --oauth-jwks FILE     the issuer's public keys, read again when they change
  --oauth-implies A=B   whoever holds the scope A also holds B; repeatable\n",
    #[cfg(feature = "tasks")]
    "  --replica NAME        start task ids with NAME, for a proxy to route by\n",
    "  --log                 write a line for each request to stderr
  --limit NAME=VALUE    change a limit; repeatable
  --help, --version

Environment (or NAME_FILE, naming a file):
  MCP_STATE_KEY         seals answers between rounds; of comma-separated keys, the first seals\n",
    #[cfg(feature = "http")]
    "  MCP_AUTH_TOKEN        the bearer token that HTTP requests must carry\n",
    "\nLimits:\n",
];

pub(super) fn text(server: &Server, own_options: &str) -> String {
    let Server { name, version, limits, .. } = server;
    let about = if server.description.is_empty() { "An MCP server." } else { server.description };
    let usage = " [OPTIONS]\nWith no options it speaks MCP on stdin and stdout.\n\nOptions:\n";
    let break_line = if own_options.is_empty() || own_options.ends_with("\n") { "" } else { "\n" };
    let mut text = join(&[name, " ", version, "\n", about, "\n\nUsage: ", name, usage]);
    text = join(&[&text, own_options, break_line, &join(OPTIONS)]);
    for ((name, meaning), value) in TABLE.iter().zip(limits.0) {
        let _ = writeln!(text, "  {name:21} {value:<9} {meaning}");
    }
    text
}
