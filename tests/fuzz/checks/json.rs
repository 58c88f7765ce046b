//! The reader agrees with serde_json, and serde_json reads back what the writer wrote.

use mcplet::json::{Json, Kind, Writer};
use serde::de::IgnoredAny;
use serde_json::Value;

pub fn check(input: &[u8]) {
    check_writer(input);
    let text = str::from_utf8(input).map(|text| text.strip_prefix('\u{feff}').unwrap_or(text));
    // Ignoring a value checks the grammar alone, and so allows lone surrogates and huge numbers.
    let is_json = text.is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
    let ours = match Json::parse(input) {
        Ok(ours) => ours,
        Err(error) if error.to_string().starts_with("nested too deeply") => {
            return assert!(input.iter().filter(|byte| b"[{".contains(byte)).count() > 64);
        }
        Err(error) => return assert!(!is_json, "refused: {error}"),
    };
    assert!(is_json, "accepted");
    let mut out = Writer::new();
    let written = one_line(out.json(ours));
    let tree = tree(ours);
    assert_eq!(self::tree(Json::parse(&written).unwrap()), tree);
    if let Ok(theirs) = serde_json::from_str::<Value>(ours.raw()) {
        assert_eq!(tree, theirs);
        assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), theirs);
    }
}

fn check_writer(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    assert_eq!(
        serde_json::from_str::<String>(&one_line(Writer::new().string(&text))).unwrap(),
        text
    );
    if let Some(&bytes) = input.first_chunk() {
        let (whole, real) = (i64::from_le_bytes(bytes), f64::from_le_bytes(bytes));
        assert_eq!(Writer::new().integer(whole).to_text(), whole.to_string());
        let written = Writer::new().number(real).to_text();
        assert_eq!(Json::parse(&written).unwrap().as_f64(), Some(real).filter(|it| it.is_finite()));
    }
}

/// What was written, which no client's line reader may split.
fn one_line(out: &Writer) -> String {
    let text = str::from_utf8(out.as_bytes()).unwrap();
    assert!(!text.contains(|it| it < ' ' || matches!(it, '\u{85}' | '\u{2028}' | '\u{2029}')));
    text.into()
}

/// The value, through each of the reader's accessors.
fn tree(json: Json<'_>) -> Value {
    match json.kind() {
        Kind::Null => Value::Null,
        Kind::Bool => json.as_bool().unwrap().into(),
        Kind::String => String::from(json.as_str().unwrap()).into(),
        Kind::Array => json.items().map(tree).collect(),
        Kind::Object => json.members().map(|(key, it)| (String::from(key), tree(it))).collect(),
        Kind::Number => {
            if let Ok(whole) = json.raw().parse::<i128>() {
                assert_eq!(json.as_i64(), whole.try_into().ok());
                assert_eq!(json.as_u64(), whole.try_into().ok());
            }
            if let Some(whole) = json.as_i64() {
                assert_eq!(json.as_f64(), Some(whole as f64));
            }
            serde_json::from_str(json.raw()).unwrap_or_default()
        }
    }
}
