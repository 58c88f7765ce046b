//! The URLs that name an issuer and a resource.

use std::fmt;

use crate::http::guard::{host_name, is_loopback};

/// Its scheme and host are in lower case, and it has no default port. All of it is safe between
/// quotes in a header.
pub(super) struct Url {
    scheme: &'static str,
    authority: String,
    path: String,
}

impl Url {
    pub fn parse(text: &str) -> Result<Url, &'static str> {
        const FORM: &str = "give a URL such as https://example.com/path, with no query or fragment";
        let (scheme, rest) = text.split_once("://").ok_or(FORM)?;
        let (scheme, default_port) = [("https", ":443"), ("http", ":80")]
            .into_iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(scheme))
            .ok_or(FORM)?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let host = host_name(authority.as_bytes()).ok_or(FORM)?;
        if !path.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#\"\\".contains(&byte)) {
            return Err(FORM);
        }
        if scheme == "http" && !is_loopback(host) {
            return Err("tokens must not cross a network in the clear; use https");
        }
        let authority = authority.strip_suffix(default_port).unwrap_or(authority);
        Ok(Url { scheme, authority: authority.to_ascii_lowercase(), path: path.into() })
    }

    pub fn host(&self) -> &str {
        &self.authority[..host_name(self.authority.as_bytes()).map_or(0, <[u8]>::len)]
    }

    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }

    /// The path without a closing slash, which some clients add and the server ignores.
    pub fn bare_path(&self) -> &str {
        self.path.strip_suffix('/').unwrap_or(&self.path)
    }

    /// Whether `text` is a spelling of this URL.
    pub fn is(&self, text: &str) -> bool {
        Url::parse(text).is_ok_and(|other| {
            other.origin() == self.origin() && other.bare_path() == self.bare_path()
        })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{}{}", self.origin(), self.path))
    }
}
