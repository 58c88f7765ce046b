//! The options of OAuth.

use pico_args::Arguments;

use super::arguments::{value, values};
use crate::error::Result;
use crate::http::oauth::OAuth;

pub(super) const HELP: &str = "  --oauth-issuer URL    take JWTs from this authorization server
  --oauth-resource URL  this server's public URL, which is their audience
  --oauth-jwks FILE     the issuer's public keys, read again when they change
  --oauth-audience AUD  also take tokens for this audience; repeatable
  --oauth-scope SCOPE   have clients ask for this at their first login; repeatable
  --oauth-scope-claim NAME  read scopes there, in place of scope and scp; repeatable
  --oauth-implies A=B   whoever holds the scope A also holds B; repeatable\n";

/// Without `--oauth-jwks`, start-up fails unless the program has a verifier of its own.
pub(super) fn read(args: &mut Arguments) -> Result<Option<OAuth>> {
    let before = args.clone().finish().len();
    let (issuer, resource) = (value(args, "--oauth-issuer")?, value(args, "--oauth-resource")?);
    let jwks = value(args, "--oauth-jwks")?;
    let audiences = values(args, "--oauth-audience")?;
    let scopes = values(args, "--oauth-scope")?;
    let claims = values(args, "--oauth-scope-claim")?;
    let implies = values(args, "--oauth-implies")?;
    if args.clone().finish().len() == before {
        return Ok(None);
    }
    let issuer = issuer.ok_or("OAuth also needs --oauth-issuer")?;
    let resource = resource.ok_or("OAuth also needs --oauth-resource")?;
    let mut oauth = match jwks {
        Some(jwks) => OAuth::new(issuer, resource, jwks),
        None => OAuth::for_verifier(issuer, resource),
    };
    oauth = audiences.into_iter().fold(oauth, OAuth::audience);
    oauth = scopes.into_iter().fold(oauth, OAuth::scope);
    oauth = claims.into_iter().fold(oauth, OAuth::scope_claim);
    for pair in implies {
        let (broad, narrow) = pair
            .split_once('=')
            .ok_or(format!("--oauth-implies {pair}: give two scopes, as in admin=read"))?;
        oauth = oauth.implies(broad, narrow);
    }
    Ok(Some(oauth))
}
