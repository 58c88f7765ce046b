//! Account names from /etc/passwd. NSS is left alone: a static binary cannot load it, and on a sick
//! host it may hang.

use super::files;
use crate::text;

/// The local accounts, as read at one moment.
pub struct Accounts(String);

impl Accounts {
    pub fn read() -> Self {
        Self(files::text("/etc/passwd"))
    }

    /// The account's name, or its number if it has none here.
    pub fn name(&self, uid: u32) -> String {
        for line in text::lines(&self.0) {
            if text::parts(line, ":").nth(2).and_then(text::number) == Some(uid.into()) {
                return text::before(line, ":").into();
            }
        }
        format!("{}", u64::from(uid))
    }
}

/// The account that this server runs as.
pub fn own_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}
