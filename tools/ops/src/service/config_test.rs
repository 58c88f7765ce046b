//! The services' own configuration tests. One runs before a restart, because a daemon that still
//! serves with its old settings would not come back with broken ones.

use super::program::{self, Output, Program};
use super::{Elevator, Name, Result, Status};
use crate::host::files;
use crate::privilege;

struct Test {
    services: &'static [&'static str],
    command: &'static str,
    /// The file that the command reads. A host without it starts the service some other way.
    file: &'static str,
    /// The option with which the daemon is given another file.
    option: &'static str,
}

const fn test(
    services: &'static [&'static str],
    command: &'static str,
    file: &'static str,
    option: &'static str,
) -> Test {
    Test { services, command, file, option }
}

/// The first whose file exists is used.
const TESTS: &[Test] = &[
    test(&["nginx"], "nginx -t", "/etc/nginx/nginx.conf", "-c"),
    test(&["apache2"], "apache2ctl -t", "/etc/apache2/apache2.conf", "-f"),
    test(&["apache2"], "httpd -t", "/etc/apache2/httpd.conf", "-f"),
    test(&["httpd"], "httpd -t", "/etc/httpd/conf/httpd.conf", "-f"),
    test(&["ssh", "sshd"], "sshd -t", "/etc/ssh/sshd_config", "-f"),
    // Debian's start script adds this directory.
    test(
        &["dnsmasq"],
        "dnsmasq --test -7 /etc/dnsmasq.d,.dpkg-dist,.dpkg-old,.dpkg-new",
        "/etc/dnsmasq.d/README",
        "-C",
    ),
    test(&["dnsmasq"], "dnsmasq --test", "/etc/dnsmasq.conf", "-C"),
    test(&["unbound"], "unbound-checkconf", "/etc/unbound/unbound.conf", "-c"),
    test(&["named", "bind9"], "named-checkconf", "/etc/bind/named.conf", "-c"),
    test(&["nftables"], "nft -c -f /etc/nftables.conf", "/etc/nftables.conf", "-f"),
    test(
        &["lighttpd"],
        "lighttpd -t -f /etc/lighttpd/lighttpd.conf",
        "/etc/lighttpd/lighttpd.conf",
        "-f",
    ),
];

/// How these programs say that the account may not read a key, or write a pid file.
const NO_RIGHTS: &[&str] = &[
    "Permission denied",
    "Operation not permitted",
    "no hostkeys available",
    "does not exist or is empty",
];
/// sshd's test wants a directory that only the service's start makes.
const NOT_STARTED: &str = "Missing privilege separation directory";

/// A test that does not stand in a restart's way.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    NoneKnown,
    Passed,
    /// With the reason.
    NotRun(&'static str),
}

/// Fails, with the test's words, if the configuration is broken.
pub fn run(name: Name, status: &Status, via: Option<&Elevator>) -> Result<Verdict> {
    let name = super::stem(name.0);
    let applies = |test: &&Test| test.services.contains(&name) && super::exists(test.file);
    let Some(test) = TESTS.iter().find(applies) else { return Ok(Verdict::NoneKnown) };
    let mut command: Vec<_> = test.command.split(' ').collect();
    let Ok(program) = Program::find(command[0]) else {
        return Ok(Verdict::NotRun("the program that tests it was not found"));
    };
    command[0] = program.path();
    let pid = status.pid.or_else(|| super::pid_file(name));
    if pid.is_some_and(|pid| test.is_overridden(&files::text(format!("/proc/{pid}/cmdline")))) {
        return Ok(Verdict::NotRun("the service does not use the usual file"));
    }
    let via = via.filter(|via| via.permits(&command) == Some(true));
    match program::ask(&Elevator::wrap(via, &command)) {
        Ok(output) => judge(&output, via.is_some() || privilege::has_root()),
        Err(_) => Ok(Verdict::NotRun("the test did not finish")),
    }
}

impl Test {
    /// nginx rewrites its command line with spaces between the words.
    fn is_overridden(&self, command_line: &str) -> bool {
        let mut words = command_line.split(['\0', ' ']).skip_while(|word| *word != self.option);
        words.nth(1).is_some_and(|file| file != self.file)
    }
}

fn judge(output: &Output, as_root: bool) -> Result<Verdict> {
    // nginx also complains that it cannot open its log, and then goes on to test.
    let mut errors = output.stderr.lines().filter(|line| !line.contains("[alert]"));
    if output.code == Some(0) {
        Ok(Verdict::Passed)
    } else if output.stderr.contains(NOT_STARTED) {
        Ok(Verdict::NotRun("the test works only while the service runs"))
    } else if !as_root && errors.any(|line| NO_RIGHTS.iter().any(|words| line.contains(words))) {
        Ok(Verdict::NotRun("this account lacks the rights to run the test"))
    } else {
        Err(format!(
            "its configuration test failed, so it was left as it is. {}",
            output.complaint()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::service::recorded;

    #[test]
    fn a_typo_blocks_and_a_lack_of_rights_does_not() {
        let typo = judge(&recorded("systemd/nginx-typo"), false).unwrap_err();
        assert!(typo.contains("unknown directive"), "{typo}");
        let denied = recorded("systemd/nginx-denied");
        assert!(matches!(judge(&denied, false), Ok(Verdict::NotRun(_))));
        assert!(judge(&denied, true).is_err());
    }

    #[test]
    fn a_daemon_with_a_file_of_its_own_is_not_judged_by_the_usual_one() {
        let nginx = &TESTS[0];
        assert!(nginx.is_overridden("nginx: master process nginx -c /srv/nginx.conf\0"));
        assert!(!nginx.is_overridden("nginx\0-c\0/etc/nginx/nginx.conf\0"));
        assert!(!nginx.is_overridden("nginx: master process nginx -g daemon on;"));
    }
}
