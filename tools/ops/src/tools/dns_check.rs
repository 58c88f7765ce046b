//! How each of this host's resolvers answers. A lookup carries its name to whoever serves the
//! domain, so only names that the operator has allowed are looked up.

use super::{fail, fail_about, given};
use crate::config::{Config, how_to_set};
use crate::dns::{self, Record};
use crate::host::resolvers::{self, RESOLV_CONF, ResolvConf};
use crate::target::{self, Host};
use crate::text::{self, Listed};
use crate::{deadline, host};
use mcplet::{Result, Schema, tool};
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::thread;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(3);
/// The C library uses no more than these.
const MAX_NAMESERVERS: usize = 3;
const MAX_SEARCH: usize = 6;
const MAX_SERVERS: usize = 10;
const MAX_ADDRESSES: usize = 8;

#[derive(Schema)]
pub struct DnsCheck {
    warnings: Vec<String>,
    host: &'static str,
    /// `.` is the root, whose name servers were asked for.
    name: String,
    /// What /etc/hosts says, which programs use without asking a resolver.
    hosts_file: Option<Vec<String>>,
    resolvers: Vec<Answer>,
}

#[derive(Schema)]
pub struct Answer {
    server: String,
    /// nameserver, or forwarder for one to which a resolver on this host is set to pass questions.
    role: &'static str,
    /// The file that names it.
    source: String,
    /// answered, no_such_name, no_records, server_failure, refused, error, no_answer, not_listening,
    /// unreachable or not_asked.
    outcome: &'static str,
    /// The name that answered, if a search domain completed it.
    completed: Option<String>,
    addresses: Option<Vec<String>>,
    milliseconds: Option<f64>,
    detail: Option<String>,
}

/// Ask each of this host's DNS resolvers, and the forwarders of a local one, for a name: each one's
/// answer and time.
#[tool(read_only)]
pub fn dns_check(
    #[state] config: &Config,
    /// A target's name that whoami lists. Omit for the first of them, or else the DNS root.
    name: Option<&str>,
) -> Result<DnsCheck> {
    let name = choose_name(config, given(name))?;
    let mut warnings = Vec::new();
    let conf = ResolvConf::read().unwrap_or_else(|error| {
        warnings.push(format!("cannot read {RESOLV_CONF}: {error}"));
        ResolvConf::default()
    });
    let mut answers = servers(&conf, &mut warnings);
    let candidates = candidates(&name, &conf.search);
    let until = Instant::now() + TIME_LIMIT;
    // All at once, so that one silent server does not use up the others' time.
    thread::scope(|scope| {
        for answer in &mut answers {
            let ask = || answer.ask(&name, &candidates, until);
            if let Err(error) = thread::Builder::new().spawn_scoped(scope, ask) {
                warnings.push(format!("a server was not asked, for lack of a thread: {error}"));
            }
        }
    });
    for Answer { server, role, outcome, .. } in &answers {
        if *outcome != "answered" {
            warnings.push(format!("the {role} {server} failed: {outcome}"));
        }
    }
    let hosts_file = Some(shown(&resolvers::in_hosts_file(&name))).filter(|it| !it.is_empty());
    // It is usual for /etc/hosts to put the host's own name on loopback.
    if let Some(listed) = hosts_file.as_ref().filter(|_| !is_own(&name)) {
        warnings.extend(answers.iter().find_map(|answer| answer.disagreement(listed)));
    }
    let name = if name.is_empty() { ".".into() } else { name };
    Ok(DnsCheck { warnings, host: host::name(), name, hosts_file, resolvers: answers })
}

/// The name to look up, which is empty for the root.
fn choose_name(config: &Config, written: Option<&str>) -> Result<String> {
    let targets = config.targets.iter().chain(config.urls.iter().map(|url| &url.authority));
    let mut allowed = targets.filter_map(|target| match &target.host {
        Host::Name(name) => Some(name),
        Host::Address(_) => None,
    });
    let written = match written {
        None => return Ok(allowed.find(|name| *name != "localhost").cloned().unwrap_or_default()),
        Some(".") => return Ok(String::new()),
        Some(written) => written,
    };
    let Ok(Host::Name(name)) = Host::parse(written) else {
        return Err(fail_about("name ", written, &"expected a host name, with no port or scheme"));
    };
    if !is_own(&name) && !allowed.any(|known| *known == name) {
        let how = how_to_set(&format!("--allow-target {name}"));
        return Err(fail(format_args!(
            "{name} is not allowed; to allow it, {how}. With no name, dns_check still tests the resolvers"
        )));
    }
    Ok(name)
}

