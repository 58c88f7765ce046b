//! Valid schemas that a client or a model's API is reported to refuse. All of this is advice.

use mcplet::json::{Json, Kind};
use mcplet::wire::lint;

use super::judge::Note;
use crate::rules;
use crate::text::{member, shown};

pub fn input(root: Json<'_>, note: Note<'_>) {
    if root.get("properties").is_none() && has_type(root, "object") {
        note(&rules::NO_PROPERTIES, "inputSchema has no properties".into());
    }
    for schema in lint::subschemas(root) {
        let has =
            |keyword| format!("inputSchema has \"{keyword}\": {}", shown(schema.get(keyword)));
        if has_type(schema, "array") && schema.get("items").is_none() {
            note(&rules::ARRAY_WITHOUT_ITEMS, format!("inputSchema has {}", shown(Some(schema))));
        }
        if schema.get("type").is_some_and(|kind| kind.kind() == Kind::Array) {
            note(&rules::UNPORTABLE_SCHEMA, has("type"));
        }
        if has_lookaround(&member(schema, "pattern")) {
            note(&rules::LOOKAROUND, has("pattern"));
        }
    }
}

pub fn output(root: Json<'_>, note: Note<'_>) {
    let dialect = root.get("$schema");
    if dialect.and_then(Json::as_str).is_some_and(|dialect| !dialect.contains("2020-12")) {
        note(
            &rules::OLD_OUTPUT_DIALECT,
            format!("outputSchema has \"$schema\": {}", shown(dialect)),
        );
    }
}

fn has_type(schema: Json<'_>, name: &str) -> bool {
    schema.get("type").is_some_and(|kind| kind.is(name) || kind.items().any(|kind| kind.is(name)))
}

fn has_lookaround(pattern: &str) -> bool {
    let (mut letters, mut in_class) = (pattern.chars(), false);
    while let Some(letter) = letters.next() {
        let opens = |mark| letters.as_str().starts_with(mark);
        match letter {
            '(' if !in_class && ["?=", "?!", "?<=", "?<!"].into_iter().any(opens) => return true,
            '\\' => drop(letters.next()),
            '[' => in_class = true,
            ']' => in_class = false,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::has_lookaround;

    #[test]
    fn only_a_real_group_is_a_lookaround() {
        assert!([r"^(?!\.)a", "a(?<=b)", r"[a\]](?=b)"].into_iter().all(has_lookaround));
        assert!(![r"\(?=", "[(?!]", "(?<name>a)", "(?:a)"].into_iter().any(has_lookaround));
    }
}
