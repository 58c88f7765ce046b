//! A REST API as a tool, with reqwest and serde's types.
//!
//! Over HTTP, each user's `X-Api-Key` header goes to the upstream service as their bearer token.

use std::process::ExitCode;
use std::time::Duration;

use mcplet::{Call, Error, Result, Serde, Server, tool};
use reqwest::{Client, StatusCode, Url};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

struct Upstream {
    client: Client,
    base: Url,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Issue {
    id: Uuid,
    title: String,
    state: State,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Open,
    Closed,
}

/// Get an issue from the tracker.
#[tool(read_only)]
async fn get_issue(
    call: &Call,
    #[state] upstream: &Upstream,
    /// The issue's id.
    #[arg(serde)]
    id: Uuid,
) -> Result<Serde<Issue>> {
    let url = format!("{}/issues/{id}", upstream.base.as_str().trim_end_matches('/'));
    let mut request = upstream.client.get(url);
    if let Some(key) = call.header("x-api-key") {
        request = request.bearer_auth(key);
    }
    let response = request.send().await.map_err(describe)?;
    if response.status() == StatusCode::NOT_FOUND {
        return Err(format!("there is no issue {id}").into());
    }
    let response = response.error_for_status().map_err(describe)?;
    Ok(Serde(response.json().await.map_err(describe)?))
}

/// The model reads this, so it has the cause and not the upstream's address.
fn describe(error: reqwest::Error) -> Error {
    Error::with_sources(error.without_url())
}

static SERVER: Server =
    Server::new("example-rest", env!("CARGO_PKG_VERSION")).tools(&[get_issue::TOOL]);

fn main() -> ExitCode {
    SERVER.main_with(
        "  --upstream URL        the tracker's API, such as http://localhost:3000\n",
        |setup| {
            let base = setup.args.value_from_str("--upstream")?;
            let client = Client::builder().timeout(Duration::from_secs(30)).build()?;
            setup.state(Upstream { client, base }).pass_header("x-api-key");
            Ok(())
        },
    )
}
