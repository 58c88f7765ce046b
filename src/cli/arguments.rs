//! Taking options from the command line, with errors that name them.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};

use pico_args::{Arguments, Keys};

use crate::error::Result;

/// The process's arguments, with `--name=value` as two, for the program's own options too.
pub(super) fn read() -> Arguments {
    let mut words: Vec<OsString> = Vec::new();
    for word in std::env::args_os().skip(1) {
        match word
            .to_str()
            .filter(|word| word.starts_with("--"))
            .and_then(|word| word.split_once('='))
        {
            Some((name, value)) => words.extend([name.into(), value.into()]),
            None => words.push(if word == "-h" { "--help".into() } else { word }),
        }
    }
    Arguments::from_vec(words)
}

// The wrappers are inlined so that pico-args' check of a short option, and the Unicode tables behind
// its panic, fold away.

#[inline(always)]
pub(super) fn flag(args: &mut Arguments, name: &'static str) -> bool {
    take_flag(args, name.into())
}

fn take_flag(args: &mut Arguments, key: Keys) -> bool {
    std::iter::repeat_with(|| args.contains(key)).take_while(|&found| found).count() > 0
}

/// Every value of an option.
#[inline(always)]
pub(super) fn values(args: &mut Arguments, name: &'static str) -> Result<Vec<String>> {
    take_values(args, name.into(), name)
}

fn take_values(args: &mut Arguments, key: Keys, name: &str) -> Result<Vec<String>> {
    let text = |word: &OsStr| Ok::<_, Infallible>(word.to_str().map(String::from));
    let mut values = Vec::new();
    loop {
        match args.opt_value_from_os_str(key, text) {
            Ok(None) => return Ok(values),
            Ok(Some(None)) => return Err(format!("the value of {name} is not UTF-8").into()),
            Ok(Some(Some(value))) if !value.starts_with("--") => values.push(value),
            _ => return Err(format!("{name} needs a value").into()),
        }
    }
}

/// The value of an option that may stand once.
#[inline(always)]
pub(super) fn value(args: &mut Arguments, name: &'static str) -> Result<Option<String>> {
    only(values(args, name), name)
}

fn only(values: Result<Vec<String>>, name: &str) -> Result<Option<String>> {
    let mut values = values?;
    if values.len() > 1 {
        Err(format!("{name} may be given once").into())
    } else {
        Ok(values.pop())
    }
}

/// Refuses whatever nobody has taken.
pub(super) fn finish(args: &mut Arguments) -> Result<()> {
    let rest = std::mem::replace(args, Arguments::from_vec(Vec::new())).finish();
    rest.first().map_or(Ok(()), |word| {
        Err(format!("unknown option {}; --help lists the options", word.display()).into())
    })
}
