//! As much of JSON Schema as the protocol's own schemas use. Any other keyword fails the test.

use serde_json::{Value, json};

/// Says where `value` first departs from `schema`, whose references point into `root`.
pub fn validate(root: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    let Some(keywords) = schema.as_object() else {
        return if *schema == true { Ok(()) } else { Err(format!("{value} is not allowed")) };
    };
    let list = |rule: &'_ Value| rule.as_array().unwrap().clone();
    let members = || value.as_object().into_iter().flatten();
    let member = |key: &str, schema, value| {
        validate(root, schema, value).map_err(|why| format!("{key}: {why}"))
    };
    for (keyword, rule) in keywords {
        let holds = match &**keyword {
            "description" | "$schema" | "$defs" | "definitions" => true,
            "$ref" => validate(root, root.pointer(&rule.as_str().unwrap()[1..]).unwrap(), value)
                .map(|()| true)?,
            "allOf" => {
                list(rule).iter().try_for_each(|it| validate(root, it, value)).map(|()| true)?
            }
            "anyOf" => list(rule).iter().any(|it| validate(root, it, value).is_ok()),
            "type" if rule.is_array() => list(rule).iter().any(|kind| has_type(value, kind)),
            "type" => has_type(value, rule),
            "const" => value == rule,
            "enum" => list(rule).contains(value),
            "minimum" => value.as_f64().is_none_or(|number| number >= rule.as_f64().unwrap()),
            "maximum" => value.as_f64().is_none_or(|number| number <= rule.as_f64().unwrap()),
            "maxItems" => {
                value.as_array().is_none_or(|it| it.len() as u64 <= rule.as_u64().unwrap())
            }
            "format" => value.as_str().is_none_or(|text| has_format(text, rule.as_str().unwrap())),
            "required" => value.as_object().is_none_or(|object| {
                list(rule).iter().all(|key| object.contains_key(key.as_str().unwrap()))
            }),
            "items" => value
                .as_array()
                .into_iter()
                .flatten()
                .try_for_each(|item| member("item", rule, item))
                .map(|()| true)?,
            "prefixItems" => (list(rule).iter().zip(value.as_array().into_iter().flatten()))
                .all(|(schema, item)| validate(root, schema, item).is_ok()),
            "properties" => members()
                .filter_map(|(key, value)| Some((key, rule.get(key)?, value)))
                .try_for_each(|(key, schema, value)| member(key, schema, value))
                .map(|()| true)?,
            "additionalProperties" => members()
                .filter(|(key, _)| schema["properties"].get(key).is_none())
                .try_for_each(|(key, value)| member(key, rule, value))
                .map(|()| true)?,
            unknown => panic!("the validator does not know the keyword {unknown}"),
        };
        if !holds {
            return Err(format!("{value} breaks {keyword}: {rule}"));
        }
    }
    Ok(())
}

fn has_type(value: &Value, kind: &Value) -> bool {
    match kind.as_str().unwrap() {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        unknown => panic!("the validator does not know the type {unknown}"),
    }
}

fn has_format(text: &str, format: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/".contains(&byte);
    match format {
        "byte" => text.len().is_multiple_of(4) && text.trim_end_matches('=').bytes().all(is_base64),
        "uri" | "uri-template" => text.contains(':') && !text.contains(' '),
        unknown => panic!("the validator does not know the format {unknown}"),
    }
}

#[test]
fn each_keyword_accepts_one_value_and_refuses_another() {
    let root = json!({"$defs": {"one": {"const": 1}}});
    let cases = json!([
        [{"$ref": "#/$defs/one"}, 1, 2],
        [{"allOf": [{"minimum": 1}, {"maximum": 2}]}, 2, 3],
        [{"anyOf": [{"type": "null"}, {"minimum": 1}]}, 1, 0],
        [{"type": ["integer", "string"]}, 1, 1.5],
        [{"enum": ["a"]}, "a", "b"],
        [{"maxItems": 1}, [1], [1, 2]],
        [{"format": "byte"}, "AA==", "A_=="],
        [{"required": ["a"]}, {"a": null}, {}],
        [{"items": {"type": "boolean"}}, [true], [true, 0]],
        [{"prefixItems": [{"type": "boolean"}]}, [true, 0], [0]],
        [{"properties": {"a": {"type": "array"}}}, {"a": [], "b": 1}, {"a": {}}],
        [{"properties": {"a": {}}, "additionalProperties": false}, {"a": 1}, {"b": 1}],
    ]);
    for case in cases.as_array().unwrap() {
        let accepts = |at: usize| validate(&root, &case[0], &case[at]).is_ok();
        assert!(accepts(1) && !accepts(2), "{case}");
    }
}
