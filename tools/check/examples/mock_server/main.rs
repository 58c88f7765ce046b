//! A server that is sound until told how to be broken: the subject of this crate's tests.
//!
//!     mock_server [--http ADDR] '{"set": {"/list/nextCursor": null}, "remove": ["/cache/ttlMs"]}'
//!     mock_server --record NAME [--needs=VARIABLE] [ARG...]
//!
//! With `--record` it is sound, and first writes how it was started to `~/started/NAME`.
//! Otherwise the argument edits `sound.json` by JSON pointer. The mock shares no code with mcplet, so that a
//! mistake there cannot hide itself here.

mod http;
mod protocol;
mod stdio;

use std::collections::BTreeMap;
use std::{env, fs};

use serde_json::{Value, json};

fn main() -> std::io::Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.as_slice() {
        [edits] => stdio::serve(&plan(edits)),
        [flag, address, edits] if flag == "--http" => http::serve(address, &plan(edits)),
        [flag, name, rest @ ..] if flag == "--record" => {
            let needs: Vec<&str> =
                rest.iter().filter_map(|arg| arg.strip_prefix("--needs=")).collect();
            record(name, rest)?;
            stdio::serve(&plan(&json!({"set": {"/needs": needs}}).to_string()))
        }
        _ => panic!("usage: mock_server [--http ADDR] EDITS"),
    }
}

/// Keeps the first start only: the checker's later ones may try other variables.
fn record(name: &str, args: &[String]) -> std::io::Result<()> {
    let folder = env::home_dir().expect("HOME is set").join("started");
    let variables: BTreeMap<String, String> = env::vars().collect();
    let start = json!({"args": args, "env": variables, "cwd": env::current_dir()?});
    fs::create_dir_all(&folder)?;
    if folder.join(name).exists() {
        Ok(())
    } else {
        fs::write(folder.join(name), start.to_string())
    }
}

/// The sound server's description, with `edits` applied.
fn plan(edits: &str) -> Value {
    let mut plan: Value = serde_json::from_str(include_str!("sound.json")).unwrap();
    // Large edits come in a file, as `@PATH`.
    let edits =
        edits.strip_prefix('@').map_or(edits.into(), |path| fs::read_to_string(path).unwrap());
    let edits: Value = serde_json::from_str(&edits).expect("the edits are JSON");
    for (pointer, value) in edits["set"].as_object().into_iter().flatten() {
        let (parent, key) = parent(&mut plan, pointer);
        parent.insert(key, value.clone());
    }
    for pointer in edits["remove"].as_array().into_iter().flatten() {
        let (parent, key) = parent(&mut plan, pointer.as_str().unwrap());
        parent.remove(&key).expect("the member to remove exists");
    }
    for (pointer, times) in edits["repeat"].as_object().into_iter().flatten() {
        let text = plan.pointer_mut(pointer).expect("the text to repeat exists");
        *text = text.as_str().unwrap().repeat(times.as_u64().unwrap() as usize).into();
    }
    plan
}

fn parent<'a>(
    plan: &'a mut Value,
    pointer: &str,
) -> (&'a mut serde_json::Map<String, Value>, String) {
    let (path, key) = pointer.rsplit_once('/').expect("a JSON pointer");
    let object = plan.pointer_mut(path).and_then(Value::as_object_mut);
    (object.expect("the parent exists"), key.replace("~1", "/"))
}
