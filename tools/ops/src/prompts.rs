//! The runbooks, which walk a model through the tools. Each is a skill, and a prompt with its text.

use crate::text::Quoted;
use mcplet::{Skill, prompt, skill};
use std::fmt::Display;

pub const OUTAGE: Skill = skill!("skills/diagnose-outage");
pub const DISK: Skill = skill!("skills/diagnose-disk");

/// Find out why a site or service on this host is down, and mend it.
#[prompt]
pub fn diagnose_outage(
    /// What is down: a service, a port or a URL.
    subject: Option<&str>,
) -> String {
    let subject: &dyn Display = match subject {
        Some(subject) => &Quoted(subject),
        None => &"a service",
    };
    format!("On this host, {subject} seems to be down. {}", OUTAGE.instructions())
}

/// Find out what is filling a disk on this host.
#[prompt]
pub fn diagnose_disk(
    /// A path on the disk that is full.
    path: Option<&str>,
) -> String {
    let (disk, path): (_, &dyn Display) = match path {
        Some(path) => ("the disk that holds ", &Quoted(path)),
        None => ("a disk", &""),
    };
    format!("On this host, {disk}{path} seems to be full. {}", DISK.instructions())
}
