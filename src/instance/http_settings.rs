//! What is chosen for HTTP, and the refusal to face a network without authentication.

use crate::error::Result;
#[cfg(feature = "oauth")]
use crate::http::oauth::OAuth;
use crate::http::socket::Accounts;
use crate::http::{Authenticator, GateSettings, Guard, NEEDS_AUTHENTICATION, Token};
use crate::server::Declaration;

/// The shortest token that may face a network, where nothing slows down guessing.
const TOKEN_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct HttpSettings {
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    pub path: Option<String>,
    /// Whether a router chooses the path, where none is given.
    pub is_routed: bool,
    #[cfg(feature = "tower")]
    pub is_local_only: bool,
    pub threads: Option<usize>,
    pub passed_headers: Vec<String>,
    pub accounts: Accounts,
    pub is_behind_proxy: bool,
    pub token: Option<String>,
    pub verifier: Option<Authenticator>,
    #[cfg(feature = "oauth")]
    pub oauth: Option<OAuth>,
}

impl HttpSettings {
    /// Whether callers are authenticated, by this server or by something in front of it.
    pub fn authenticates(&self) -> bool {
        #[cfg(feature = "oauth")]
        if self.oauth.is_some() {
            return true;
        }
        self.is_behind_proxy || self.token.is_some() || self.verifier.is_some()
    }

    /// Checks the settings. `is_loopback` says whether only this machine can connect. Returns them
    /// as the endpoint takes them, and whether callers are authenticated.
    #[cfg_attr(not(feature = "oauth"), expect(unused_variables, unused_mut))]
    pub fn into_gate(
        mut self,
        server: &Declaration,
        is_loopback: bool,
    ) -> Result<(GateSettings, bool)> {
        let is_authenticated = self.authenticates();
        let mut paths = vec![read_path(self.path.as_deref().unwrap_or("/mcp"))?];
        let mut authenticators: Vec<_> = self.verifier.into_iter().collect();
        #[cfg(feature = "oauth")]
        let started = self.oauth.map(|oauth| oauth.start(server, !authenticators.is_empty()));
        #[cfg(feature = "oauth")]
        let metadata = started.transpose()?.map(|(metadata, verifier)| {
            authenticators.extend(verifier);
            self.hosts.push(metadata.host.clone());
            // A proxy may pass the public path on unchanged.
            paths.push(metadata.resource_path.clone());
            metadata
        });
        if self.is_routed && self.path.is_none() {
            paths.clear();
        }
        let guard = Guard::new(is_loopback, self.hosts, self.origins)?;
        if let Some(token) = self.token {
            if token.len() < TOKEN_BYTES && guard.exposure().is_some() {
                return Err("beyond loopback MCP_AUTH_TOKEN needs at least 16 bytes; make one with `openssl rand -hex 32`".into());
            }
            authenticators.push(Authenticator::Immediate(Box::new(Token::new(token)?)));
        }
        if authenticators.len() > 1 {
            return Err("choose one of MCP_AUTH_TOKEN, OAuth and the program's own verifier".into());
        }
        if let Some(exposure) = guard.exposure().filter(|_| !is_authenticated) {
            return Err(format!(
                "{exposure} lets other machines call this server. {NEEDS_AUTHENTICATION}"
            )
            .into());
        }
        let passed_headers = self
            .passed_headers
            .iter()
            .map(|name| read_header_name(name, !authenticators.is_empty()));
        let gate = GateSettings {
            guard,
            paths,
            passed_headers: passed_headers.collect::<Result<_>>()?,
            authenticator: authenticators.pop(),
            #[cfg(feature = "oauth")]
            metadata,
        };
        Ok((gate, is_authenticated))
    }
}

/// The path without its closing slash.
fn read_path(path: &str) -> Result<String> {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'?' | b'#');
    match path.strip_suffix('/').unwrap_or(path) {
        bare if path.starts_with('/') && path.bytes().all(is_plain) && bare != "/healthz" => {
            Ok(bare.into())
        }
        _ => Err(format!(
            "--path {path}: give a path such as /team/mcp, with no query, other than /healthz"
        )
        .into()),
    }
}

/// A token that was issued for this server must not be passed on to another.
/// <https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization>
fn read_header_name(name: &str, checks_tokens: bool) -> Result<String> {
    let lower = name.to_ascii_lowercase();
    if name.is_empty()
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    {
        return Err(format!("`{name}` is not the name of a header").into());
    }
    if lower == "authorization" && checks_tokens {
        return Err("the Authorization header holds this server's own token, which tools must not pass on; have clients send the upstream credential in another header".into());
    }
    Ok(lower)
}
