//! Tools that make the server send notifications: progress, log messages and list changes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mcplet::smol::Timer;
use mcplet::{Call, Level, prompt, tool};

use super::SERVER;

const PAUSE: Duration = Duration::from_millis(50);

/// Report progress three times.
#[tool(read_only)]
pub async fn test_tool_with_progress(call: &Call) -> &'static str {
    for percent in [0.0, 50.0, 100.0] {
        call.progress(percent, Some(100.0), "");
        Timer::after(PAUSE).await;
    }
    "Finished."
}

/// Log three messages.
#[tool(read_only)]
pub async fn test_tool_with_logging(call: &Call) -> &'static str {
    for message in ["started", "working", "finished"] {
        call.log(Level::Info, message);
        Timer::after(PAUSE).await;
    }
    "Finished."
}

/// Log an error, which only a client that set a level should see.
#[tool(read_only)]
pub async fn test_logging_tool(call: &Call) -> &'static str {
    call.log(Level::Error, "something went wrong");
    "Logged."
}

/// A tool that comes and goes.
#[tool(read_only, disabled)]
pub async fn occasional_tool() -> &'static str {
    "Here for now."
}

/// A prompt that comes and goes.
#[prompt(disabled)]
pub async fn occasional_prompt() -> &'static str {
    "Here for now."
}

/// The switch's new position.
fn flip(switch: &AtomicBool) -> bool {
    !switch.fetch_not(Ordering::Relaxed)
}

/// Add or remove `occasional_tool`.
#[tool]
pub async fn test_trigger_tool_change() {
    static ON: AtomicBool = AtomicBool::new(false);
    SERVER.switch(&occasional_tool::TOOL, flip(&ON));
}

/// Add or remove `occasional_prompt`.
#[tool]
pub async fn test_trigger_prompt_change() {
    static ON: AtomicBool = AtomicBool::new(false);
    SERVER.switch(&occasional_prompt::PROMPT, flip(&ON));
}
