//! Whether the host's SSH server will let the account's keys in. Its configuration is only read.

use super::account::NAME;
use super::{HOME, KEYS, Result};
use crate::host;
use crate::service::program::{self, Program};

pub enum Server {
    /// With the settings that `sshd -T` gives for the account, or why it gave none.
    OpenSsh(Result<String>),
    Dropbear,
    Absent,
}

impl Server {
    pub fn examine() -> Self {
        let Ok(sshd) = Program::find("sshd") else {
            return if Program::find("dropbear").is_ok() { Self::Dropbear } else { Self::Absent };
        };
        let connection = format!("user={NAME},host=localhost,addr=127.0.0.1");
        let output = program::ask(&[sshd.path(), "-T", "-C", &connection]);
        Self::OpenSsh(output.and_then(|output| output.checked().map(String::from)))
    }

    /// Each word of a setting, over all its lines.
    fn words(&self, setting: &str) -> Vec<&str> {
        let Self::OpenSsh(Ok(settings)) = self else { return Vec::new() };
        let lines = settings.lines().filter_map(|line| line.split_once(' '));
        lines.filter(|line| line.0 == setting).flat_map(|line| line.1.split(' ')).collect()
    }

    /// Fails if sshd would give the key another program than the one that its line names.
    pub fn check_forced_command(&self) -> Result<()> {
        match self.words("forcecommand")[..] {
            [] | ["none"] => Ok(()),
            _ => Err(match_block("would give the key its own ForceCommand", "ForceCommand none")),
        }
    }

    /// What would keep the keys out, each with its remedy.
    pub fn obstacles(&self) -> Vec<String> {
        match self {
            Self::Absent => return vec!["found neither sshd nor dropbear; install one".into()],
            Self::OpenSsh(Err(why)) => return vec![format!("could not check the settings: {why}")],
            Self::Dropbear => return Vec::new(),
            Self::OpenSsh(Ok(_)) => {}
        }
        let mut found = Vec::from_iter(self.check_forced_command().err());
        let names_account = |pattern: &&str| {
            let user = pattern.split('@').next().unwrap_or_default();
            matches_pattern(user.as_bytes(), NAME.as_bytes())
        };
        for list in ["AllowUsers", "AllowGroups", "DenyUsers", "DenyGroups"] {
            let patterns = self.words(&list.to_ascii_lowercase());
            let (allows, is_named) =
                (list.starts_with("Allow"), patterns.iter().any(names_account));
            if !patterns.is_empty() && allows != is_named {
                let (verb, place) = if allows { ("add", "to") } else { ("take", "out of") };
                found.push(format!(
                    "sshd refuses the account; {verb} {NAME} {place} {list} in sshd_config, and reload sshd"
                ));
            }
        }
        let files = [".ssh/authorized_keys", "%h/.ssh/authorized_keys", KEYS];
        let needs: [(_, &[_], _); 4] = [
            ("PubkeyAuthentication", &["yes"], "takes no keys"),
            ("AuthenticationMethods", &["publickey", "any"], "wants more than a key"),
            ("AuthorizedKeysFile", &files, &*format!("does not look for keys in {HOME}")),
            ("ChrootDirectory", &["none"], "would hide the host from the server"),
        ];
        for (setting, good, trouble) in needs {
            let words = self.words(&setting.to_ascii_lowercase());
            if !words.is_empty() && !words.iter().any(|word| good.contains(word)) {
                found.push(match_block(trouble, &format!("{setting} {}", good[0])));
            }
        }
        found
    }

    /// The commands for the operator's own machine. The private key is guessed from `key_file`.
    pub fn how_to_connect(&self, key_file: Option<&str>) -> String {
        let is_plain = |name: &&str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        let key = key_file.and_then(|path| path.rsplit('/').next()?.strip_suffix(".pub"));
        let key = key.filter(is_plain).unwrap_or("mcplet");
        let host = Some(host::name()).filter(is_plain).unwrap_or("HOST");
        let session = std::env::var("SSH_CONNECTION").unwrap_or_default();
        let port = session.split(' ').nth(3).or(self.words("port").first().copied());
        let port = port.filter(|&port| port != "22").map(|port| format!("-p {port} "));
        let port = port.unwrap_or_default();
        let ssh = format!("ssh -T {port}-i ~/.ssh/{key} -o IdentitiesOnly=yes {NAME}@{host}");
        format!(
            "\nOn your own machine, with the name by which you reach this host after the @:\n\n    \
             {ssh} </dev/null && echo works\n    claude mcp add {} -- {ssh}",
            host.split('.').next().unwrap_or(host)
        )
    }
}

fn match_block(trouble: &str, line: &str) -> String {
    format!(
        "sshd {trouble}; end sshd_config with the lines `Match User {NAME}` and `{line}`, and reload sshd"
    )
}

/// sshd's patterns: `*` is any text, and `?` any one character.
fn matches_pattern(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|at| matches_pattern(rest, &name[at..])),
        ([first, rest @ ..], [letter, name @ ..]) => {
            (first == letter || *first == b'?') && matches_pattern(rest, name)
        }
        _ => pattern.is_empty() && name.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_setting_that_keeps_the_key_out_is_named() {
        let obstacles = |settings: &str| Server::OpenSsh(Ok(settings.into())).obstacles();
        for fine in [
            "allowusers pi\nallowusers mcplet-???@10.*",
            "denyusers mcplet\nallowgroups *",
            "authorizedkeysfile /etc/keys/%u .ssh/authorized_keys\nforcecommand none",
        ] {
            assert_eq!(obstacles(fine), [""; 0]);
        }
        for (settings, remedy) in [
            ("allowusers pi", "add mcplet-ops to AllowUsers"),
            ("denygroups m*s", "take mcplet-ops out of DenyGroups"),
            ("authorizedkeysfile /etc/keys/%u", "`AuthorizedKeysFile .ssh/authorized_keys`"),
            ("authenticationmethods publickey,password", "`AuthenticationMethods publickey`"),
            ("forcecommand /bin/menu", "`ForceCommand none`"),
        ] {
            assert!(
                matches!(&obstacles(settings)[..], [one] if one.contains(remedy)),
                "{settings}"
            );
        }
    }
}