fn is_own(name: &str) -> bool {
    name == "localhost" || name.eq_ignore_ascii_case(host::name())
}

/// The servers to ask, each once.
fn servers(conf: &ResolvConf, warnings: &mut Vec<String>) -> Vec<Answer> {
    let named = conf.servers.iter().take(MAX_NAMESERVERS);
    let mut all: Vec<_> = named.map(|it| Answer::new(it, "nameserver", RESOLV_CONF)).collect();
    if all.is_empty() {
        warnings.push(format!("{RESOLV_CONF} names no nameserver, so programs ask this host"));
        all.push(Answer::new("127.0.0.1", "nameserver", "the C library's default"));
    }
    if conf.servers.len() > MAX_NAMESERVERS {
        warnings.push(format!("programs use only the first {MAX_NAMESERVERS} in {RESOLV_CONF}"));
    }
    let is_local = |it: &Answer| it.address().is_some_and(|address| address.ip().is_loopback());
    if all.iter().any(is_local) {
        for (server, source) in resolvers::forwarders() {
            if all.len() < MAX_SERVERS && all.iter().all(|known| known.server != server) {
                all.push(Answer::new(&server, "forwarder", &source));
            }
        }
    }
    all
}

/// The names that the C library would try for `name`, in its order.
fn candidates(name: &str, search: &[String]) -> Vec<String> {
    let domains = search.iter().filter(|domain| !name.is_empty() && *domain != ".");
    let mut names: Vec<_> = domains.take(MAX_SEARCH).map(|it| format!("{name}.{it}")).collect();
    names.insert(if name.contains('.') { 0 } else { names.len() }, name.into());
    names
}

fn shown(addresses: &[IpAddr]) -> Vec<String> {
    addresses.iter().take(MAX_ADDRESSES).map(IpAddr::to_string).collect()
}

impl Answer {
    fn new(server: &str, role: &'static str, source: &str) -> Self {
        Self {
            server: text::excerpt(server, 100),
            role,
            source: text::excerpt(source, 200),
            outcome: "not_asked",
            completed: None,
            addresses: None,
            milliseconds: None,
            detail: None,
        }
    }

    fn address(&self) -> Option<SocketAddr> {
        resolvers::address(&self.server)
    }

    /// A warning, if this answer has none of the addresses of its IP version that /etc/hosts lists.
    fn disagreement(&self, listed: &[String]) -> Option<String> {
        let answered = self.addresses.as_ref()?;
        let is_v6 = answered.first()?.contains(':');
        let is_comparable = listed.iter().any(|it| it.contains(':') == is_v6);
        (is_comparable && !listed.iter().any(|it| answered.contains(it))).then(|| {
            let (listed, server, answered) = (Listed(listed), &self.server, Listed(answered));
            format!("programs use {listed} from /etc/hosts, but {server} answers {answered}")
        })
    }

    fn ask(&mut self, name: &str, candidates: &[String], until: Instant) {
        let Some(server) = self.address() else {
            self.detail = Some("this is not an IP address".into());
            return;
        };
        let start = Instant::now();
        let records: &[_] =
            if name.is_empty() { &[Record::Ns] } else { &[Record::A, Record::Aaaa] };
        for candidate in candidates {
            for &record in records {
                self.record(dns::ask(server, candidate, record, until));
                if self.outcome != "no_records" {
                    break;
                }
            }
            if self.outcome == "answered" && candidate != name {
                self.completed = Some(candidate.clone());
            }
            if !matches!(self.outcome, "no_such_name" | "no_records") {
                break;
            }
        }
        self.milliseconds = Some(target::milliseconds(start));
    }

    fn record(&mut self, reply: std::io::Result<dns::Reply>) {
        let (outcome, detail) = match reply {
            Ok(reply) => match reply.code {
                0 if reply.has_records => {
                    self.addresses = Some(shown(&reply.addresses)).filter(|it| !it.is_empty());
                    ("answered", None)
                }
                0 => ("no_records", None),
                2 => (
                    "server_failure",
                    Some("SERVFAIL: it could not get or validate an answer".into()),
                ),
                3 => ("no_such_name", None),
                5 => (
                    "refused",
                    Some(
                        "REFUSED: it does not serve this host, or has no working forwarder".into(),
                    ),
                ),
                code => ("error", Some(format!("response code {code}"))),
            },
            Err(error) if deadline::has_passed(&error) => ("no_answer", None),
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => ("not_listening", None),
            Err(error) => ("unreachable", Some(error.to_string())),
        };
        (self.outcome, self.detail) = (outcome, detail);
    }
}
