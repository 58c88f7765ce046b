//! Checking the HTTP headers that mirror a message against the message itself, so that a proxy
//! that routes by the one cannot be fooled about the other.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#server-validation>

use super::head::{Head, Name};
use super::session_id::SessionIds;
use crate::base64::decode_header;
use crate::call::Sender;
use crate::json::{Json, Kind};
use crate::revision::Revision;
use crate::rpc::{Fault, FaultKind, Member, RpcMessage, unique_member};
use crate::schema::lint::Mirrored;
use crate::server::{Routing, unsupported};
use crate::text::excerpt;

/// What a request without a version header or a session is taken to speak.
const HEADERLESS: &[u8] = b"2025-03-26";

pub(super) struct Mirror<'a> {
    pub head: &'a Head<'a>,
    pub session_ids: &'a SessionIds,
}

#[cold]
fn mismatch(header: &str, sent: Option<&[u8]>, body: &str) -> Fault {
    let problem =
        if sent.is_some() { "is malformed or differs from" } else { "must be sent, with" };
    Fault::new(
        FaultKind::HeaderMismatch,
        format!("the header {header} {problem} the body's value: {}", excerpt(body)),
    )
}

#[inline]
fn expect(header: &str, sent: Option<&[u8]>, body: &str) -> Result<(), Fault> {
    if sent == Some(body.as_bytes()) { Ok(()) } else { Err(mismatch(header, sent, body)) }
}

impl Routing for Mirror<'_> {
    fn implied_revision(&self, sender: Sender<'_>) -> Result<&'static Revision, Fault> {
        let name = self.head.get(Name::Version).unwrap_or(HEADERLESS);
        let named =
            Revision::find(name).ok_or_else(|| unsupported(&String::from_utf8_lossy(name)))?;
        if !named.sessions || sender.session.is_empty() {
            return Ok(named);
        }
        self.session_ids.check(sender).map(|(revision, _)| revision)
    }

    fn check_version(&self, name: &str) -> Result<(), Fault> {
        expect("MCP-Protocol-Version", self.head.get(Name::Version), name)
    }

    fn check_request(
        &self,
        revision: &Revision,
        method: &str,
        sender: Sender<'_>,
    ) -> Result<(), Fault> {
        if revision.mirrored_headers {
            expect("Mcp-Method", self.head.get(Name::Method), method)?;
        }
        if revision.sessions {
            self.implied_revision(sender)?;
        }
        Ok(())
    }

    /// A notification or a response needs no headers, but those that it has must hold.
    fn check_one_way(&self, method: Option<&str>, sender: Sender<'_>) -> Result<(), Fault> {
        self.implied_revision(sender)?;
        match (self.head.get(Name::Method), method) {
            (sent @ Some(_), Some(method)) => expect("Mcp-Method", sent, method),
            _ => Ok(()),
        }
    }

    fn check_subject(&self, revision: &Revision, subject: &str) -> Result<(), Fault> {
        let sent = self.head.get(Name::Subject);
        if revision.mirrored_headers
            && sent.and_then(decode_header).as_deref() != Some(subject.as_bytes())
        {
            return Err(mismatch("Mcp-Name", sent, subject));
        }
        Ok(())
    }

    fn check_parameters(
        &self,
        revision: &Revision,
        mirrored: &[Mirrored],
        message: RpcMessage<'_>,
    ) -> Result<(), Fault> {
        for Mirrored { header, path } in mirrored.iter().filter(|_| revision.mirrored_headers) {
            let mut value = message.get(Member::Arguments);
            for key in path {
                // A quoted object is read as an object later, which would hide its members here.
                if value.is_some_and(|parent| parent.kind() == Kind::String) {
                    return Err(Fault::params(format!(
                        "the object around `{key}` must not be quoted"
                    )));
                }
                value = unique_member(value, key)?;
            }
            let mut sent =
                self.head.params.iter().filter(|(name, _)| name.eq_ignore_ascii_case(header));
            let (sent, again) = (sent.next().map(|&(_, sent)| sent), sent.next().is_some());
            let agrees = match (sent, value) {
                (Some(sent), Some(value)) => {
                    decode_header(sent).is_some_and(|text| mirrors(&text, value))
                }
                (sent, value) => sent.is_none() && value.is_none(),
            };
            if again || !agrees {
                return Err(mismatch(
                    &format!("Mcp-Param-{header}"),
                    sent,
                    value.map_or("none", Json::raw),
                ));
            }
        }
        Ok(())
    }

    fn passed_headers(&self) -> Vec<(String, String)> {
        self.head.passed.iter().map(|&(name, value)| (name.into(), value.into())).collect()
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
