//! Tools for the options that Claude Code reads. They are for tests/interop, not for the suite.

use mcplet::tool;

/// Return 80,000 characters.
#[tool(read_only)]
pub fn long_text() -> String {
    "ten bytes.".repeat(8000)
}

/// Be known to the model without a search.
#[tool(read_only, always_load)]
pub fn always_loaded() {}

/// Run only once a person has agreed.
#[tool(read_only, requires_user_interaction)]
pub fn attended() -> &'static str {
    "a person agreed"
}
