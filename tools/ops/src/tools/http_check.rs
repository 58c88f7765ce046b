//! Whether a web server answers. Only the status code and the certificate are kept of what it sends.

use super::{check_port, fail, fail_about, given};
use crate::config::{Config, how_to_set};
use crate::host;
use crate::target::{self, Failure, Permit, Target};
use crate::web::{self, Certificate, HEALTH_PATHS, Reply, Url};
use mcplet::{Ask, Capability, Confirmed, Refusal, Result, Schema, tool};
use std::fmt::Display;
use std::time::{Duration, Instant};

#[derive(Schema)]
pub struct HttpCheck {
    /// The host that made the check.
    host: &'static str,
    /// answered, bad_certificate, no_answer, closed, not_http, tls_failed, not_checked, or an
    /// outcome of check_port.
    outcome: &'static str,
    status: Option<u16>,
    certificate: Option<Certificate>,
    address: Option<String>,
    connect_milliseconds: Option<f64>,
    milliseconds: f64,
    detail: Option<String>,
}

/// A request that the operator's options allow, or that the user has agreed to.
pub struct Request {
    permit: Permit,
    /// What it asks for, with the authority that the Host header names.
    url: Url,
}

/// GET a URL from this host: the status, timing and, for https, the certificate. Never the body or
/// headers; follows no redirect. A query, or a path other than / or one like /health, needs the
/// user's yes unless whoami lists its prefix.
#[tool(read_only)]
pub fn http_check(
    #[state] config: &Config,
    /// Such as http://localhost:8080/health. Hosts are limited as for check_port.
    #[arg(max = 2000)]
    url: &str,
    /// The Host header and TLS name, to choose a virtual host.
    host_header: Option<&str>,
    /// Seconds.
    #[arg(default = 5, min = 1, max = 30)]
    timeout: u32,
    #[ask(|ask| approve(ask, config, url, given(host_header)))] request: Request,
) -> Result<HttpCheck> {
    let (start, mut address) = (Instant::now(), None);
    let until = start + Duration::from_secs(timeout.into());
    let stream = request.permit.connect(until, &mut address);
    let connect_milliseconds = stream.is_ok().then(|| target::milliseconds(start));
    let Reply { status, certificate } =
        stream.map_or_else(Reply::from, |stream| web::get(stream, &request.url, until));
    let is_bad = certificate.as_ref().is_some_and(|it| !it.problems.is_empty());
    let (outcome, status, detail) = match status {
        Ok(status) if is_bad => {
            let name = &request.url.authority.host;
            let why = format!(
                "it answers, but a client that asks for {name} would refuse its certificate"
            );
            ("bad_certificate", Some(status), Some(why))
        }
        Ok(status) => ("answered", Some(status), None),
        Err(Failure(outcome, why)) => (outcome, None, Some(why)),
    };
    Ok(HttpCheck {
        host: host::name(),
        outcome,
        status,
        certificate,
        address: address.map(|address| address.to_string()),
        connect_milliseconds,
        milliseconds: target::milliseconds(start),
        detail,
    })
}

/// Replayed in each round, so it sends nothing.
fn approve(
    ask: &mut Ask,
    config: &Config,
    url: &str,
    host_header: Option<&str>,
) -> Result<Request> {
    let url = Url::parse(url).map_err(|why| fail_about("url ", url, &why))?;
    let mut sent = url.clone();
    if let Some(name) = host_header {
        sent.authority =
            Target::parse(name).map_err(|why| fail_about("host_header ", name, &why))?;
    }
    // A prefix lets its own host be reached. Another Host header would choose another site there.
    let is_listed = |url: &Url| config.urls.iter().any(|prefix| url.is_under(prefix));
    let target = url.target();
    let listed = if is_listed(&url) { std::slice::from_ref(&target) } else { &config.targets };
    let permit = check_port::permit(listed, &target)?;
    let is_allowed = url.is_health_check() || (is_listed(&url) && is_listed(&sent));
    if !is_allowed {
        consent(ask, &url, &sent)?;
    }
    Ok(Request { permit, url: sent })
}

fn consent(ask: &mut Ask, url: &Url, sent: &Url) -> Result<()> {
    let mut how = how_to_set(&format!("--allow-url {url}"));
    let mut site = String::new();
    if sent != url {
        how += &format!("; for that Host header, allow {sent} too");
        site = format!(" with the Host header {}", sent.authority);
    }
    let refused = |why: &dyn Display| {
        let paths = HEALTH_PATHS.join(" ");
        fail(format_args!(
            "nothing was sent. {why} Without a yes, only these paths are fetched, with no query: \
             {paths}. To allow this one, {how}"
        ))
    };
    if !ask.call().supports(Capability::Form) {
        return Err(refused(&"A GET can change things, and this client cannot ask the user."));
    }
    let question = format!(
        "Send GET {url}{site} from {}? On some servers a GET changes things.",
        host::name()
    );
    let answer: std::result::Result<Confirmed, Refusal> = ask.form("confirm", &question)?;
    answer.map(drop).map_err(|refusal| refused(&refusal))
}
