//! Access tokens as signed JWTs (RFC 7515, 7519 and 9068). There is no I/O and no clock here.
//!
//! A token cannot bring its own key or choose its algorithm: `jwk`, `jku` and `x5u` are never read,
//! and `alg` only narrows which of the issuer's keys are tried. Claims are read after the signature
//! has been verified. No refusal repeats any part of the token.

use std::sync::Arc;

use super::algorithm::Algorithm;
use super::keys::Key;
use super::url::Url;
use crate::base64::URL_SAFE;
use crate::call::Principal;
use crate::json::{Json, Kind};

/// How many seconds the issuer's clock may differ from ours.
const LEEWAY: f64 = 30.0;
const MALFORMED: &str = "the token is not a signed JWT";
/// What starts the name of a caller that is a client acting for itself.
const CLIENT: &str = "client_id:";

/// Why a token is refused.
type Refusal = &'static str;

/// What a token must say.
pub(super) struct Policy {
    pub issuer: String,
    pub resource: Url,
    /// What `aud` may be, besides the resource.
    pub audiences: Vec<String>,
    /// For each claim that holds scopes, the keys that lead to it.
    pub scope_claims: Vec<Vec<String>>,
    /// Whoever holds the first scope of a pair holds the second.
    pub implies: Vec<(String, String)>,
}

/// What a verified token gives, and between which times, in seconds since 1970.
pub(super) struct Grant {
    principal: Arc<Principal>,
    from: f64,
    until: f64,
}

