//! Checking the HTTP headers that mirror a message against the message itself, so that a proxy
//! that routes by the one cannot be fooled about the other.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#server-validation>

use super::{Peer, Request, Runtime};
use crate::base64::decode_header;
use crate::json::{Json, Kind};
use crate::revision::Revision;
use crate::rpc::{Fault, Field, Message, code, member};
use crate::schema::lint::Mirrored;
use crate::{excerpt, join};

/// The MCP headers of a request.
#[derive(Default)]
pub(crate) struct Headers<'a> {
    /// Tells the connection from all others of this process.
    pub connection: u64,
    pub version: Option<&'a [u8]>,
    pub method: Option<&'a [u8]>,
    pub name: Option<&'a [u8]>,
    /// Each `Mcp-Param-*` header: the rest of its name, and its value.
    pub params: Vec<(&'a str, &'a [u8])>,
}

#[cold]
fn mismatch(header: &str, sent: Option<&[u8]>, body: &str) -> Fault {
    let problem =
        if sent.is_some() { "is malformed or differs from" } else { "must be sent, with" };
    let (body, cut) = excerpt(body);
    let parts = ["the header ", header, " ", problem, " the body's value: ", body, cut];
    Fault::of(code::HEADER_MISMATCH, &parts)
}

#[inline]
fn expect(header: &str, sent: Option<&[u8]>, body: &str) -> Result<(), Fault> {
    if sent == Some(body.as_bytes()) { Ok(()) } else { Err(mismatch(header, sent, body)) }
}

impl Request<'_, '_> {
    #[inline]
    pub(super) fn check_version_header(&self, declared: &str) -> Result<(), Fault> {
        self.peer.http.map_or(Ok(()), |http| expect("MCP-Protocol-Version", http.version, declared))
    }

    /// Checks what goes with a revision named in `_meta`.
    #[inline]
    pub(super) fn check_headers(&self, revision: &Revision) -> Result<(), Fault> {
        match self.peer.http {
            Some(http) if revision.stateless => expect("Mcp-Method", http.method, self.method),
            Some(_) => self.runtime.implied_revision(self.peer).map(drop),
            None => Ok(()),
        }
    }

    #[inline]
    pub(super) fn check_name_header(&self, name: &str) -> Result<(), Fault> {
        match self.peer.http.filter(|_| self.revision.stateless) {
            Some(http) if http.name.and_then(decode_header).as_deref() != Some(name.as_bytes()) => {
                Err(mismatch("Mcp-Name", http.name, name))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_parameter_headers(&self, mirrored: &[Mirrored]) -> Result<(), Fault> {
        let Some(http) = self.peer.http.filter(|_| self.revision.stateless) else { return Ok(()) };
        for Mirrored { header, path } in mirrored {
            let mut value = self.message.get(Field::Arguments);
            for key in path {
                // A quoted object is read as an object later, which would hide its members here.
                if value.is_some_and(|parent| parent.kind() == Kind::String) {
                    return Err(Fault::params(&[
                        "the object around `",
                        key,
                        "` must not be quoted",
                    ]));
                }
                value = member(value, key)?;
            }
            let mut sent = http.params.iter().filter(|(name, _)| name.eq_ignore_ascii_case(header));
            let (sent, again) = (sent.next().map(|&(_, sent)| sent), sent.next().is_some());
            let agrees = match (sent, value) {
                (Some(sent), Some(value)) => {
                    decode_header(sent).is_some_and(|text| mirrors(&text, value))
                }
                (sent, value) => sent.is_none() && value.is_none(),
            };
            if again || !agrees {
                let body = value.map_or("none", Json::raw);
                return Err(mismatch(&join(&["Mcp-Param-", header]), sent, body));
            }
        }
        Ok(())
    }
}

/// Integers are compared by value, and must be ones that no proxy rounds.
fn mirrors(header: &[u8], value: Json<'_>) -> bool {
    match (value.as_str(), value.as_integer()) {
        (Some(text), _) => text.as_bytes() == header,
        (_, Some(number)) => {
            number.unsigned_abs() < 1 << 53
                && Json::parse(header).ok().and_then(Json::as_integer) == Some(number)
        }
        _ => value.raw().as_bytes() == header,
    }
}

impl Runtime {
    /// A notification or a response needs no headers, but those that it has must hold.
    pub(super) fn check_one_way(
        &self,
        peer: &Peer<'_>,
        message: Message<'_>,
        method: &str,
    ) -> Result<(), Fault> {
        let Some(http) = peer.http else { return Ok(()) };
        self.implied_revision(peer)?;
        match (http.method, message.get(Field::Method)) {
            (Some(_), Some(_)) => expect("Mcp-Method", http.method, method),
            _ => Ok(()),
        }
    }
}
