//! The options of the HTTP transport, and the refusal to face a network without authentication.

use std::net::{Ipv4Addr, SocketAddr};

use pico_args::Arguments;

use super::arguments::{flag, number, value, values};
use super::{Setup, Stop, secret};
#[cfg(feature = "oauth")]
use crate::http::oauth;
use crate::http::{self, Endpoint, Guard, NEEDS_AUTHENTICATION, Token};
use crate::server::{Runtime, Server};
use crate::{Error, Result, Verifier, join};

/// The shortest token that may face a network, where nothing slows down guessing.
const TOKEN_BYTES: usize = 16;

pub(super) struct Options {
    address: SocketAddr,
    guard: Guard,
    threads: usize,
    behind_proxy: bool,
    verifiers: Vec<Box<dyn Verifier>>,
    #[cfg(feature = "oauth")]
    oauth: Option<oauth::Config>,
}

/// Addresses are literals, since a resolver would add 28 KiB to a static binary.
fn address(text: &str) -> Option<SocketAddr> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse()).ok()
}

/// The three options of OAuth stand together or not at all.
#[cfg(feature = "oauth")]
fn read_oauth(args: &mut Arguments) -> Result<Option<oauth::Config>> {
    let mut option = |name| value(args, name).map(|value| value.ok_or(name));
    let given = (option("--oauth-issuer")?, option("--oauth-resource")?, option("--oauth-jwks")?);
    let implies = values(args, "--oauth-implies")?;
    match given {
        (Ok(issuer), Ok(resource), Ok(jwks)) => {
            oauth::Config::new(issuer, &resource, jwks, &implies).map(Some)
        }
        (Err(_), Err(_), Err(_)) if implies.is_empty() => Ok(None),
        (Err(name), ..) | (_, Err(name), _) | (.., Err(name)) => {
            Err(Error::of(&["OAuth also needs ", name]))
        }
    }
}

/// The options, if `--http` is among them.
pub(super) fn read(args: &mut Arguments) -> Result<Option<Options>> {
    let (hosts, origins) = (values(args, "--allow-host")?, values(args, "--allow-origin")?);
    let (threads, behind_proxy) = (value(args, "--threads")?, flag(args, "--behind-auth-proxy"));
    let mut verifiers: Vec<Box<dyn Verifier>> = Vec::new();
    #[cfg(feature = "oauth")]
    let oauth = read_oauth(args)?;
    #[cfg(feature = "oauth")]
    let hosts: Vec<_> =
        hosts.into_iter().chain(oauth.iter().map(|config| config.host().into())).collect();
    let Some(text) = value(args, "--http")? else {
        let others = hosts.len() + origins.len() > 0 || threads.is_some();
        if others || behind_proxy {
            return Err("an option for HTTP was given without --http ADDR".into());
        }
        return Ok(None);
    };
    let address = address(&text).ok_or_else(|| {
        join(&[
            "--http ",
            &text,
            ": give a port, or an IP address and a port such as 127.0.0.1:8000",
        ])
    })?;
    let threads =
        threads.map_or(Some(1), |text| number(&text)).filter(|count| (1..=1024).contains(count));
    let threads = threads.ok_or("--threads takes a number from 1 to 1024")? as usize;
    let guard = Guard::new(address.ip(), hosts, origins)?;
    if let Some(token) = secret::read("MCP_AUTH_TOKEN")? {
        if token.len() < TOKEN_BYTES && guard.exposure().is_some() {
            return Err("beyond loopback MCP_AUTH_TOKEN needs at least 16 bytes; \
                        make one with `openssl rand -hex 32`"
                .into());
        }
        verifiers.push(Box::new(Token::new(token)?));
    }
    Ok(Some(Options {
        address,
        guard,
        threads,
        behind_proxy,
        verifiers,
        #[cfg(feature = "oauth")]
        oauth,
    }))
}

pub(super) fn serve(
    server: &'static Server,
    setup: &'static mut Setup,
    options: Options,
) -> Result<(), Stop> {
    let Options { address, guard, threads, behind_proxy, mut verifiers, .. } = options;
    #[cfg(feature = "oauth")]
    if let Some(config) = options.oauth {
        verifiers.push(Box::new(oauth::OAuth::start(server, config)?));
    }
    verifiers.extend(setup.verifier.take());
    if verifiers.len() > 1 {
        return Err("choose one of MCP_AUTH_TOKEN, OAuth and the program's own verifier".into());
    }
    let settings = &mut *setup.settings;
    settings.authenticated = behind_proxy || !verifiers.is_empty();
    if let Some(exposure) = guard.exposure().filter(|_| !settings.authenticated) {
        let parts = [exposure, " lets other machines call this server. ", NEEDS_AUTHENTICATION];
        return Err(Stop::Usage(Error::of(&parts)));
    }
    let screen = setup.screen.filter(|_| !settings.authenticated);
    let endpoint = Endpoint::new(Runtime::start(server, settings)?, guard, verifiers.pop(), screen);
    http::serve(endpoint, address, threads)
        .map_err(|error| Stop::Failed(format_args!("cannot listen on {address}: {error}").into()))
}
