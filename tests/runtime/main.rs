//! The runtime's behaviour, a module a topic: in process through `mcplet::testing`, and as real
//! processes on both transports.
//!
//! Two tests compare with files that others publish, and are ignored without them. To run those,
//! set `MCPLET_TEST_DATA` to a directory that holds `schema/REVISION.json`, the MCP project's schema
//! of each revision, and `json-test-suite.jsonl`, with `{"name": …, "valid": …, "hex": …}` on a line
//! for each `y_` and `n_` document of JSONTestSuite.

mod check;
mod peer;
#[path = "../support/mod.rs"]
mod support;
mod validator;

mod arguments;
mod calls;
mod changes;
mod command_line;
mod declarations;
mod hidden;
mod http;
mod json;
mod leniency;
mod library;
mod listed;
mod lists;
mod messages;
mod meta;
mod mistakes;
mod pre_steps;
mod prompts;
mod questions;
mod resources;
mod results;
mod schemas;
#[cfg(feature = "serde")]
mod serde_types;
mod spent_directory;
mod state;
mod stdio;
#[cfg(feature = "tasks")]
mod tasks;
mod transcripts;

fn outside_data(name: &str) -> String {
    let folder = std::env::var_os("MCPLET_TEST_DATA").expect("MCPLET_TEST_DATA is not set");
    let path = std::path::Path::new(&folder).join(name);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
