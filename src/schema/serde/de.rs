//! serde's `Deserializer` on the message's text.
//!
//! It follows the type's schema as it reads. That gives serde's types the rules of every argument
//! (bounds, unknown keys, quoted values, placeholders), and finds the field at fault even within a
//! tagged enum or a flattened struct, which serde reads whole before it looks at them.

use std::{fmt, iter};

use serde::de::value::{MapAccessDeserializer, MapDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Visitor};

use super::node::{Form, Node, Type};
use super::ser::RAW_VALUE;
use crate::json::{Json, Kind, Reader, Text};
use crate::schema::client_keys::ClientKeys;
use crate::schema::decode::unquote;
use crate::schema::mismatch::Mismatch;

type Result<T> = std::result::Result<T, Mismatch>;

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(reason: T) -> Mismatch {
        Mismatch::because(reason)
    }

    fn missing_field(key: &'static str) -> Mismatch {
        Mismatch::at(key, "is missing")
    }

    fn duplicate_field(key: &'static str) -> Mismatch {
        Mismatch::repeated(key)
    }
}

/// Reads one value.
pub(super) struct Decoder<'r, 'a> {
    reader: &'r mut Reader<'a>,
    node: &'static Node,
    /// Set if the value is a call's whole arguments.
    added: Option<&'r ClientKeys<'r>>,
    /// Whether the value is within a quoted one. An array or an object there is not unquoted again,
    /// or a recursive type could be nested past any limit.
    is_quoted: bool,
}

/// What the type asked for.
#[derive(Clone, Copy, PartialEq)]
enum Hint {
    Any,
    Integer,
    /// A boolean or a float.
    Scalar,
    String,
    Enum,
    /// The keys include aliases, which the schema leaves out.
    Struct(&'static [&'static str]),
}

impl<'r, 'a> Decoder<'r, 'a> {
    pub fn new(
        reader: &'r mut Reader<'a>,
        node: &'static Node,
        added: Option<&'r ClientKeys<'r>>,
    ) -> Self {
        Decoder { reader, node, added, is_quoted: false }
    }

    fn visit<'de, V: Visitor<'de>>(self, hint: Hint, visitor: V) -> Result<V::Value> {
        let Decoder { reader, node, added, is_quoted } = self;
        let kind = Kind::of(reader.peek());
        // The keys of a map are always quoted, and have no node.
        if kind == Kind::String
            && (matches!(hint, Hint::Integer | Hint::Scalar) || !node.admits(kind))
        {
            let text = reader.string()?;
            let value = unquote(&text)?;
            return match value.kind() {
                Kind::Null | Kind::String => Err(Mismatch::default()),
                Kind::Array | Kind::Object if is_quoted => Err(Mismatch::default()),
                _ => Decoder { reader: &mut value.reader(), node, added: None, is_quoted: true }
                    .visit(hint, visitor),
            };
        }
        let form = node.form_of(kind, reader)?;
        // An enum that is read directly judges for itself, since it may have aliases.
        if !form.values.is_empty() && hint != Hint::Enum && !form.lists(reader.clone().value()?) {
            return Err(Mismatch::default());
        }
        match kind {
            Kind::Null => reader.skip().map_err(Mismatch::from).and_then(|()| visitor.visit_unit()),
            Kind::Bool => visitor.visit_bool(reader.value()?.raw() == "true"),
            Kind::Number => match number(reader.value()?, form, hint)? {
                Number::Unsigned(number) => visitor.visit_u64(number),
                Number::Negative(number) => visitor.visit_i64(number),
                Number::Float(number) => visitor.visit_f64(number),
            },
            Kind::String => {
                let text = string(reader, form)?;
                match hint {
                    Hint::String => visitor.visit_string(text.into()),
                    Hint::Enum => visitor.visit_enum(StrDeserializer::new(&text)),
                    _ => visitor.visit_str(&text),
                }
            }
            Kind::Array => {
                let more = reader.open(b']')?;
                let mut items = Items { reader, form, is_quoted, more, count: 0 };
                let value = visitor.visit_seq(&mut items)?;
                if items.more {
                    return Err(Mismatch::because("it has too many items"));
                }
                form.check_size(|| items.count as f64).map(|()| value)
            }
            Kind::Object => {
                let more = reader.open(b'}')?;
                let keys = if let Hint::Struct(keys) = hint { keys } else { &[] };
                let added = added.map(|added| (added, node));
                let mut members =
                    Members { reader, form, keys, added, is_quoted, more, next: None };
                let value = match hint {
                    Hint::Enum => visitor.visit_enum(MapAccessDeserializer::new(&mut members)),
                    _ => visitor.visit_map(&mut members),
                }?;
                match members.advance()? {
                    Some(_) => Err(Mismatch::because("it has too many keys")),
                    None => Ok(value),
                }
            }
        }
    }

