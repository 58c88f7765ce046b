//! The text of `--help`.

use std::io::Write;

use crate::json::Writer;
use crate::limits::TABLE;
use crate::server::Server;

/// Where the meaning of a limit starts on its line.
const MEANING_COLUMN: usize = 28;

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

/// Prints the version. With `own_options`, the program's own lines, it prints the whole help.
pub(super) fn print(server: &Server, own_options: Option<&str>) {
    let Server { name, version, description, limits, .. } = server;
    let mut text = Writer::new();
    let mut add = |parts: &[&str]| {
        for part in parts {
            text.raw(part);
        }
    };
    add(&[name, " ", version, "\n"]);
    if let Some(own) = own_options {
        let usage = " [OPTIONS]\nWith no options it speaks MCP on stdin and stdout.\n\nOptions:\n";
        let end_line = |text: &str| if text.is_empty() || text.ends_with("\n") { "" } else { "\n" };
        add(&[description, end_line(description), "\nUsage: ", name, usage, own, end_line(own)]);
        add(OPTIONS);
        for ((name, meaning), value) in TABLE.iter().zip(limits.0) {
            let column = text.bytes.len() + MEANING_COLUMN;
            text.raw("  ").raw(name).byte(b'=').digits(value.into()).byte(b' ');
            while text.bytes.len() < column {
                text.byte(b' ');
            }
            text.raw(meaning).byte(b'\n');
        }
    }
    // A reader that stops early, such as `head`, is no failure.
    let _ = std::io::stdout().write_all(text.as_bytes());
}
