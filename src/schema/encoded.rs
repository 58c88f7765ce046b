//! A value that is JSON already, and still has a schema.

use std::fmt;
use std::marker::PhantomData;

use super::shape::Shape;
use super::traits::Schema;
use crate::json::{JsonBuf, Writer};

/// JSON that is listed with the schema of `T`: for a result that is cached, or cut to a size, as
/// text. That it fits the schema is not checked.
///
/// ```
/// # use mcplet::{Encoded, Schema, json::{Json, Writer}};
/// let ports: Encoded<[u16]> = Encoded::new(Json::parse("[80, 443]")?.to_buf());
/// let mut out = Writer::new();
/// ports.write(&mut out);
/// assert_eq!(out.to_text(), "[80,443]");
/// # Ok::<(), mcplet::Error>(())
/// ```
pub struct Encoded<T: ?Sized>(JsonBuf, PhantomData<fn(&T)>);

impl<T: ?Sized> Encoded<T> {
    /// Takes `json` to be a `T`.
    pub fn new(json: JsonBuf) -> Self {
        Encoded(json, PhantomData)
    }
}

impl<T: ?Sized> fmt::Debug for Encoded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Encoded").field(&self.0).finish()
    }
}

impl<T: Schema + ?Sized> Schema for Encoded<T> {
    const SHAPE: &'static Shape = T::SHAPE;

    fn write(&self, out: &mut Writer) {
        self.0.write(out);
    }

    fn write_member(&self, key: &'static str, out: &mut Writer) {
        self.0.write_member(key, out);
    }
}
