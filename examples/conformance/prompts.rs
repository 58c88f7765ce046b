//! Prompts: plain, with arguments and completion, with other content, and with a question.

use mcplet::{Call, Message, Result, Schema, prompt};

use super::content::{embedded, image};

/// A prompt without arguments.
#[prompt]
pub async fn test_simple_prompt() -> &'static str {
    "Say something simple."
}

fn words(_: &Call, typed: &str) -> Result<Vec<String>> {
    let words = ["parcel", "parsley", "test"].into_iter();
    Ok(words.filter(|word| word.starts_with(typed)).map(String::from).collect())
}

/// A prompt that repeats its arguments.
#[prompt]
pub async fn test_prompt_with_arguments(
    /// One word.
    #[arg(complete = words)]
    arg1: &str,
    /// Another word.
    arg2: &str,
) -> String {
    format!("Compare {arg1} with {arg2}.")
}

/// A prompt that embeds a resource.
#[prompt]
pub async fn test_prompt_with_embedded_resource(
    /// The URI to give the resource.
    #[arg(name = "resourceUri")]
    uri: &str,
) -> Vec<Message> {
    vec![Message::user(embedded(uri)), Message::user("Summarize that resource.")]
}

/// A prompt that shows an image.
#[prompt]
pub async fn test_prompt_with_image() -> Vec<Message> {
    vec![Message::user(image()), Message::user("Describe that image.")]
}

#[derive(Schema)]
pub struct Background {
    context: String,
}

/// A prompt that asks the user first.
#[prompt]
pub async fn test_input_required_result_prompt(
    #[ask("What should the model know?")] user_context: Background,
) -> String {
    format!("Bear this in mind: {}", user_context.context)
}