impl Grant {
    pub fn principal_at(&self, now: f64) -> Result<Arc<Principal>, Refusal> {
        if now >= self.until + LEEWAY {
            Err("the token has expired")
        } else if now < self.from - LEEWAY {
            Err("the token is not valid yet")
        } else {
            Ok(self.principal.clone())
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Json<'_>, Refusal> {
    Json::parse(bytes).ok().filter(|value| value.kind() == Kind::Object).ok_or(MALFORMED)
}

/// The named members of an object, of which `null` is absent. Readers disagree on which of two
/// counts, so none may repeat.
fn members<'a, const N: usize>(
    object: Json<'a>,
    names: [&str; N],
) -> Result<[Option<Json<'a>>; N], Refusal> {
    let mut found = [None; N];
    for (key, value) in object.members() {
        if let Some(index) = names.iter().position(|name| key == *name)
            && found[index].replace(value).is_some()
        {
            return Err("the token repeats a claim or a header parameter");
        }
    }
    Ok(found.map(|value| value.filter(|value| !value.is_null())))
}

/// A claim that is one value or a list of them.
fn one_or_many(claim: Option<Json<'_>>) -> impl Iterator<Item = Json<'_>> {
    let one = claim.filter(|value| value.kind() != Kind::Array);
    claim.into_iter().flat_map(Json::items).chain(one)
}

/// Other types, such as `logout+jwt`, are signed with the same keys for other purposes.
fn is_access_type(kind: Json<'_>) -> bool {
    let kind = kind.as_str().map(|text| text.to_ascii_lowercase()).unwrap_or_default();
    matches!(kind.strip_prefix("application/").unwrap_or(&kind), "jwt" | "at+jwt")
}

/// The payload of a token that one of `keys` has signed.
fn open(token: &str, keys: &[Key]) -> Result<Vec<u8>, Refusal> {
    let decode = |part: &str| URL_SAFE.decode(part.as_bytes()).ok_or(MALFORMED);
    let (signed, signature) = token.rsplit_once('.').ok_or(MALFORMED)?;
    let (header, payload) = signed.split_once('.').ok_or(MALFORMED)?;
    let (header, payload, signature) = (decode(header)?, decode(payload)?, decode(signature)?);
    let [algorithm, id, kind, critical] = members(parse(&header)?, ["alg", "kid", "typ", "crit"])?;
    let algorithm = algorithm.and_then(Algorithm::named);
    let algorithm =
        algorithm.ok_or("the token's `alg` is not a public-key one that this server has")?;
    if critical.is_some() {
        return Err("the token has a `crit` header, and this server knows no extension");
    }
    if !kind.is_none_or(is_access_type) {
        return Err("the token's `typ` is not that of an access token");
    }
    let fits = |key: &&Key| {
        key.takes(algorithm) && id.zip(key.id.as_ref()).is_none_or(|(id, own)| id.is(own))
    };
    let mut fitting = keys.iter().filter(fits).peekable();
    fitting.peek().ok_or("no key of the issuer has the token's `kid` and `alg`")?;
    if fitting.any(|key| key.has_signed(algorithm, signed.as_bytes(), &signature)) {
        Ok(payload)
    } else {
        Err("the token's signature is wrong")
    }
}

/// The name of whoever a token is for.
///
/// A client that acts for itself has no `sub`, or its own id there. It may have chosen that id to
/// be a user's, so its name is one that no subject can have (RFC 9068, section 5).
fn caller(claims: Json<'_>) -> Result<String, Refusal> {
    let [subject, client, party] = members(claims, ["sub", "client_id", "azp"])?;
    // A lone surrogate is read as U+FFFD, which would make two names one caller.
    let name = subject.or(client).or(party).and_then(Json::as_str);
    let name = name.filter(|name| !name.is_empty() && !name.contains('\u{fffd}'));
    let name =
        name.ok_or("the token needs `sub` or `client_id`, a string that names the caller")?;
    if subject.is_none() || client.is_some_and(|client| client.is(&name)) {
        Ok([CLIENT, &name].concat())
    } else if name.starts_with(CLIENT) {
        Err("the token's `sub` starts with `client_id:`, which is kept for clients")
    } else {
        Ok(name.into())
    }
}

/// The scopes in the claim that `path` leads to.
fn read_scopes(claims: Json<'_>, path: &[String], scopes: &mut Vec<String>) -> Result<(), Refusal> {
    let mut claim = claims;
    for key in path {
        let [Some(inner)] = members(claim, [key])? else { return Ok(()) };
        claim = inner;
    }
    // Elsewhere a space is part of a name: the role `Guest admin` must not grant `admin`.
    let has_words = claim.kind() == Kind::String
        && path.last().is_some_and(|key| matches!(&**key, "scope" | "scopes" | "scp"));
    for value in one_or_many(Some(claim)) {
        let text = value.as_str().ok_or("the token's scopes are not strings")?;
        let words = text.split(|letter| has_words && letter == ' ');
        scopes.extend(words.filter(|word| !word.is_empty()).map(String::from));
    }
    Ok(())
}

impl Policy {
    pub fn verify(&self, token: &str, keys: &[Key]) -> Result<Grant, Refusal> {
        self.grant(&open(token, keys)?)
    }

    /// A scope that one of `held` implies, and that is not held yet.
    fn next_implied(&self, held: &[&str]) -> Option<&str> {
        let holds = |scope: &str| held.contains(&scope);
        let (_, narrow) =
            self.implies.iter().find(|(broad, narrow)| holds(broad) && !holds(narrow))?;
        Some(narrow)
    }

    /// What these claims give, if their signature is good.
    pub fn grant(&self, claims: &[u8]) -> Result<Grant, Refusal> {
        let claims = parse(claims)?;
        let [issuer, audience, until, from, binding] =
            members(claims, ["iss", "aud", "exp", "nbf", "cnf"])?;
        if !issuer.is_some_and(|issuer| issuer.is(&self.issuer)) {
            return Err("the token's `iss` is not this server's issuer");
        }
        let is_own =
            |name: &str| self.resource.is(name) || self.audiences.iter().any(|own| own == name);
        if !one_or_many(audience).filter_map(Json::as_str).any(|name| is_own(&name)) {
            return Err("the token's `aud` does not name this server");
        }
        // Taking it as a bearer token would undo the binding (RFC 9449, section 7.2).
        if binding.is_some() {
            return Err("the token is bound to a key by `cnf`, which this server cannot check");
        }
        let until = until.and_then(Json::as_f64).ok_or("the token needs `exp`, a number")?;
        let from =
            from.map_or(Some(0.0), Json::as_f64).ok_or("the token's `nbf` is not a number")?;
        let mut granted = Vec::new();
        self.scope_claims.iter().try_for_each(|path| read_scopes(claims, path, &mut granted))?;
        let mut scopes: Vec<&str> = granted.iter().map(String::as_str).collect();
        while let Some(implied) = self.next_implied(&scopes) {
            scopes.push(implied);
        }
        Ok(Grant { principal: Arc::new(Principal::new(caller(claims)?, &scopes)), from, until })
    }
}
