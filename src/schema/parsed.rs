//! A string that a type's own parser checks.

use std::fmt::Display;
use std::ops::Deref;
use std::str::FromStr;

use super::decode::{self, Mismatch};
use super::shape::Shape;
use super::traits::{FromJson, Schema, Source};
use crate::json::{Reader, Writer};

/// Any `FromStr` and `Display` type as a validated string: an address, a version, a URL.
///
/// Text that the type refuses never reaches the function. The model is told the field and the
/// parser's error.
///
/// ```
/// use mcplet::{Parsed, Server, tool};
/// use std::net::IpAddr;
///
/// /// Say whether an address is this host's own.
/// #[tool(read_only)]
/// fn is_loopback(address: Parsed<IpAddr>) -> bool {
///     address.is_loopback()
/// }
///
/// static SERVER: Server = Server::new("net", "1.0.0").tools(&[is_loopback::TOOL]);
/// let reply = mcplet::testing::Client::new(&SERVER).call("is_loopback", r#"{"address": "::g"}"#);
/// assert!(reply.text().contains("`address` is not valid: invalid IP address syntax"));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Parsed<T>(pub T);

impl<T> Deref for Parsed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Display> Display for Parsed<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Display> Schema for Parsed<T> {
    const SHAPE: &'static Shape = &Shape::Parsed;

    fn write(&self, out: &mut Writer) {
        out.string(&self.0.to_string());
    }
}

impl<T: Display + FromStr<Err: Display>> FromJson for Parsed<T> {
    fn decode(reader: &mut Reader<'_>, _: Source) -> Result<Self, Mismatch> {
        decode::text(reader)?.parse().map(Parsed).map_err(Mismatch::because)
    }
}
