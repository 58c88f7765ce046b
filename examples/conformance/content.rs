//! Tools that return each kind of content.

use mcplet::{Content, Contents, Result, tool};

pub const PIXEL: &[u8] = include_bytes!("pixel.png");

pub fn image() -> Content {
    Content::image(PIXEL, "image/png")
}

pub fn embedded(uri: &str) -> Content {
    Content::resource(uri, Contents::text("The text of a resource.").mime_type("text/plain"))
}

/// Return text.
#[tool(read_only)]
pub async fn test_simple_text() -> &'static str {
    "Some text."
}

/// Return an image.
#[tool(read_only)]
pub async fn test_image_content() -> Content {
    image()
}

/// Return a sound.
#[tool(read_only)]
pub async fn test_audio_content() -> Content {
    Content::audio(include_bytes!("silence.wav"), "audio/wav")
}

/// Return a resource with its contents.
#[tool(read_only)]
pub async fn test_embedded_resource() -> Content {
    embedded("test://embedded-resource")
}

/// Return text, an image and a resource together.
#[tool(read_only)]
pub async fn test_multiple_content_types() -> Vec<Content> {
    vec!["An image and a resource:".into(), image(), embedded("test://mixed-content-resource")]
}

/// Fail.
#[tool(read_only)]
pub async fn test_error_handling() -> Result<()> {
    Err("this tool always fails".into())
}
