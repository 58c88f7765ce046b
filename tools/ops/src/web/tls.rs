//! https through the host's own `openssl`, or else its `curl`. A TLS library would double the size
//! of this program, and would not know which issuers the host trusts.
//!
//! Either is given the address that was permitted, so it resolves nothing. The request is sent even
//! if the certificate is bad: it holds no secret, and the status is part of the diagnosis.

use super::{Certificate, Head, Reply, Url, exchange, no_answer, request};
use crate::service::program::{self, Program};
use crate::target::{Failure, Host};
use crate::{deadline, host, text};
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// The time that a program gets for its own work, beyond the caller's timeout.
const GRACE: Duration = Duration::from_secs(5);

const PEM_START: &str = "-----BEGIN CERTIFICATE-----";
const PEM_END: &str = "-----END CERTIFICATE-----\n";

pub fn get(address: SocketAddr, url: &Url, until: Instant) -> Reply {
    let reply = if let Ok(openssl) = Program::find("openssl") {
        with_openssl(&openssl, address, url, until).map_err(|error| format!("openssl: {error}"))
    } else if let Ok(curl) = Program::find("curl") {
        with_curl(&curl, address, url, until)
    } else {
        Err("https needs openssl or curl, and this host has neither".into())
    };
    reply.unwrap_or_else(|why| {
        Failure("not_checked", format!("the port is open, but nothing more is known; {why}")).into()
    })
}

fn with_openssl(
    openssl: &Program,
    address: SocketAddr,
    url: &Url,
    until: Instant,
) -> io::Result<Reply> {
    let (address, ip) = (address.to_string(), url.authority.host.to_string());
    let mut arguments = vec!["s_client", "-ign_eof", "-connect", &address];
    match &url.authority.host {
        Host::Name(name) => arguments.extend(["-servername", name, "-verify_hostname", name]),
        Host::Address(_) => arguments.extend(["-verify_ip", &ip]),
    }
    let is_enough = |printed: &[u8]| head(&text::lossy(printed)) != Head::Unfinished;
    let (printed, ended) = converse(openssl, &arguments, &request(url), until, is_enough)?;

    // Whatever follows the certificate may be the server's own text.
    let (handshake, pem) = match printed.split_once(PEM_START) {
        Some((before, rest)) => (before, rest.split_once(PEM_END).map(|(pem, _)| pem)),
        None => (&*printed, None),
    };
    // An error is `THREAD:error:CODE:SSL routines:FUNCTION:REASON:FILE:LINE`.
    let error =
        printed.lines().find_map(|line| line.split_once(":SSL routines:")?.1.split(':').nth(1));
    let error = error.map(|reason| text::excerpt(reason, 100));
    let Some(pem) = pem else {
        return match (ended, error) {
            (Err(error), _) if deadline::has_passed(&error) => Ok(no_answer().into()),
            (_, Some(reason)) => Ok(Failure("tls_failed", reason).into()),
            _ if handshake.contains("CONNECTED") => {
                Ok(Failure::new("tls_failed", &"it hung up during the handshake").into())
            }
            _ => Err(io::Error::other(text::excerpt(handshake, 300))),
        };
    };
    let mut problems = Vec::new();
    for line in handshake.lines().filter_map(|line| line.strip_prefix("verify error:num=")) {
        let problem = text::excerpt(line.split_once(':').map_or(line, |(_, words)| words), 100);
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }
    let status = match (head(&printed), error) {
        (Head::Unfinished, Some(reason)) => Err(Failure("tls_failed", reason)),
        (head, _) => head.status(ended),
    };

    let pem = format!("{PEM_START}{pem}{PEM_END}");
    let (description, _) =
        converse(openssl, &["x509", "-noout", "-text"], &pem, Instant::now() + GRACE, |_| false)?;
    let certificate = Certificate::parse(&description, problems.clone(), host::now())
        .unwrap_or_else(|| Certificate::undescribed(problems, "openssl x509 did not give them"));
    // Each certificate that was sent is listed as ` 0 s:SUBJECT`.
    let is_listed = |line: &&str| {
        line.split_once(" s:").is_some_and(|(index, _)| index.trim().parse::<u8>().is_ok())
    };
    let length = handshake.lines().filter(is_listed).count();
    Ok(Reply { status, certificate: Some(certificate.in_chain_of(length)) })
}

