//! Keeping the keys in step with their file.

use std::fs::File;
use std::io::Read;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::Trust;
use super::keys::{self, Key};
use crate::error::{Error, Result};
use crate::stderr::report;
use crate::sync::lock;

const INTERVAL: Duration = Duration::from_secs(1);
const MOST_BYTES: u64 = 1 << 20;

/// The bytes of the file, or why it cannot be read. Comparing these sees every change, where a
/// time stamp misses two writes in one tick and a link that is pointed at an older file.
type Contents = Result<Vec<u8>, String>;

fn read(path: &str) -> Contents {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MOST_BYTES => Err("it is over 1 MiB".into()),
        Ok(_) => Ok(bytes),
        Err(error) => Err(error.to_string()),
    }
}

fn load(label: &str, contents: &Contents) -> Result<Vec<Key>> {
    let (keys, skipped) = keys::read(contents.as_ref()?)?;
    skipped.iter().for_each(|note| report(format!("{label}{note}")));
    Ok(keys)
}

/// Reads the file, and starts the thread that reads it again for as long as the result is held.
pub(super) fn start(path: String) -> Result<Arc<Mutex<Trust>>> {
    let (label, mut last) = (format!("--oauth-jwks {path}: "), read(&path));
    let keys = load(&label, &last).map_err(|why| format!("{label}{}", why.message()))?;
    if keys.is_empty() {
        return Err(Error::from(format!("{label}it has no key for RS256, ES256 or EdDSA")));
    }
    let trust = Arc::new(Mutex::new(Trust::new(keys)));
    let shared = Arc::downgrade(&trust);
    thread::Builder::new().spawn(move || {
        loop {
            thread::sleep(INTERVAL);
            let (Some(trust), contents) = (shared.upgrade(), read(&path)) else { return };
            if contents == last {
                continue;
            }
            match load(&label, &contents) {
                Ok(keys) => {
                    let count = keys.len().to_string();
                    *lock(&trust) = Trust::new(keys);
                    report(format!("{label}read again; keys in use: {count}"));
                }
                Err(why) => {
                    report(format!("{label}{}; the earlier keys stay in use", why.message()))
                }
            }
            last = contents;
        }
    })?;
    Ok(trust)
}
