//! Secrets, from the environment or a file. They never come as arguments, which any user can list.

use std::{env, fs};

use crate::error::{Error, Result};
use crate::stderr::report;
use crate::sys;

/// The value of `NAME`, or the text of the file that `NAME_FILE` names, without the byte order mark
/// and white space that editors put around it.
pub(super) fn read(name: &str) -> Result<Option<String>> {
    let file_name = format!("{name}_FILE");
    let (source, text) = match (env::var_os(name), env::var_os(&file_name)) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => return Err(format!("set {name} or {file_name}, not both").into()),
        (Some(value), None) => {
            // A tool's child would inherit it, and a tool that reads files could find it in /proc.
            if !sys::blank_variable(name) {
                report(format!(
                    "{name} stays in the environment, since other threads may be reading that; use {file_name} to keep it from child processes"
                ));
            }
            (name, value.into_string().map_err(|_| "it is not UTF-8".into()))
        }
        (None, Some(path)) => (&*file_name, fs::read_to_string(path).map_err(Error::from)),
    };
    let text = text.map_err(|error| format!("{source}: {}", error.message()))?;
    match text.strip_prefix("\u{feff}").unwrap_or(&text).trim_ascii() {
        "" => Err(format!("{source} is empty").into()),
        secret => Ok(Some(secret.into())),
    }
}