/// The server's reply, among the notes that `openssl s_client` prints about the connection.
fn head(printed: &str) -> Head {
    let after = printed.split_once(PEM_END).map_or("", |(_, after)| after);
    after.find("HTTP/1.").map_or(Head::Unfinished, |start| Head::parse(&after.as_bytes()[start..]))
}

/// Runs a program on a socket, so that it is read as a server is, and ends it as soon as it has
/// printed enough: the body that follows may be endless. Gives what it printed, and how that ended.
fn converse(
    program: &Program,
    arguments: &[&str],
    input: &str,
    until: Instant,
    is_enough: fn(&[u8]) -> bool,
) -> io::Result<(String, io::Result<()>)> {
    let (mut ours, theirs) = UnixStream::pair()?;
    let theirs = OwnedFd::from(theirs);
    let mut child = (program.command().args(arguments))
        .stdin(theirs.try_clone()?)
        .stdout(theirs.try_clone()?)
        .stderr(theirs)
        .spawn()?;
    let mut printed = Vec::new();
    let ended = exchange(&mut ours, input, until, &mut printed, is_enough);
    child.kill()?;
    child.wait()?;
    Ok((text::lossy(&printed), ended))
}

/// curl's exit codes.
const WEIRD_REPLY: [i32; 2] = [1, 8];
const TIMED_OUT: i32 = 28;
const HANDSHAKE_FAILED: i32 = 35;
const EMPTY_REPLY: [i32; 2] = [52, 56];
const NOT_TRUSTED: [i32; 3] = [51, 60, 77];

fn with_curl(
    curl: &Program,
    address: SocketAddr,
    url: &Url,
    until: Instant,
) -> Result<Reply, String> {
    let (route, url) = (format!("::{address}"), url.to_string());
    let run = |verify: &str| {
        let left = deadline::left(until).unwrap_or(Duration::from_millis(1));
        let seconds = format!("{}.{:03}", left.as_secs(), left.subsec_millis().max(1));
        #[rustfmt::skip]
        let words = [
            curl.path(), "--disable", "--silent", "--show-error", "--globoff", "--path-as-is",
            "--http1.1", "--user-agent", "mcplet-ops", "--connect-to", &route, verify,
            "--max-time", &seconds, "--max-filesize", "1", "--output", "/dev/null",
            "--write-out", "%{http_code}\n%{certs}", "--url", &url,
        ];
        program::ask_within(&words, left + GRACE)
    };
    // Its last word on a failure is `curl: (CODE) REASON`.
    let reason = |stderr: &str| {
        let reason = stderr.lines().find_map(|line| line.strip_prefix("curl: (")?.split_once(") "));
        text::excerpt(reason.map_or(stderr, |(_, reason)| reason), 300)
    };
    let (mut output, mut problems) = (run("--no-insecure")?, Vec::new());
    // Then no request was sent.
    if output.code.is_some_and(|code| NOT_TRUSTED.contains(&code)) {
        problems.push(reason(&output.stderr));
        output = run("--insecure")?;
    }
    let (code, chain) = output.stdout.split_once('\n').unwrap_or_default();
    let status = match (code.parse(), output.code.unwrap_or(0)) {
        (Ok(status @ (101 | 200..)), _) => Ok(status),
        (_, TIMED_OUT) => Err(no_answer()),
        (_, HANDSHAKE_FAILED) => Err(Failure("tls_failed", reason(&output.stderr))),
        (_, exit) if EMPTY_REPLY.contains(&exit) => Err(Failure("closed", reason(&output.stderr))),
        (_, exit) if WEIRD_REPLY.contains(&exit) && !chain.is_empty() => {
            Head::Foreign.status(Ok(()))
        }
        _ => return Err(format!("curl: {}", reason(&output.stderr))),
    };
    let was_seen = status.is_ok() || !problems.is_empty();
    let certificate = Certificate::parse(chain, problems.clone(), host::now()).or_else(|| {
        was_seen.then(|| Certificate::undescribed(problems, "that takes openssl, or curl 7.88"))
    });
    let certificate = certificate.map(|it| it.in_chain_of(chain.matches(PEM_START).count()));
    Ok(Reply { status, certificate })
}
