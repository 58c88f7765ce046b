//! Secrets, from the environment or a file. They never come as arguments, which any user can list.

use std::{env, fs};

use crate::{Error, Result, join, sys};

/// The value of `NAME`, or the text of the file that `NAME_FILE` names, without the byte order mark
/// and white space that editors put around it.
pub(super) fn read(name: &str) -> Result<Option<String>> {
    let file_name = join(&[name, "_FILE"]);
    let (source, text) = match (env::var_os(name), env::var_os(&file_name)) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => {
            return Err(Error::of(&["set ", name, " or ", &file_name, ", not both"]));
        }
        (Some(value), None) => (name, value.into_string().map_err(|_| "it is not UTF-8".into())),
        (None, Some(path)) => (&*file_name, fs::read_to_string(path).map_err(Error::from)),
    };
    // A tool's child would inherit it, and a tool that reads files could find it in /proc.
    sys::blank_variable(name);
    let text = text.map_err(|error| join(&[source, ": ", error.message()]))?;
    match text.strip_prefix("\u{feff}").unwrap_or(&text).trim_ascii() {
        "" => Err(Error::of(&[source, " is empty"])),
        secret => Ok(Some(secret.into())),
    }
}
