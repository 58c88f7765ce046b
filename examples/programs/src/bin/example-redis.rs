//! Replicas that agree through Redis on which confirmations have been used, so that each runs once.
//! They also need the same `MCP_STATE_KEY`.

use std::process::ExitCode;
use std::time::Duration;

use mcplet::{Confirmed, Result, Server, SpentStore, tool};

const TIMEOUT: Duration = Duration::from_secs(3);

struct Redis(redis::Client);

impl SpentStore for Redis {
    fn spend(&self, key: &str, keep_for: Duration) -> Result<bool> {
        // People confirm seldom, so a connection for each is cheap, and none goes stale.
        let mut connection = self.0.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        // With NX, Redis sets a key for one caller, and answers nil to all the others.
        let set: Option<String> = redis::cmd("SET")
            .arg(format!("mcp:spent:{key}"))
            .arg(1)
            .arg("NX")
            .arg("EX")
            .arg(keep_for.as_secs() + 1)
            .query(&mut connection)?;
        Ok(set.is_some())
    }
}

/// Refund an order, once the user has agreed. This example only writes a line to stderr.
#[tool(destructive)]
fn refund(order: u32, #[ask("Refund order {order}?")] _confirmed: Confirmed) -> String {
    eprintln!("refunding order {order}");
    format!("order {order} refunded")
}

static SERVER: Server =
    Server::new("example-redis", env!("CARGO_PKG_VERSION")).tools(&[refund::TOOL]);

fn main() -> ExitCode {
    SERVER.main_with("  --redis URL           such as redis://127.0.0.1:6379\n", |setup| {
        let url: String = setup.args.value_from_str("--redis")?;
        setup.spent_store(Redis(redis::Client::open(url)?));
        Ok(())
    })
}
