//! serde's `Serializer` on the [`Writer`]. It writes what serde_json would, except that a NaN or an
//! infinity is a failure and not a `null` that breaks the output schema.

use std::fmt;

use serde::ser::{self, Serialize};

use crate::json::{Json, Writer};

/// The names under which serde_json's own types pass JSON text through serde.
pub(super) const RAW_VALUE: &str = "$serde_json::private::RawValue";
const LONG_NUMBER: &str = "$serde_json::private::Number";

/// Writes a value; or if it cannot be written, `null` and the reason.
pub(super) fn write(value: &impl Serialize, out: &mut Writer) {
    let start = out.bytes.len();
    if let Err(Failure(reason)) = value.serialize(Encoder(out)) {
        out.bytes.truncate(start);
        out.fail(format!("could not be serialized: {reason}"));
    }
}

#[derive(Debug)]
struct Failure(Box<str>);

type Result<T = ()> = std::result::Result<T, Failure>;

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

impl ser::Error for Failure {
    fn custom<T: fmt::Display>(reason: T) -> Failure {
        Failure(reason.to_string().into())
    }
}

struct Encoder<'a>(&'a mut Writer);

/// An array or an object that is being written.
struct Compound<'a> {
    out: &'a mut Writer,
    /// The brackets that end it. There are none if its one field is JSON text.
    closer: &'static str,
}

impl<'a> Encoder<'a> {
    #[inline]
    fn array(self, closer: &'static str) -> Result<Compound<'a>> {
        Ok(Compound { out: self.0.open_array(), closer })
    }

    #[inline]
    fn object(self, closer: &'static str) -> Result<Compound<'a>> {
        Ok(Compound { out: self.0.open_object(), closer })
    }

    /// Opens the object that holds a variant's data.
    fn variant(self, name: &str) -> Encoder<'a> {
        Encoder(self.0.open_object().key(name))
    }
}

macro_rules! scalars {
    ($($method:ident($value:ident: $type:ty) => $write:ident($argument:expr);)*) => {$(
        #[inline]
        fn $method(self, $value: $type) -> Result {
            self.0.$write($argument);
            Ok(())
        }
    )*};
}

impl<'a> ser::Serializer for Encoder<'a> {
    type Ok = ();
    type Error = Failure;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeTupleVariant = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeStructVariant = Compound<'a>;

    scalars! {
        serialize_bool(value: bool) => bool(value);
        serialize_i8(value: i8) => integer(value.into());
        serialize_i16(value: i16) => integer(value.into());
        serialize_i32(value: i32) => integer(value.into());
        serialize_i64(value: i64) => integer(value);
        serialize_i128(value: i128) => json(Json::checked(&value.to_string()));
        serialize_u8(value: u8) => unsigned(value.into());
        serialize_u16(value: u16) => unsigned(value.into());
        serialize_u32(value: u32) => unsigned(value.into());
        serialize_u64(value: u64) => unsigned(value);
        serialize_u128(value: u128) => json(Json::checked(&value.to_string()));
        serialize_f32(value: f32) => float(value);
        serialize_f64(value: f64) => float(value);
        serialize_char(value: char) => string(value.encode_utf8(&mut [0; 4]));
        serialize_str(value: &str) => string(value);
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result {
        self.0.null();
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, name: &'static str) -> Result {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        value: &T,
    ) -> Result {
        let out = self.variant(name).0;
        value.serialize(Encoder(out))?;
        out.close_object();
        Ok(())
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<'a>> {
        self.array("]")
    }

    fn serialize_tuple(self, _: usize) -> Result<Compound<'a>> {
        self.array("]")
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Compound<'a>> {
        self.array("]")
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Result<Compound<'a>> {
        self.variant(name).array("]}")
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'a>> {
        self.object("}")
    }

    #[inline]
    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Compound<'a>> {
        match name {
            RAW_VALUE | LONG_NUMBER => Ok(Compound { out: self.0, closer: "" }),
            _ => self.object("}"),
        }
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Result<Compound<'a>> {
        self.variant(name).object("}}")
    }
}

impl Compound<'_> {
    #[inline]
    fn value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        value.serialize(Encoder(self.out))
    }

    #[inline]
    fn member<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Result {
        if self.closer.is_empty() {
            return self.json_text(&alone(&value)?);
        }
        value.serialize(Encoder(self.out.key(key)))
    }

    /// Writes the JSON that a string holds.
    #[cold]
    fn json_text(&mut self, string: &Writer) -> Result {
        let text = Json::parse(string.as_bytes()).ok().and_then(Json::as_str);
        let text = text.ok_or_else(|| Failure("raw JSON must be given as a string".into()))?;
        self.out.json(Json::parse_text(&text).map_err(ser::Error::custom)?);
        Ok(())
    }

    #[inline]
    fn close(self) -> Result {
        self.out.raw(self.closer);
        Ok(())
    }
}

/// A value in a writer of its own.
fn alone(value: &impl Serialize) -> Result<Writer> {
    let mut out = Writer::new();
    value.serialize(Encoder(&mut out)).map(|()| out)
}

macro_rules! compounds {
    ($($trait:ident::$method:ident($($key:ident)?) => $write:ident;)*) => {$(
        impl ser::$trait for Compound<'_> {
            type Ok = ();
            type Error = Failure;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result {
                self.$write($($key,)? value)
            }

            #[inline]
            fn end(self) -> Result {
                self.close()
            }
        }
    )*};
}

compounds! {
    SerializeSeq::serialize_element() => value;
    SerializeTuple::serialize_element() => value;
    SerializeTupleStruct::serialize_field() => value;
    SerializeTupleVariant::serialize_field() => value;
    SerializeStruct::serialize_field(key) => member;
    SerializeStructVariant::serialize_field(key) => member;
}

impl ser::SerializeMap for Compound<'_> {
    type Ok = ();
    type Error = Failure;

    /// A number or a boolean is a key once it has quotes.
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        let before = self.out.bytes.len();
        self.value(key)?;
        let start = before + usize::from(self.out.bytes.get(before) == Some(&b','));
        match self.out.bytes.get(start) {
            Some(b'"') => {}
            Some(b'-' | b'0'..=b'9' | b't' | b'f') => {
                self.out.bytes.insert(start, b'"');
                self.out.byte(b'"');
            }
            _ => return Err(Failure("the key of a map must be a string or a number".into())),
        }
        self.out.byte(b':');
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.value(value)
    }

    fn end(self) -> Result {
        self.close()
    }
}
