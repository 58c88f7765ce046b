//! Tools that show the user a form, with every type of field.

use mcplet::json::JsonBuf;
use mcplet::{Call, Confirmed, Output, Refusal, Result, Schema, tool};

#[derive(Schema)]
pub struct Account {
    /// What to call you.
    username: String,
    /// Where to write to you.
    #[arg(format = "email")]
    email: String,
}

/// Ask for an account, with the caller's own words.
#[tool(read_only)]
pub async fn test_elicitation(
    /// What to show the user.
    message: &str,
    #[ask("{message}")] account: Account,
) -> String {
    format!("Asked {message:?}; {} <{}> answered.", account.username, account.email)
}

#[derive(Schema)]
enum Status {
    Active,
    Inactive,
    Pending,
}

#[derive(Schema)]
pub struct Profile {
    #[arg(default = "John Doe")]
    name: String,
    #[arg(default = 30)]
    age: u8,
    #[arg(default = 95.5)]
    score: f64,
    #[arg(default = "active")]
    status: Status,
    #[arg(default = true)]
    verified: bool,
}

/// Ask with a form in which every field has a default.
#[tool(read_only)]
pub async fn test_elicitation_sep1034_defaults(
    #[ask("Check your profile.")] profile: Profile,
) -> Profile {
    profile
}

/// Written by hand, because a derived form never uses the deprecated `enumNames`.
const CHOICES: &str = r#"{
  "type": "object",
  "properties": {
    "untitledSingle": {"type": "string", "enum": ["option1", "option2"]},
    "titledSingle": {
      "type": "string",
      "oneOf": [{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]
    },
    "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
    "untitledMulti": {"type": "array", "items": {"type": "string", "enum": ["option1", "option2"]}},
    "titledMulti": {
      "type": "array",
      "items": {"anyOf": [{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]}
    }
  }
}"#;

/// Ask with each way of offering choices.
#[tool(read_only)]
pub async fn test_elicitation_sep1330_enums(
    #[ask(|ask| ask.raw_form("choices", "Choose.", CHOICES))] chosen: Result<JsonBuf, Refusal>,
) -> Result<Output> {
    Output::json(chosen?.json())
}

/// Ask, then report progress.
#[tool(read_only)]
pub async fn test_streaming_elicitation(call: &Call, #[ask("Go on?")] _sure: Confirmed) {
    call.progress(1.0, Some(1.0), "went on");
}
