//! The JSON reader and writer, held against serde_json and against JSONTestSuite.

use fastrand::Rng;
use mcplet::json::{Json, Kind, Writer};
use mcplet::testing::Client;
use serde_json::Value;

use crate::check::parse;

/// What the reader finds in a document, as serde_json would hold it.
fn read(json: Json<'_>) -> Value {
    match json.kind() {
        Kind::Null => Value::Null,
        Kind::Bool => json.as_bool().unwrap().into(),
        Kind::Number => by_value(json.as_f64().unwrap()),
        Kind::String => String::from(json.as_str().unwrap()).into(),
        Kind::Array => json.items().map(read).collect(),
        Kind::Object => {
            json.members().map(|(key, value)| (String::from(key), read(value))).collect()
        }
    }
}

/// serde_json does not read the last digits of a float exactly, so those are not compared.
fn by_value(number: f64) -> Value {
    (number as f32 + 0.0).into()
}

fn normal(value: Value) -> Value {
    match value {
        Value::Number(number) => by_value(number.as_f64().unwrap()),
        Value::Array(items) => items.into_iter().map(normal).collect(),
        Value::Object(members) => members.into_iter().map(|(key, it)| (key, normal(it))).collect(),
        other => other,
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Text whose awkward characters fall at every offset in the scanner's blocks.
fn text(random: &mut Rng) -> String {
    let awkward = [
        '"', '\\', '/', '\0', '\n', '\t', '\u{1f}', '\u{7f}', '\u{85}', 'é', '\u{2028}',
        '\u{2029}', '\u{2027}', '\u{feff}', '😀', '\r', '\u{8}', '\u{c}', '\u{20a9}', 'n',
    ];
    let (length, rarity) = (pick(random, &[3, 20, 200, 600]), pick(random, &[1, 4, 40, 200]));
    let character = |random: &mut Rng| match random.u8(..=rarity) {
        0 if random.bool() => random.char(..),
        0 | 1 => pick(random, &awkward),
        _ => random.alphanumeric(),
    };
    (0..random.usize(..length)).map(|_| character(random)).collect()
}

fn value(random: &mut Rng, depth: u8) -> Value {
    match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => (random.i64(..) >> random.u8(..64)).into(),
        3 => (random.u64(..) >> random.u8(..64)).into(),
        4 => ((random.f64() - 0.5) * 10f64.powi(random.i32(-30..30))).into(),
        5 => text(random).into(),
        6 | 7 => (0..random.u8(..5)).map(|_| value(random, depth - 1)).collect(),
        _ => (0..random.u8(..5)).map(|_| (text(random), value(random, depth - 1))).collect(),
    }
}

/// A document in one of three spellings: compact, indented, or with only ASCII.
fn document(random: &mut Rng) -> String {
    let value = value(random, 3);
    let escape = |unit: u16| {
        if unit < 128 { char::from(unit as u8).into() } else { format!("\\u{unit:04X}") }
    };
    match random.u8(..3) {
        0 => value.to_string(),
        1 => format!(" {value:#}\r\n"),
        _ => value.to_string().encode_utf16().map(escape).collect::<Vec<String>>().concat(),
    }
}

#[track_caller]
fn check_agreement(bytes: &[u8]) -> bool {
    let shown = String::from_utf8_lossy(bytes);
    let ours = Json::parse(bytes);
    match serde_json::from_slice::<Value>(bytes) {
        Ok(theirs) => assert_eq!(read(ours.expect(&shown)), normal(theirs), "{shown}"),
        // The grammar allows lone surrogates and numbers of any size, though serde_json does not.
        Err(why)
            if ["surrogate", "end of hex escape", "out of range"]
                .iter()
                .any(|it| why.to_string().contains(it)) => {}
        Err(why) => assert!(ours.is_err(), "{why}: {shown}"),
    }
    ours.is_ok()
}

#[test]
fn the_reader_agrees_with_serde_json_on_sound_and_damaged_documents() {
    let (mut random, mut refused) = (Rng::with_seed(8259), 0);
    for _ in 0..3000 {
        let sound = document(&mut random).into_bytes();
        assert!(check_agreement(&sound));
        for _ in 0..4 {
            let (mut damaged, at) = (sound.clone(), random.usize(..sound.len()));
            let byte = pick(&mut random, b"\"\\{}[],:-+.0eEun \n\0\x1f\x80\xc3\xff");
            match random.u8(..4) {
                0 => damaged.truncate(at),
                1 => damaged.insert(at, byte),
                2 => damaged[at] = byte,
                _ => drop(damaged.remove(at)),
            }
            refused += usize::from(!check_agreement(&damaged));
        }
    }
    assert!((4000..11_000).contains(&refused), "{refused} of 12000 were refused");
}

#[test]
fn a_run_of_backslashes_reads_alike_wherever_it_falls() {
    for (before, run) in (0..70).flat_map(|before| (0..70).map(move |run| (before, run))) {
        for after in ["", "\"", "n\"", "/\"", "u00e9\"", "x\"", "\n\""] {
            let document = [r#""\t"#, &"a".repeat(before), &"\\".repeat(run), after].concat();
            check_agreement(document.as_bytes());
        }
    }
}

fn write(value: &Value, out: &mut Writer) {
    match value {
        Value::Null => out.null(),
        Value::Bool(flag) => out.bool(*flag),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(signed), _) => out.integer(signed),
            (_, Some(unsigned)) => out.unsigned(unsigned),
            _ => out.number(number.as_f64().unwrap()),
        },
        Value::String(text) => out.string(text),
        Value::Array(items) => {
            out.open_array();
            items.iter().for_each(|item| write(item, out));
            out.close_array()
        }
        Value::Object(members) => {
            out.open_object();
            members.iter().for_each(|(key, value)| write(value, out.key(key)));
            out.close_object()
        }
    };
}

