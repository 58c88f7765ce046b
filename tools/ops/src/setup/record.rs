//! What `install` wrote, as opposed to what people have added. The record is saved before anything
//! that it lists is made and removed last, so an interrupted run can be repeated or undone.
//!
//! While it exists, the account and the program's copy are `install`'s own.

use super::change::Lines;
use super::{RECORD, Result};

const HEADER: &str = "# What mcplet-ops install made, for uninstall. Do not edit.";
const VERSION: &str = "version 1";

/// What a line of the record is about.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A directory that did not exist.
    Directory,
    /// A line of the policy.
    Policy,
    /// A line of `authorized_keys`.
    Key,
}

impl Kind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Directory => "directory ",
            Self::Policy => "policy ",
            Self::Key => "key ",
        }
    }
}

pub struct Record(pub Lines);

impl Record {
    pub fn read() -> Result<Self> {
        Self::new(Lines::read(RECORD)?)
    }

    fn new(mut lines: Lines) -> Result<Self> {
        if !lines.existed {
            lines.add(HEADER);
            lines.add(VERSION);
        }
        if !lines.iter().any(|line| line == VERSION) {
            return Err(format!("{RECORD} is from a newer mcplet-ops; use {}", super::PROGRAM));
        }
        Ok(Self(lines))
    }

    pub fn list(&self, kind: Kind) -> Vec<String> {
        self.0
            .iter()
            .filter_map(|line| line.strip_prefix(kind.prefix()).map(String::from))
            .collect()
    }

    pub fn add(&mut self, kind: Kind, item: &str) {
        if !self.list(kind).iter().any(|listed| listed == item) {
            self.0.add(&format!("{}{item}", kind.prefix()));
        }
    }

    pub fn remove(&mut self, kind: Kind, item: &str) {
        self.0.remove(|line| line.strip_prefix(kind.prefix()) == Some(item));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_version_1_is_read_and_a_newer_one_is_refused() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/installed-1");
        let record = Record::new(Lines::read(path).unwrap()).unwrap();
        assert_eq!(record.list(Kind::Directory), ["/usr/local/libexec"]);
        assert_eq!(record.list(Kind::Policy).last().unwrap(), "allow-log nginx");
        assert!(record.list(Kind::Key)[0].ends_with(" laptop"));
        assert!(Record::new(Lines::new(RECORD, Some(b"version 2\n"))).is_err());
    }
}
