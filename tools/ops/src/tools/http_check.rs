//! Whether a web server answers. Only the status code is kept of what it sends.

use super::fail;
use crate::config::Config;
use crate::target::{self, Failure, Target};
use crate::{host, text};
use mcplet::{Result, Schema, tool};
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

/// How much is read in search of the final status line.
const MAX_HEAD: usize = 16 * 1024;

#[derive(Schema)]
pub struct HttpCheck {
    /// The host that made the check.
    host: String,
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
    let invalid = |what, value, why| fail(format!("{what} {}: {why}", text::quoted(value)));
    let Url { secure, target, path } = Url::parse(url).map_err(|why| invalid("url", url, why))?;
    let authority = match host_header {
        Some(name) => Target::parse(name).map_err(|why| invalid("host_header", name, why))?,
        None => target.clone(),
    };
    let port = target.port.unwrap_or(if secure { 443 } else { 80 });
    let permit = target::permit(&config.targets, target.host, port).map_err(fail)?;

    let start = Instant::now();
    let until = start + Duration::from_secs(timeout.into());
    let attempt = permit.connect(until);
    let connect_milliseconds = (attempt.stream.is_ok()).then(|| target::milliseconds(start));
    let answer = attempt.stream.and_then(|stream| {
        if secure {
            let why = "this server speaks no TLS, so it cannot see the certificate or the status";
            return Err(Failure("open", why.into()));
        }
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: {authority}\r\nUser-Agent: mcplet-ops\r\n\
             Accept: */*\r\nConnection: close\r\n\r\n"
        );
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
        address: attempt.address.map(|address| address.to_string()),
        connect_milliseconds,
        milliseconds: target::milliseconds(start),
        detail,
    })
}

struct Url {
    secure: bool,
    target: Target,
    /// With the query; visible ASCII only, so that it cannot end the request line.
    path: String,
}

impl Url {
    fn parse(url: &str) -> std::result::Result<Self, String> {
        let (scheme, rest) = url.trim_ascii().split_once("://").unwrap_or_default();
        let secure = scheme.eq_ignore_ascii_case("https");
        if !secure && !scheme.eq_ignore_ascii_case("http") {
            return Err("expected it to start with http:// or https://".into());
        }
        let rest = rest.split_once('#').map_or(rest, |(kept, _)| kept);
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err("a user name or password is not supported".into());
        }
        let mut path = String::from("/");
        for byte in rest.strip_prefix('/').unwrap_or(rest).bytes() {
            if byte.is_ascii_graphic() {
                path.push(byte.into());
            } else {
                path += &format!("%{byte:02X}");
            }
        }
        let target = Target::parse(authority)?;
        Ok(Self { secure, target, path })
    }
}

fn exchange(
    mut stream: TcpStream,
    request: &str,
    until: Instant,
) -> std::result::Result<u64, Failure> {
    let silent = || Failure("no_answer", "it accepted the connection and sent no status".into());
    let broken = |error: std::io::Error| match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => silent(),
        _ => Failure("closed", error.to_string()),
    };
    let mut head = vec![0; MAX_HEAD];
    let (mut length, mut unsent) = (0, request.as_bytes());
    loop {
        let left = until.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(silent());
        }
        stream.set_write_timeout(Some(left)).map_err(broken)?;
        stream.set_read_timeout(Some(left)).map_err(broken)?;
        stream.write_all(std::mem::take(&mut unsent)).map_err(broken)?;
        match stream.read(&mut head[length..]).map_err(broken)? {
            0 => return Err(Failure("closed", "it hung up without a status".into())),
            read => length += read,
        }
        match status(&text::lossy(&head[..length])) {
            Head::Status(status) => return Ok(status),
            Head::Unfinished if length < MAX_HEAD => {}
            _ => return Err(Failure("not_http", "it answered in another protocol".into())),
        }
    }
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
        let Some((line, _)) = head.split_once('\n') else {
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
        assert_eq!(url.target.to_string(), "[::1]:81");
        assert_eq!(url.path, "/?a%20b%0D%0AX:%20%C3%A9");
        assert!(Url::parse("http://localhost@other.test/").is_err());
        for url in text::mutations("http://localhost:80/a?b").filter_map(|u| Url::parse(&u).ok()) {
            let sent = format!("{}{}", url.target, url.path);
            assert!(sent.bytes().all(|byte| byte.is_ascii_graphic()), "{sent}");
        }
    }
}