#[test]
fn serde_json_reads_back_what_the_writer_wrote_or_copied_on_one_line() {
    let mut random = Rng::with_seed(404);
    for _ in 0..3000 {
        let document = document(&mut random);
        let (mut written, mut copied) = (Writer::new(), Writer::new());
        write(&parse(&document), &mut written);
        copied.json(Json::parse(&document).unwrap());
        for text in [written.to_text(), copied.to_text()] {
            assert!(!text.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']), "{text}");
            assert_eq!(normal(parse(text)), normal(parse(&document)));
        }
    }
}

#[test]
fn numbers_are_written_and_read_exactly() {
    let mut random = Rng::with_seed(754);
    let written = |write: &dyn Fn(&mut Writer) -> &mut Writer| write(&mut Writer::new()).to_text();
    for _ in 0..5000 {
        let (signed, unsigned) =
            (random.i64(..) >> random.u8(..64), random.u64(..) >> random.u8(..64));
        assert_eq!(written(&|out| out.integer(signed)), signed.to_string());
        assert_eq!(written(&|out| out.unsigned(unsigned)), unsigned.to_string());
        for spelling in [format!("{signed}"), format!("{signed}.00"), format!("{signed:e}")] {
            let json = Json::parse(&spelling).unwrap();
            assert_eq!((json.as_i64(), json.as_u64()), (Some(signed), signed.try_into().ok()));
        }
        let spelling = unsigned.to_string();
        let json = Json::parse(&spelling).unwrap();
        assert_eq!((json.as_i64(), json.as_u64()), (unsigned.try_into().ok(), Some(unsigned)));

        let float = f64::from_bits(random.u64(..));
        let text = written(&|out| out.number(float));
        assert_eq!(
            Json::parse(&text).unwrap().as_f64(),
            float.is_finite().then_some(float),
            "{text}"
        );
    }
}

#[test]
fn a_lone_surrogate_becomes_the_replacement_character() {
    for (spelling, expected) in [
        (r#""\ud83d\ude00""#, "😀"),
        (r#""\ud83d""#, "\u{fffd}"),
        (r#""\ude00\ud83d""#, "\u{fffd}\u{fffd}"),
        (r#""\ud83d\u0041\ud83d\n""#, "\u{fffd}A\u{fffd}\n"),
        (r#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
    ] {
        assert_eq!(read(Json::parse(spelling).unwrap()), expected);
    }
}

#[test]
fn nesting_is_allowed_to_a_depth_of_64() {
    for (depth, allowed) in [(64, true), (65, false), (1_000_000, false)] {
        for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
            let document = format!("{}0{}", open.repeat(depth), close.repeat(depth));
            assert_eq!(Json::parse(&document).is_ok(), allowed);
        }
    }
}

#[test]
#[ignore = "needs MCPLET_TEST_DATA, a directory that holds json-test-suite.jsonl"]
fn the_reader_and_the_server_agree_with_json_test_suite() {
    static SERVER: mcplet::Server = mcplet::Server::new("empty", "1");
    let (mut client, suite) = (Client::new(&SERVER), crate::outside_data("json-test-suite.jsonl"));
    assert!(suite.lines().count() > 250);
    for case in suite.lines().map(parse) {
        let hex = case["hex"].as_str().unwrap();
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        let bytes: Vec<_> = (0..hex.len()).step_by(2).map(byte).collect();
        assert_eq!(case["valid"], check_agreement(&bytes), "{case}");
        let reply: Value = serde_json::from_slice(client.send(&bytes)).unwrap();
        assert_eq!(case["valid"], reply["error"]["code"] != -32700, "{case}: {reply}");
    }
}
