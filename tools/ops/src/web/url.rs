//! The URLs of `http_check`, and which of them it may get without asking. A GET can change things:
//! Supervisor, for one, stops a process on `/index.html?processname=NAME&action=stop`.

use crate::target::Target;
use std::fmt::{self, Display, Write};

/// What servers by convention answer without doing anything.
pub const HEALTH_PATHS: [&str; 12] = [
    "/",
    "/health",
    "/healthz",
    "/healthcheck",
    "/livez",
    "/readyz",
    "/ready",
    "/ping",
    "/up",
    "/api/health",
    "/actuator/health",
    "/-/healthy",
];

/// An http or https URL, in the one spelling in which it is checked, shown and sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Url {
    pub secure: bool,
    /// Without a port if it is the scheme's own.
    pub authority: Target,
    /// With the query. It is visible ASCII only, so that it cannot end the request line.
    pub path: String,
}

impl Url {
    pub fn parse(written: &str) -> Result<Self, &'static str> {
        let (scheme, rest) = written.trim_ascii().split_once("://").unwrap_or_default();
        let secure = scheme.eq_ignore_ascii_case("https");
        if !secure && !scheme.eq_ignore_ascii_case("http") {
            return Err("expected it to start with http:// or https://");
        }
        let rest = rest.split_once('#').map_or(rest, |(before, _)| before);
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err("a user name or password is not supported");
        }
        let mut path = String::from("/");
        for byte in rest.strip_prefix('/').unwrap_or(rest).bytes() {
            if byte.is_ascii_graphic() {
                path.push(byte.into());
            } else {
                let _ = write!(path, "%{byte:02X}");
            }
        }
        let mut url = Self { secure, authority: Target::parse(authority)?, path };
        let default_port = url.default_port();
        url.authority.port.take_if(|port| *port == default_port);
        Ok(url)
    }

    /// The value of `--allow-url`.
    pub fn parse_prefix(written: &str) -> Result<Self, &'static str> {
        if written.contains(['*', ' ']) {
            return Err("expected the start of a URL, with no pattern");
        }
        Self::parse(written)
    }

    fn default_port(&self) -> u16 {
        if self.secure { 443 } else { 80 }
    }

    /// Where to connect.
    pub fn target(&self) -> Target {
        let port = self.authority.port.unwrap_or(self.default_port());
        Target { host: self.authority.host.clone(), port: Some(port) }
    }

    pub fn is_health_check(&self) -> bool {
        HEALTH_PATHS.contains(&&*self.path)
    }

    /// Whether this is `prefix`, or lies below it for any server.
    pub fn is_under(&self, prefix: &Self) -> bool {
        let same_origin = (self.secure, &self.authority) == (prefix.secure, &prefix.authority);
        let Some(rest) = self.path.strip_prefix(&prefix.path).filter(|_| same_origin) else {
            return false;
        };
        if rest.is_empty() || prefix.path == "/" {
            return true;
        }
        // A further parameter could override one of the prefix's.
        if prefix.path.contains('?') {
            return false;
        }
        let (below, _query) = rest.split_once('?').unwrap_or((rest, ""));
        let at_boundary = prefix.path.ends_with('/') || below.is_empty() || below.starts_with('/');
        // Servers differ in how they read these, and each is a way back up for some server.
        at_boundary && !below.contains("..") && !below.contains(['%', '\\', ';'])
    }
}

impl Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let scheme = if self.secure { "https" } else { "http" };
        write!(out, "{scheme}://{}{}", self.authority, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(written: &str) -> Url {
        Url::parse(written).unwrap()
    }

    #[test]
    fn a_url_has_one_spelling_which_cannot_add_to_a_request() {
        let shown = url(" HTTP://[::1]:80?a b\r\nX: é#part").to_string();
        assert_eq!(shown, "http://[::1]/?a%20b%0D%0AX:%20%C3%A9");
        assert!(Url::parse("http://localhost@other.test/").is_err());
        for written in crate::text::mutations("https://localhost:8443/a?b") {
            let Ok(parsed) = Url::parse(&written) else { continue };
            assert!(parsed.to_string().bytes().all(|byte| byte.is_ascii_graphic()), "{parsed}");
            assert_eq!(url(&parsed.to_string()), parsed);
        }
    }

    #[test]
    fn a_health_path_has_no_query_and_nothing_after_it() {
        for path in ["", "/", "/healthz", "/health#?action=stop"] {
            assert!(url(&format!("http://localhost{path}")).is_health_check(), "{path}");
        }
        for path in ["?action=stop", "/?", "/health?a", "/health/../stop", "/health;a", "//"] {
            assert!(!url(&format!("http://localhost{path}")).is_health_check(), "{path}");
        }
    }

    #[test]
    fn no_spelling_leads_out_of_a_prefix() {
        let under = |written: &str, prefix| url(written).is_under(&url(prefix));
        for rest in ["", "/", "/a/b.html", "?full=../%20", "/a?b"] {
            assert!(
                under(&format!("HTTP://Web.test.:80/app{rest}"), "http://web.test/app"),
                "{rest}"
            );
        }
        for rest in ["s", "/../stop", "/%2e%2e/stop", "/.%2E/x", "/..;/x", "/a\\b", ";x", "/.\t./x"]
        {
            assert!(!under(&format!("http://web.test/app{rest}"), "http://web.test/app"), "{rest}");
        }
        for other in ["http://web.test.other.test/", "http://web.test:8080/", "https://web.test/"] {
            assert!(!under(other, "http://web.test"), "{other}");
        }
        assert!(under("http://web.test/a%20b?c", "http://web.test"));
        assert!(under("http://web.test/?do=view", "http://web.test/?do=view"));
        assert!(!under("http://web.test/?do=view&do=stop", "http://web.test/?do=view"));
    }
}
