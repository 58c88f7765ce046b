//! Tools with unusual input schemas: a parameter mirrored in a header, and one written by hand.

use mcplet::{Output, Tool, tool};

/// Name a region, which a proxy can read in `Mcp-Param-Region`.
#[tool(read_only)]
pub async fn mirrored_region(
    /// Any text.
    #[arg(header = "Region")]
    region: &str,
) -> &str {
    region
}

/// The suite checks that each of these keywords is listed unchanged.
const CONTACT_SCHEMA: &str = r##"{
  "$schema": "https://json-schema.org/draft/2020-12/schema",
  "type": "object",
  "properties": {
    "name": {"type": "string"},
    "email": {"type": "string"},
    "phone": {"type": "string"},
    "contactMethod": {"type": "string", "enum": ["email", "phone"]},
    "address": {"$ref": "#/$defs/address"}
  },
  "additionalProperties": false,
  "allOf": [{"anyOf": [{"required": ["email"]}, {"required": ["phone"]}]}],
  "if": {"required": ["contactMethod"], "properties": {"contactMethod": {"const": "email"}}},
  "then": {"required": ["email"]},
  "else": {"required": ["phone"]},
  "$defs": {
    "address": {"$anchor": "addressDef", "type": "object", "properties": {"city": {"type": "string"}}}
  }
}"##;

pub const CONTACT: Tool =
    Tool::new("json_schema_2020_12_tool", CONTACT_SCHEMA, |call| Output::json(call.arguments()))
        .description("Return the contact details that it is given.")
        .read_only();
