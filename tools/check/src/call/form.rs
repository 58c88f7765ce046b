//! Putting a question to the person at the terminal.

use std::io::{self, BufRead, Write};

use mcplet::json::{Json, Writer};

use crate::client::known_json;
use crate::text::{excerpt, member};

/// Prompts for each field. Returns the content to accept with, or `None` to decline.
pub fn fill(
    question: Json<'_>,
    input: &mut dyn BufRead,
    screen: &mut dyn Write,
) -> io::Result<Option<String>> {
    let schema = question.get("requestedSchema").unwrap_or(known_json("{}"));
    let fields = schema.get("properties").unwrap_or(known_json("{}"));
    let mut terminal = Terminal { input, screen };
    if fields.members().next().is_none() {
        let consent = terminal.read("Accept?", known_json(r#"{"type":"boolean"}"#), true)?;
        return Ok(consent.filter(|consent| consent == "true").map(|_| "{}".into()));
    }
    let mut content = Writer::new();
    content.open_object();
    for (key, field) in fields.members() {
        let mut required = schema.get("required").into_iter().flat_map(Json::items);
        match terminal.read(&key, field, required.any(|name| name.is(&key)))?.as_deref() {
            None => return Ok(None),
            Some("") => {}
            Some(value) => {
                content.key(&key).json(known_json(value));
            }
        }
    }
    Ok(Some(content.close_object().to_text()))
}

struct Terminal<'a> {
    input: &'a mut dyn BufRead,
    screen: &'a mut dyn Write,
}

impl Terminal<'_> {
    /// One field's value as JSON text: empty if it is left out, `None` at the end of the input.
    fn read(&mut self, key: &str, field: Json<'_>, required: bool) -> io::Result<Option<String>> {
        let (kind, choices) = (member(field, "type"), choices(field));
        let default = field.get("default").filter(|default| !default.is_null());
        let mut hint = match &*kind {
            "boolean" => "y/n".into(),
            "array" => format!("any of {}, with commas", choices.join(", ")),
            _ if !choices.is_empty() => choices.join("/"),
            _ => kind.clone(),
        };
        match default {
            Some(default) => hint += &format!("; default {default}"),
            None if !required => hint += "; optional",
            None => {}
        }
        let about = [member(field, "title"), member(field, "description")];
        for line in about.iter().filter(|line| !line.is_empty()) {
            writeln!(self.screen, "  {}", excerpt(line))?;
        }
        loop {
            write!(self.screen, "  {} ({}): ", excerpt(key), excerpt(&hint))?;
            self.screen.flush()?;
            let mut line = String::new();
            if self.input.read_line(&mut line)? == 0 {
                return writeln!(self.screen).map(|()| None);
            }
            let value = match (line.trim_end_matches(['\r', '\n']), default) {
                ("", Some(default)) => Some(default.raw().into()),
                ("", None) => (!required).then(String::new),
                (typed, _) => parse(typed, &kind, &choices),
            };
            if value.is_some() {
                return Ok(value);
            }
        }
    }
}

/// The values that a field, or each item of a list, may take. Empty when it may take any.
fn choices(field: Json<'_>) -> Vec<String> {
    let field = field.get("items").unwrap_or(field);
    let options = ["enum", "oneOf", "anyOf"].into_iter().filter_map(|key| field.get(key));
    let values = options.flat_map(Json::items).map(|option| option.get("const").unwrap_or(option));
    values.filter_map(Json::as_str).map(String::from).collect()
}

/// What was typed as JSON text, if the field takes it.
fn parse(typed: &str, kind: &str, choices: &[String]) -> Option<String> {
    let choose = |word: &str| {
        let exact = choices.iter().find(|choice| *choice == word.trim());
        exact.or_else(|| choices.iter().find(|choice| choice.eq_ignore_ascii_case(word.trim())))
    };
    let mut out = Writer::new();
    match kind {
        "boolean" => match &*typed.trim().to_lowercase() {
            "y" | "yes" | "true" => out.bool(true),
            "n" | "no" | "false" => out.bool(false),
            _ => return None,
        },
        "integer" => out.integer(typed.trim().parse().ok()?),
        "number" => out.number(typed.trim().parse().ok().filter(|n: &f64| n.is_finite())?),
        "array" => {
            let chosen: Vec<&String> = typed.split(',').map(choose).collect::<Option<_>>()?;
            out.strings(chosen.into_iter().map(String::as_str))
        }
        _ if choices.is_empty() => out.string(typed),
        _ => out.string(choose(typed)?),
    };
    Some(out.to_text())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(question: &str, typed: &str) -> Option<String> {
        fill(known_json(question), &mut typed.as_bytes(), &mut Vec::new()).unwrap()
    }

    const FORM: &str = r#"{"requestedSchema": {"required": ["sure", "count"], "properties": {
        "sure": {"type": "boolean"},
        "count": {"type": "integer"},
        "ratio": {"type": "number", "default": 0.5},
        "note": {"type": "string"},
        "size": {"type": "string", "oneOf": [{"const": "S", "title": "Small"}, {"const": "L"}]},
        "tags": {"type": "array", "items": {"enum": ["a", "b"]}}}}}"#;

    #[test]
    fn each_kind_of_field_is_read_as_its_type() {
        assert_eq!(
            answer(FORM, "YES\r\n 3 \n1.5\nsay \"no\"\nl\nb, a\n").unwrap(),
            r#"{"sure":true,"count":3,"ratio":1.5,"note":"say \"no\"","size":"L","tags":["b","a"]}"#
        );
    }

    #[test]
    fn a_mistake_is_asked_again_and_a_blank_takes_the_default() {
        let typed = "\nperhaps\nn\n1.5\n2\nnan\n\n\nXL\n\na,c\n\n";
        assert_eq!(answer(FORM, typed).unwrap(), r#"{"sure":false,"count":2,"ratio":0.5}"#);
    }

    #[test]
    fn the_end_of_the_input_declines() {
        assert_eq!(answer(FORM, "y\n"), None);
    }

    #[test]
    fn a_question_with_no_fields_still_needs_a_yes() {
        let link = r#"{"mode": "url", "url": "https://example.com"}"#;
        assert_eq!(answer(link, "\nn\n"), None);
        assert_eq!(answer(link, "y\n").unwrap(), "{}");
    }
}
