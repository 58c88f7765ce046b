//! The server that the official conformance suite runs against, on the public API alone. The suite
//! fixes the names and URIs.
//!
//! ```sh
//! cargo run --example conformance --features skills,tasks -- --http 8000
//! ```

#![expect(deprecated, reason = "the suite covers logging, sampling and roots")]

mod claude;
mod content;
mod forms;
mod notices;
mod prompts;
mod questions;
mod resources;
mod schemas;
mod tasks;

use std::process::ExitCode;

use mcplet::Server;
#[cfg(feature = "skills")]
use mcplet::{skill, skills};

pub(crate) static SERVER: Server = Server::new("conformance", env!("CARGO_PKG_VERSION"))
    .list_changes()
    .resource_updates()
    .logging()
    .tools(&[
        // The suite calls the first tool without arguments.
        content::test_simple_text::TOOL,
        content::test_image_content::TOOL,
        content::test_audio_content::TOOL,
        content::test_embedded_resource::TOOL,
        content::test_multiple_content_types::TOOL,
        content::test_error_handling::TOOL,
        notices::test_tool_with_progress::TOOL,
        notices::test_tool_with_logging::TOOL,
        notices::test_logging_tool::TOOL,
        notices::test_trigger_tool_change::TOOL,
        notices::test_trigger_prompt_change::TOOL,
        notices::occasional_tool::TOOL,
        forms::test_elicitation::TOOL,
        forms::test_elicitation_sep1034_defaults::TOOL,
        forms::test_elicitation_sep1330_enums::TOOL,
        forms::test_streaming_elicitation::TOOL,
        questions::test_sampling::TOOL,
        questions::test_missing_capability::TOOL,
        questions::elicitation::TOOL,
        questions::sampling::TOOL,
        questions::list_roots::TOOL,
        questions::request_state::TOOL,
        questions::tampered_state::TOOL,
        questions::multiple_inputs::TOOL,
        questions::multi_round::TOOL,
        questions::capabilities::TOOL,
        resources::touch_watched_resource::TOOL,
        schemas::mirrored_region::TOOL,
        schemas::CONTACT,
        tasks::greet::TOOL,
        tasks::slow_compute::TOOL,
        tasks::failing_job::TOOL,
        tasks::protocol_error_job::TOOL,
        tasks::confirm_delete::TOOL,
        tasks::multi_input::TOOL,
        tasks::test_tool_with_task::TOOL,
        claude::long_text::TOOL,
        claude::long_text::TOOL.name("long_text_whole").max_result_size_chars(100_000),
        claude::always_loaded::TOOL,
        claude::attended::TOOL,
    ])
    .prompts(&[
        prompts::test_simple_prompt::PROMPT,
        prompts::test_prompt_with_arguments::PROMPT,
        prompts::test_prompt_with_embedded_resource::PROMPT,
        prompts::test_prompt_with_image::PROMPT,
        prompts::test_input_required_result_prompt::PROMPT,
        notices::occasional_prompt::PROMPT,
    ])
    .resources(&[
        resources::static_text::RESOURCE,
        resources::static_binary::RESOURCE,
        resources::record::RESOURCE,
        resources::watched::RESOURCE,
    ])
    // The suite wants a subdirectory in the first skill.
    .extensions(&[
        #[cfg(feature = "skills")]
        skills![
            skill!("examples/conformance/skills/release-notes"),
            skill!("examples/conformance/skills/triage"),
        ],
    ]);

fn main() -> ExitCode {
    SERVER.main()
}
