//! Whether a web server answers. Only the status code is kept of what it sends.

use super::{fail, fail_about};
use crate::config::Config;
use crate::target::{self, Failure, Target};
use crate::{host, text};
use mcplet::{Result, Schema, tool};
use std::fmt::Write as _;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

/// How much is read in search of the final status line.
const MAX_HEAD: usize = 16 * 1024;

#[derive(Schema)]
pub struct HttpCheck {
    /// The host that made the check.
    host: &'static str,
    /// answered, no_answer, closed, not_http, or an outcome of check_port.
    outcome: &'static str,
    status: Option<u64>,
    address: Option<String>,
    connect_milliseconds: Option<f64>,
    milliseconds: f64,
    detail: Option<String>,
}

/// GET a URL from this host and report the status and timing, never the body or headers. Follows no
/// redirect. For https it can only tell that the port is open.
#[tool(read_only)]
pub fn http_check(
    #[state] config: &Config,
    /// Such as http://localhost:8080/health. Hosts are limited as for check_port.
    #[arg(max = 2000)]
    url: &str,
    /// The Host header, to choose a virtual host.
    host_header: Option<&str>,
    /// Seconds.
    #[arg(default = 5, min = 1, max = 30)]
    timeout: u32,
) -> Result<HttpCheck> {
    let Url { secure, mut target, path } =
        Url::parse(url).map_err(|why| fail_about("url ", url, &why))?;
    let request = match host_header {
        Some(name) => request(
            path,
            &Target::parse(name).map_err(|why| fail_about("host_header ", name, &why))?,
        ),
        None => request(path, &target),
    };
    target.port.get_or_insert(if secure { 443 } else { 80 });
    let permit = target::permit(&config.targets, &target).map_err(fail)?;

    let (start, mut address) = (Instant::now(), None);
    let until = start + Duration::from_secs(timeout.into());
    let stream = permit.connect(until, &mut address);
    let connect_milliseconds = stream.is_ok().then(|| target::milliseconds(start));
    let answer = stream.and_then(|stream| {
        if secure {
            let why = "mcplet-ops speaks no TLS, so it cannot see the certificate or the status";
            return Err(Failure::new("open", &why));
        }
        exchange(stream, &request, until)
    });
    let (outcome, status, detail) = match answer {
        Ok(status) => ("answered", Some(status), None),
        Err(Failure(outcome, why)) => (outcome, None, Some(why)),
    };
    Ok(HttpCheck {
        host: host::name(),
        outcome,
        status,
        address,
        connect_milliseconds,
        milliseconds: target::milliseconds(start),
        detail,
    })
}

struct Url<'a> {
    secure: bool,
    target: Target,
    /// With the query, and without the first `/`.
    path: &'a str,
}

impl<'a> Url<'a> {
    fn parse(url: &'a str) -> std::result::Result<Self, &'static str> {
        let (scheme, rest) = text::cut(url.trim_ascii(), "://").unwrap_or_default();
        let secure = scheme.eq_ignore_ascii_case("https");
        if !secure && !scheme.eq_ignore_ascii_case("http") {
            return Err("expected it to start with http:// or https://");
        }
        let rest = text::before(rest, "#");
        let authority = text::before(text::before(rest, "/"), "?");
        if text::mentions(authority, "@") {
            return Err("a user name or password is not supported");
        }
        let path = rest.get(authority.len()..).unwrap_or("");
        let path = path.strip_prefix("/").unwrap_or(path);
        Ok(Self { secure, target: Target::parse(authority)?, path })
    }
}

/// The path is sent as visible ASCII only, so that it cannot end the request line.
fn request(path: &str, authority: &Target) -> String {
    let mut sent = String::new();
    for byte in path.bytes() {
        if byte.is_ascii_graphic() {
            sent.push(byte.into());
        } else {
            let _ = write!(sent, "%{byte:02X}");
        }
    }
    format!(
        "GET /{sent} HTTP/1.1\r\nHost: {authority}\r\nUser-Agent: mcplet-ops\r\n\
         Accept: */*\r\nConnection: close\r\n\r\n"
    )
}

fn exchange(stream: TcpStream, request: &str, until: Instant) -> std::result::Result<u64, Failure> {
    let (word, why) = match read_head(stream, request, until) {
        Ok(Head::Status(status)) => return Ok(status),
        Ok(Head::Unfinished) => ("closed", "it hung up without a status"),
        Ok(Head::Foreign) => ("not_http", "it answered in another protocol"),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
            ("no_answer", "connected, but no status came before the timeout")
        }
        Err(error) => return Err(Failure::new("closed", &error)),
    };
    Err(Failure::new(word, &why))
}

fn read_head(mut stream: TcpStream, request: &str, until: Instant) -> std::io::Result<Head> {
    let mut head = vec![0; MAX_HEAD];
    let (mut length, mut unsent) = (0, request.as_bytes());
    while length < MAX_HEAD {
        let left = until.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        stream.set_write_timeout(Some(left))?;
        stream.set_read_timeout(Some(left))?;
        stream.write_all(std::mem::take(&mut unsent))?;
        let read = stream.read(&mut head[length..])?;
        length += read;
        let head = status(&text::lossy(&head[..length]));
        if read == 0 || head != Head::Unfinished {
            return Ok(head);
        }
    }
    Ok(Head::Foreign)
}

#[derive(Debug, PartialEq)]
enum Head {
    Status(u64),
    Unfinished,
    Foreign,
}

/// The first status that is not an interim one, such as 103 Early Hints.
fn status(mut head: &str) -> Head {
    loop {
        if !head.starts_with("HTTP/") && !"HTTP/".starts_with(head) {
            return Head::Foreign;
        }
        let Some((line, _)) = text::cut(head, "\n") else {
            return Head::Unfinished;
        };
        match (text::number(text::word(line, 1)), text::after(head, "\r\n\r\n")) {
            (Some(status @ (101 | 200..=999)), _) => return Head::Status(status),
            (Some(100..200), Some(rest)) => head = rest,
            (Some(100..200), None) => return Head::Unfinished,
            _ => return Head::Foreign,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_final_status_is_found_wherever_the_reply_is_split() {
        let reply = "HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 502 Bad Gateway\r\n";
        for end in 0..reply.len() {
            assert_eq!(status(&reply[..end]), Head::Unfinished);
        }
        assert_eq!(status(reply), Head::Status(502));
        assert_eq!(status("SSH-2.0"), Head::Foreign);
    }

    #[test]
    fn a_url_cannot_add_to_the_request() {
        let url = Url::parse("HTTP://[::1]:81?a b\r\nX: é#part").unwrap();
        let start = "GET /?a%20b%0D%0AX:%20%C3%A9 HTTP/1.1\r\nHost: [::1]:81\r\n";
        assert!(request(url.path, &url.target).starts_with(start));
        assert!(Url::parse("http://localhost@other.test/").is_err());
        for written in text::mutations("http://localhost:80/a?b") {
            let Ok(url) = Url::parse(&written) else { continue };
            let sent = request(url.path, &url.target);
            assert_eq!(sent.bytes().filter(|byte| !byte.is_ascii_graphic()).count(), 18, "{sent}");
        }
    }
}
