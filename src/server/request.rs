//! A request, and the checks on its parameters that all methods share.
//!
//! The code of each method is an `impl Request` in the file of its subject; `methods` lists them.

use std::time::Instant;

use super::{Peer, Runtime};
use crate::excerpt;
use crate::json::{Json, Kind, Text};
use crate::revision::Revision;
use crate::rpc::{Fault, Field, Message, code};

/// A request on its way to an answer.
pub(super) struct Request<'a, 'p> {
    pub runtime: &'static Runtime,
    pub peer: &'a mut Peer<'p>,
    pub message: Message<'a>,
    pub method: &'a str,
    pub revision: &'static Revision,
    /// When it arrived, if calls are logged. Whatever writes its line takes this.
    pub arrived: Option<Instant>,
}

impl<'a> Request<'a, '_> {
    #[inline]
    pub fn require_object(&self, field: Field, name: &str) -> Result<(), Fault> {
        match self.message.kind(field) {
            None | Some(Kind::Object) => Ok(()),
            _ => Err(Fault::params(&["`", name, "` must be an object"])),
        }
    }

    /// The text of a parameter that the method needs.
    #[inline]
    pub fn require_text(value: Option<Json<'a>>, name: &str) -> Result<Text<'a>, Fault> {
        let missing = || Fault::params(&["`params` needs `", name, "`, a string"]);
        value.and_then(Json::as_str).ok_or_else(missing)
    }

    #[cold]
    pub fn no_such_method(&self) -> Fault {
        let (method, cut) = excerpt(self.method);
        let parts =
            ["this server has no method `", method, cut, "` in revision ", self.revision.name];
        Fault::of(code::METHOD_NOT_FOUND, &parts)
    }
}
