//! The text of `--help`.

use std::io::Write;

use crate::limits::{ALL, TABLE};
use crate::server::Declaration;

const OPTIONS: &[&str] = &[
    #[cfg(feature = "http")]
    "  --http ADDR           serve Streamable HTTP; a bare port means 127.0.0.1 and ::1
  --path PATH           serve there, in place of /mcp
  --allow-host NAME     also answer to this Host header; repeatable
  --allow-origin URL    let web pages of this origin call; repeatable
  --allow-local-accounts  without a token, serve this machine's other accounts too
  --behind-auth-proxy   something in front authenticates every request
  --threads N           serve HTTP on N threads (default 1)\n",
    #[cfg(feature = "oauth")]
    super::oauth::HELP,
    #[cfg(feature = "tasks")]
    "  --replica NAME        this process's name, for a proxy to route by\n",
    "  --spent-dir DIR       share the record of used confirmations through DIR
  --ignore-argument KEY  pass over this key where a tool does not declare it; repeatable
  --log                 write a line for each request to stderr
  --limit NAME=VALUE    change a limit; repeatable
  --help, --version

Environment (or NAME_FILE, naming a file):
  MCP_STATE_KEY         seals answers between rounds; of comma-separated keys, the first seals\n",
    #[cfg(feature = "http")]
    "  MCP_AUTH_TOKEN        the bearer token that HTTP requests must carry\n",
    "\nLimits:\n",
];

/// Prints the version. With `own_options`, the program's own lines, it prints the whole help.
pub(super) fn print(server: &Declaration, own_options: Option<&str>) {
    let Declaration { name, version, description, limits, .. } = server;
    let mut text = format!("{name} {version}\n");
    if let Some(own) = own_options {
        let usage = format!(
            "\nUsage: {name} [OPTIONS]\nWith no options it speaks MCP on stdin and stdout.\n\nOptions:"
        );
        for line in description.lines().chain(usage.lines()).chain(own.lines()) {
            text.extend([line, "\n"]);
        }
        text.extend(OPTIONS.iter().copied());
        for (&limit, (name, meaning)) in ALL.iter().zip(TABLE) {
            text += &format!("  {:25} {meaning}\n", format!("{name}={}", limits.get(limit)));
        }
    }
    // A reader that stops early, such as `head`, is no failure.
    let _ = std::io::stdout().write_all(text.as_bytes());
}
