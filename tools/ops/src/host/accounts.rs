//! Account names from /etc/passwd. NSS is left alone: a static binary cannot load it, and on a sick
//! host it may hang.

use super::files;

/// The local accounts, as read at one moment.
pub struct Accounts(String);

impl Accounts {
    pub fn read() -> Self {
        Self(files::text("/etc/passwd"))
    }

    /// The local groups, whose file has its names and numbers in the same fields.
    pub fn groups() -> Self {
        Self(files::text("/etc/group"))
    }

    /// The account's name, or its number if it has none here.
    pub fn name(&self, uid: u32) -> String {
        let name = self.0.lines().find_map(|line| {
            let mut fields = line.split(':');
            let name = fields.next()?;
            (fields.nth(1)?.parse() == Ok(uid)).then_some(name)
        });
        name.map_or_else(|| uid.to_string(), String::from)
    }
}

/// The account that this server runs as.
pub fn own_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}
