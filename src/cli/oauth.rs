//! The options of OAuth.

use pico_args::Arguments;

use super::arguments::{value, values};
use crate::error::Result;
use crate::http::oauth::OAuth;

pub(super) const HELP: &str = "  --oauth-issuer URL    take JWTs from this authorization server
  --oauth-resource URL  this server's public URL, which is their audience
  --oauth-jwks FILE     the issuer's public keys, read again when they change
  --oauth-implies A=B   whoever holds the scope A also holds B; repeatable\n";

/// The first three options stand together or not at all.
pub(super) fn read(args: &mut Arguments) -> Result<Option<OAuth>> {
    let mut option = |name| value(args, name).map(|value| value.ok_or(name));
    let given = (option("--oauth-issuer")?, option("--oauth-resource")?, option("--oauth-jwks")?);
    let implies = values(args, "--oauth-implies")?;
    let mut oauth = match given {
        (Ok(issuer), Ok(resource), Ok(jwks)) => OAuth::new(issuer, resource, jwks),
        (Err(_), Err(_), Err(_)) if implies.is_empty() => return Ok(None),
        (Err(name), ..) | (_, Err(name), _) | (.., Err(name)) => {
            return Err(format!("OAuth also needs {name}").into());
        }
    };
    for pair in implies {
        let (broad, narrow) = pair
            .split_once('=')
            .ok_or(format!("--oauth-implies {pair}: give two scopes, as in admin=read"))?;
        oauth = oauth.implies(broad, narrow);
    }
    Ok(Some(oauth))
}
