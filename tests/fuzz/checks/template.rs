//! A URI that matches a template is that template's expansion, and no value climbs out of a folder.
//! Any harmless value, once expanded, is matched back.

use std::cell::RefCell;

use mcplet::testing::Client;
use mcplet::{Server, resource};

#[resource("a://{x}/and/{y}.txt")]
async fn segments(x: &str, y: &str) -> String {
    format!("a://{x}/and/{y}.txt\0{x}\0{y}")
}

#[resource("b://top/{+x}")]
async fn path(x: &str) -> String {
    format!("b://top/{x}\0{x}")
}

#[resource("c://é{x}é{?y,z}")]
async fn query(x: &str, y: Option<&str>, z: Option<&str>) -> String {
    format!("c://é{x}é\0{x}\0{}\0{}", y.unwrap_or_default(), z.unwrap_or_default())
}

static SERVER: Server =
    Server::new("fuzz", "1").resources(&[segments::RESOURCE, path::RESOURCE, query::RESOURCE]);

thread_local!(static CLIENT: RefCell<Client> = RefCell::new(Client::new(&SERVER)));

/// The template with its values put in as they are, and then each value.
fn read(uri: &str) -> Option<Vec<String>> {
    let response = CLIENT.with_borrow_mut(|client| client.read(uri));
    assert!(matches!(response.error_code(), None | Some(-32602)), "{response}");
    (!response.is_error()).then(|| response.text().split('\0').map(String::from).collect())
}

fn climbs(value: &str) -> bool {
    value.starts_with(['/', '\\']) || value.split(['/', '\\']).any(|segment| segment == "..")
}

/// Percent-decodes a URI in which every escape is whole.
fn decode(uri: &str) -> Vec<u8> {
    let mut pieces = uri.split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    bytes
}

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Some(found) = read(text) {
        assert_eq!(found[0].as_bytes(), decode(text.split('?').next().unwrap()));
        assert!(!found[1..].iter().any(|value| climbs(value)), "{found:?}");
    }
    let value: String = text.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let harmless = !text.is_empty() && !text.contains('\0') && !climbs(text);
    for (uri, count) in [
        (format!("a://{value}/and/{value}.txt"), 2),
        (format!("b://top/{value}"), 1),
        (format!("c://é{value}é?z={value}&y={value}"), 3),
    ] {
        let values = read(&uri).map(|found| found[1..].to_vec());
        assert_eq!(values, harmless.then(|| vec![text.to_owned(); count]), "{uri}");
    }
}
