//! Reading the file of the issuer's keys, and telling whether it has changed.

use std::fs::File;
use std::io::Read;

use super::algorithm::NAMES;
use super::keys::{self, Key};
use crate::error::Result;
use crate::stderr::report;

const MOST_BYTES: u64 = 1 << 20;

/// The bytes of the file, or why it cannot be read. Comparing these sees every change, where a
/// time stamp misses two writes in one tick and a link that is pointed at an older file.
type Contents = Result<Vec<u8>, String>;

pub(super) struct KeyFile {
    path: String,
    last: Contents,
}

fn read(path: &str) -> Contents {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MOST_BYTES => Err("it is over 1 MiB".into()),
        Ok(_) => Ok(bytes),
        Err(error) => Err(error.to_string()),
    }
}

impl KeyFile {
    /// At start-up the file must hold a usable key.
    pub fn open(path: &str) -> Result<(KeyFile, Vec<Key>)> {
        let file = KeyFile { path: path.into(), last: read(path) };
        match file.keys().map_err(|why| file.about(why.message()))? {
            keys if keys.is_empty() => {
                Err(file.about(&format!("it has no key for {NAMES}")).into())
            }
            keys => Ok((file, keys)),
        }
    }

    /// Reads the file again, and hands over its keys if it has changed and is sound.
    pub fn reload(&mut self, replace: impl FnOnce(Vec<Key>)) {
        let contents = read(&self.path);
        if contents == self.last {
            return;
        }
        self.last = contents;
        report(self.about(&match self.keys() {
            Ok(keys) => {
                let count = keys.len();
                replace(keys);
                format!("read again; keys in use: {count}")
            }
            Err(why) => format!("{}; the earlier keys stay in use", why.message()),
        }));
    }

    fn keys(&self) -> Result<Vec<Key>> {
        let (keys, skipped) = keys::read(self.last.as_ref()?)?;
        skipped.iter().for_each(|note| report(self.about(note)));
        Ok(keys)
    }

    fn about(&self, words: &str) -> String {
        format!("--oauth-jwks {}: {words}", self.path)
    }
}