    /// An integer of up to 128 bits, if that is what comes.
    fn wide_integer<T: std::str::FromStr>(&mut self) -> Result<Option<T>> {
        let value = self.reader.clone().value()?;
        if value.as_integer().is_some() {
            return Ok(None);
        }
        let digits = value.raw().trim_matches('"');
        let wide = digits.parse().ok();
        if wide.is_some() {
            let form = self.node.form_of(Kind::Number, self.reader)?;
            form.check_size(|| digits.parse().unwrap_or(f64::NAN))?;
            self.reader.skip()?;
        }
        Ok(wide)
    }
}

enum Number {
    Unsigned(u64),
    Negative(i64),
    Float(f64),
}

/// `5.0` is an integer where one is wanted, and a float anywhere else.
fn number(value: Json<'_>, form: &Form, hint: Hint) -> Result<Number> {
    let wants_integer = form.kind == Type::Integer || hint == Hint::Integer;
    let is_plain = || !value.raw().contains(['.', 'e', 'E']);
    let whole = if wants_integer || is_plain() { value.as_integer() } else { None };
    let (number, size) = match whole.map(|whole| (u64::try_from(whole), i64::try_from(whole))) {
        Some((Ok(number), _)) => (Number::Unsigned(number), number as f64),
        Some((_, Ok(number))) => (Number::Negative(number), number as f64),
        _ if form.kind == Type::Integer => return Err(Mismatch::default()),
        _ => {
            let number = value.as_f64().ok_or_else(|| Mismatch::because("it is out of range"))?;
            (Number::Float(number), number)
        }
    };
    form.check_size(|| size).map(|()| number)
}

fn string<'a>(reader: &mut Reader<'a>, form: &Form) -> Result<Text<'a>> {
    let text = reader.string()?;
    form.check_size(|| text.chars().count() as f64).map(|()| text)
}

macro_rules! hints {
    ($($hint:ident: $($method:ident($($type:ty),*))*;)*) => {$($(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $type,)* visitor: V) -> Result<V::Value> {
            self.visit(Hint::$hint, visitor)
        }
    )*)*};
}

impl<'de> de::Deserializer<'de> for Decoder<'_, '_> {
    type Error = Mismatch;

