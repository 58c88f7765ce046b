//! Resources: text, bytes, a template, and one that changes.

use std::sync::atomic::{AtomicU32, Ordering};

use mcplet::{Contents, Schema, resource, tool};

use super::SERVER;
use super::content::PIXEL;

/// Text that never changes.
#[resource("test://static-text", mime_type = "text/plain")]
pub async fn static_text() -> &'static str {
    "Always the same."
}

/// An image of one pixel.
#[resource("test://static-binary", mime_type = "image/png")]
pub async fn static_binary() -> &'static [u8] {
    PIXEL
}

#[derive(Schema)]
struct Record<'a> {
    id: &'a str,
}

/// The record with an id.
#[resource("test://template/{id}/data", mime_type = "application/json")]
pub async fn record(id: &str) -> Contents {
    Contents::json(&Record { id })
}

static TOUCHES: AtomicU32 = AtomicU32::new(0);

/// How often `touch_watched_resource` has been called.
#[resource("test://watched-resource", mime_type = "text/plain")]
pub async fn watched() -> String {
    TOUCHES.load(Ordering::Relaxed).to_string()
}

/// Change the watched resource and tell its subscribers.
#[tool(additive)]
pub async fn touch_watched_resource() {
    TOUCHES.fetch_add(1, Ordering::Relaxed);
    SERVER.resource_updated("test://watched-resource");
}
