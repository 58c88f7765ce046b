//! Taking options from the command line, with errors that name them.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};

use pico_args::{Arguments, Keys};

use crate::json::Json;
use crate::{Error, Result};

/// The process's arguments, with `--name=value` as two, for the program's own options too.
pub(super) fn read() -> Arguments {
    let mut words = Vec::new();
    for word in std::env::args_os().skip(1) {
        match word.to_str().and_then(name_and_value) {
            Some(parts) => parts.iter().for_each(|part| words.push(part.into())),
            None => words.push(if word == "-h" { "--help".into() } else { word }),
        }
    }
    Arguments::from_vec(words)
}

/// The two parts of `--name=value`. It searches bytes, because `split_once` would link more code.
fn name_and_value(word: &str) -> Option<[&str; 2]> {
    let equals = word.bytes().position(|byte| byte == b'=').filter(|_| word.starts_with("--"))?;
    Some([word.get(..equals)?, word.get(equals + 1..)?])
}

// The wrappers are inlined so that pico-args' check of a short option, and the Unicode tables behind
// its panic, fold away.

#[inline(always)]
pub(super) fn flag(args: &mut Arguments, name: &'static str) -> bool {
    take_flag(args, name.into())
}

fn take_flag(args: &mut Arguments, key: Keys) -> bool {
    let mut found = false;
    while args.contains(key) {
        found = true;
    }
    found
}

/// Every value of an option.
#[inline(always)]
pub(super) fn values(args: &mut Arguments, name: &'static str) -> Result<Vec<String>> {
    take_values(args, name.into(), name)
}

fn take_values(args: &mut Arguments, key: Keys, name: &str) -> Result<Vec<String>> {
    let text = |word: &OsStr| Ok::<_, Infallible>(word.to_string_lossy().into_owned());
    let mut values = Vec::new();
    loop {
        match args.opt_value_from_os_str(key, text) {
            Ok(None) => return Ok(values),
            Ok(Some(value)) if !value.starts_with("--") => values.push(value),
            _ => return Err(Error::of(&[name, " needs a value"])),
        }
    }
}

/// The value of an option that may stand once.
#[cfg(any(feature = "http", feature = "tasks"))]
#[inline(always)]
pub(super) fn value(args: &mut Arguments, name: &'static str) -> Result<Option<String>> {
    only(values(args, name), name)
}

#[cfg(any(feature = "http", feature = "tasks"))]
fn only(values: Result<Vec<String>>, name: &str) -> Result<Option<String>> {
    let mut values = values?;
    if values.len() > 1 { Err(Error::of(&[name, " may be given once"])) } else { Ok(values.pop()) }
}

pub(super) fn number(text: &str) -> Option<u32> {
    Json::parse_text(text).ok()?.as_u64()?.try_into().ok()
}

/// Refuses whatever nobody has taken.
pub(super) fn finish(args: &mut Arguments) -> Result<()> {
    // Leaked, so that no code to drop it is linked.
    let rest: &[OsString] =
        std::mem::replace(args, Arguments::from_vec(Vec::new())).finish().leak();
    let Some(word) = rest.first() else { return Ok(()) };
    Err(Error::of(&["unknown option ", &word.to_string_lossy(), "; --help lists the options"]))
}
