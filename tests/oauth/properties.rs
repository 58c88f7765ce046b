//! Seeded properties of the JWT parser.

use fastrand::Rng;
use serde_json::json;

use crate::Protected;
use crate::issuer::{ISSUER, RESOURCE, SIGNED, now, signed};

#[test]
fn no_edit_of_a_remembered_token_is_taken() {
    let (server, mut random) = (Protected::start(SIGNED, &[]), Rng::with_seed(1));
    for algorithm in ["RS256", "ES256", "EdDSA"] {
        let token = signed()["tokens"][algorithm].as_str().unwrap().to_owned();
        server.accepts(&token);
        for _ in 0..200 {
            // Base64 has spare bits at the end of each part, so half of the edits go there.
            let ends = token.match_indices('.').map(|(at, _)| at).chain([token.len()]);
            let end = random.choice(ends.collect::<Vec<_>>()).unwrap();
            let at = if random.bool() { end - random.usize(..3) } else { random.usize(..=end) };
            let cut = at..token.len().min(at + random.usize(..3));
            let symbols =
                [random.alphanumeric(), random.alphanumeric(), '.', '=', '-', '_', '+', 'é'];
            let put: String = (0..random.usize(..3)).map(|_| symbols[random.usize(..8)]).collect();
            let mut edited = token.clone();
            edited.replace_range(cut, &put);
            assert_eq!(server.caller(&edited).is_ok(), edited == token, "{edited}");
        }
    }
}

/// `text` as a JSON string, with some characters escaped.
fn spell(text: &str, random: &mut Rng) -> String {
    let units = text.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() && random.u8(..4) > 0 => char::from(byte).into(),
        _ => format!("\\u{unit:04x}"),
    });
    format!("\"{}\"", units.collect::<String>())
}

#[test]
fn signed_claims_are_taken_exactly_when_each_needed_one_stands_once_and_is_right() {
    let ((server, key), mut random) = (Protected::with_key(&[]), Rng::with_seed(2));
    let (mut taken, mut refused) = (0, 0);
    for _ in 0..400 {
        let name: String = (0..random.usize(1..9)).map(|_| random.char('\0'..'\u{3000}')).collect();
        let right = [
            ("iss", spell(ISSUER, &mut random)),
            ("aud", spell(RESOURCE, &mut random)),
            ("sub", spell(&name, &mut random)),
            ("exp", format!("{}e1", now() / 10 + 360)),
        ];
        let mut members = vec![("other", json!({"sub": "bob", "exp": [[]]}).to_string())];
        let mut sound = true;
        for (claim, value) in right {
            let wrong = ["null", "true", "0", "1e999", r#""""#, "[]", "{}", "[[7]]"];
            let wrong = String::from(wrong[random.usize(..wrong.len())]);
            let fault = random.u8(..20);
            sound &= fault > 3;
            let values = match fault {
                0 => vec![],
                1 => vec![wrong],
                2 => vec![value, wrong],
                3 => vec![value.clone(), value],
                _ => vec![value],
            };
            members.extend(values.into_iter().map(|value| (claim, value)));
        }
        random.shuffle(&mut members);
        let members = members.iter().map(|(claim, value)| {
            let space = ["", " ", "\r\n\t"][random.usize(..3)];
            format!("{space}{}{space}:{space}{value}", spell(claim, &mut random))
        });
        let claims = format!("{{{}}}", members.collect::<Vec<_>>().join(","));
        let caller = server.caller(&key.sign(&key.header, &claims));
        assert_eq!(caller.ok(), sound.then_some(name), "{claims}");
        *(if sound { &mut taken } else { &mut refused }) += 1;
    }
    assert!(taken > 100 && refused > 100, "{taken} taken and {refused} refused");
}