    hints! {
        Integer: deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
            deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64();
        Scalar: deserialize_bool() deserialize_f64();
        String: deserialize_string();
        Enum: deserialize_enum(&'static str, &'static [&'static str]);
        Any: deserialize_any() deserialize_char() deserialize_str() deserialize_identifier()
            deserialize_bytes() deserialize_byte_buf() deserialize_unit()
            deserialize_unit_struct(&'static str) deserialize_seq() deserialize_tuple(usize)
            deserialize_tuple_struct(&'static str, usize) deserialize_map();
    }

    fn deserialize_u128<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        match self.wide_integer()? {
            Some(number) => visitor.visit_u128(number),
            None => self.visit(Hint::Integer, visitor),
        }
    }

    fn deserialize_i128<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        match self.wide_integer()? {
            Some(number) => visitor.visit_i128(number),
            None => self.visit(Hint::Integer, visitor),
        }
    }

    /// serde would narrow a number that is too large to an infinity.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match <f64 as de::Deserialize>::deserialize(self)? as f32 {
            number if number.is_finite() => visitor.visit_f32(number),
            _ => Err(Mismatch::because("it is out of range")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.peek() != b'n' {
            return visitor.visit_some(self);
        }
        self.reader.skip()?;
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name == RAW_VALUE {
            let member = (name, self.reader.value()?.raw());
            return visitor.visit_map(MapDeserializer::new(iter::once(member)));
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.visit(Hint::Struct(keys), visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.reader.skip()?;
        visitor.visit_unit()
    }
}

/// Reads an item or a member's value. `step` names its place if it does not fit.
#[inline]
fn child<'de, S: DeserializeSeed<'de>>(
    reader: &mut Reader<'_>,
    node: &'static Node,
    is_quoted: bool,
    seed: S,
    step: impl FnOnce() -> String,
) -> Result<S::Value> {
    let start = reader.position();
    seed.deserialize(Decoder { reader, node, added: None, is_quoted })
        .map_err(|flaw| flaw.under(&step(), &node.in_words(), reader.raw_at(start)))
}

struct Items<'r, 'a> {
    reader: &'r mut Reader<'a>,
    form: &'static Form,
    is_quoted: bool,
    more: bool,
    count: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if !self.more {
            return Ok(None);
        }
        let link = self.form.prefix.get(self.count).or(self.form.rest.as_ref());
        let node = link.map_or_else(Node::any, |link| link.get());
        let item = child(self.reader, node, self.is_quoted, seed, || format!("[{}]", self.count))?;
        self.count += 1;
        self.more = self.reader.more(b']')?;
        Ok(Some(item))
    }
}

struct Members<'r, 'a> {
    reader: &'r mut Reader<'a>,
    form: &'static Form,
    /// The keys that serde knows, if it is reading a struct.
    keys: &'static [&'static str],
    /// For a call's whole arguments: the keys that clients add, and the node that may declare them.
    added: Option<(&'r ClientKeys<'r>, &'static Node)>,
    is_quoted: bool,
    more: bool,
    /// The key that was read last, and the node of its value.
    next: Option<(Text<'a>, &'static Node)>,
}

impl Members<'_, '_> {
    /// Moves to the value of the next member that counts, and returns the position of its key.
    fn advance(&mut self) -> Result<Option<usize>> {
        while self.more {
            let (start, key) = (self.reader.position(), self.reader.key()?);
            if let Some(node) = self.node_of(&key)? {
                self.next = Some((key, node));
                return Ok(Some(start));
            }
            self.reader.skip()?;
            self.more = self.reader.more(b'}')?;
        }
        Ok(None)
    }

    /// `None` if the member is to be read as absent.
    fn node_of(&mut self, key: &str) -> Result<Option<&'static Node>> {
        let form = self.form;
        if let Some(property) = form.property(key) {
            let node = property.value.get();
            let is_placeholder = match self.reader.peek() {
                b'n' => !node.admits(Kind::Null),
                _ => self.reader.is_at_empty_string() && !node.takes_empty_text(),
            };
            return Ok((property.is_required || !is_placeholder).then_some(node));
        }
        if self.keys.contains(&key) {
            return Ok(Some(Node::any()));
        }
        if let Some((added, root)) = self.added
            && added.contains(key)
            && root.forms.iter().all(|form| form.property(key).is_none())
        {
            return Ok(None);
        }
        match form.rest {
            Some(rest) => Ok(Some(rest.get())),
            None if form.kind == Type::Any => Ok(Some(Node::any())),
            None => {
                let known = form.properties.iter().map(|it| (&*it.name, it.value.get().in_words()));
                Err(Mismatch::unknown(key, known))
            }
        }
    }
}

impl<'de> de::MapAccess<'de> for Members<'_, '_> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let (Some(start), Some((key, _))) = (self.advance()?, &self.next) else { return Ok(None) };
        if !self.keys.is_empty() {
            return seed.deserialize(StrDeserializer::new(key)).map(Some);
        }
        // The key of a map may be of any type, so it is read again as a value.
        let read = seed.deserialize(Decoder::new(&mut self.reader.at(start), Node::any(), None));
        read.map(Some).map_err(|flaw| flaw.of_key(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, node) = self.next.take().ok_or_else(Mismatch::default)?;
        let value = child(self.reader, node, self.is_quoted, seed, || key.into())?;
        self.more = self.reader.more(b'}')?;
        Ok(value)
    }
}
