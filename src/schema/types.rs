//! The schemas of the standard library's types.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};

use super::decode::{self, Mismatch};
use super::shape::{Field, Shape};
use super::traits::{FromJson, Schema, Source};
use crate::buffer::{SMALL, TextBuffer};
use crate::json::{JsonBuf, Reader, Writer};

impl Schema for bool {
    const SHAPE: &'static Shape = &Shape::Bool;

    fn write(&self, out: &mut Writer) {
        out.bool(*self);
    }
}

impl FromJson for bool {
    fn decode(reader: &mut Reader<'_>, _: Source) -> Result<bool, Mismatch> {
        reader.value()?.as_bool().ok_or_else(Mismatch::default)
    }
}

fn integer(reader: &mut Reader<'_>) -> Option<i128> {
    reader.value().ok()?.as_integer()
}

macro_rules! numbers {
    ($($type:ty: $shape:expr, $write:ident($wide:ty), $read:expr;)*) => {$(
        impl Schema for $type {
            const SHAPE: &'static Shape = &$shape;

            fn write(&self, out: &mut Writer) {
                out.$write(*self as $wide);
            }

            fn size(&self) -> f64 {
                *self as f64
            }
        }

        impl FromJson for $type {
            fn decode(reader: &mut Reader<'_>, _: Source) -> Result<Self, Mismatch> {
                $read(reader).and_then(|number| number.try_into().ok()).ok_or_else(Mismatch::default)
            }
        }
    )*};
}

numbers! {
    u8: Shape::Integer { min: "0", max: "255" }, unsigned(u64), integer;
    u16: Shape::Integer { min: "0", max: "65535" }, unsigned(u64), integer;
    u32: Shape::Integer { min: "0", max: "4294967295" }, unsigned(u64), integer;
    u64: Shape::Integer { min: "0", max: "" }, unsigned(u64), integer;
    usize: Shape::Integer { min: "0", max: "" }, unsigned(u64), integer;
    i8: Shape::Integer { min: "-128", max: "127" }, integer(i64), integer;
    i16: Shape::Integer { min: "-32768", max: "32767" }, integer(i64), integer;
    i32: Shape::Integer { min: "-2147483648", max: "2147483647" }, integer(i64), integer;
    i64: Shape::Integer { min: "", max: "" }, integer(i64), integer;
    isize: Shape::Integer { min: "", max: "" }, integer(i64), integer;
    f64: Shape::Number, float(f64), float;
    f32: Shape::Number, float(f32), single;
}

fn float(reader: &mut Reader<'_>) -> Option<f64> {
    reader.value().ok()?.as_f64()
}

fn single(reader: &mut Reader<'_>) -> Option<f32> {
    float(reader).map(|number| number as f32).filter(|number| number.is_finite())
}

impl Schema for str {
    const SHAPE: &'static Shape = &Shape::String;

    fn write(&self, out: &mut Writer) {
        out.string(self);
    }

    fn size(&self) -> f64 {
        self.chars().count() as f64
    }
}

impl Schema for String {
    const SHAPE: &'static Shape = str::SHAPE;

    fn write(&self, out: &mut Writer) {
        self.as_str().write(out);
    }

    fn size(&self) -> f64 {
        self.as_str().size()
    }

    /// The next long argument can use its pages.
    fn recycle(self) {
        if self.len() > SMALL {
            drop(TextBuffer::from(self));
        }
    }
}

impl FromJson for String {
    fn decode(reader: &mut Reader<'_>, _: Source) -> Result<String, Mismatch> {
        decode::text(reader).map(String::from)
    }
}

/// What is not UTF-8 is written as U+FFFD.
impl Schema for Path {
    const SHAPE: &'static Shape = &Shape::String;

    fn write(&self, out: &mut Writer) {
        self.to_string_lossy().write(out);
    }

    fn size(&self) -> f64 {
        self.to_string_lossy().size()
    }
}

impl FromJson for PathBuf {
    fn decode(reader: &mut Reader<'_>, source: Source) -> Result<PathBuf, Mismatch> {
        String::decode(reader, source).map(PathBuf::from)
    }
}

/// The shape of a list's items or a map's values, where there is no way to leave one out.
const fn element<T: Schema>() -> &'static Shape {
    assert!(!T::OPTIONAL, "a list or a map cannot hold an `Option`");
    T::SHAPE
}

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T: Schema, $($generics)*> Schema for $type {
            const SHAPE: &'static Shape = &Shape::List(element::<T>());

            fn write(&self, out: &mut Writer) {
                out.open_array();
                self.iter().for_each(|item| item.write(out));
                out.close_array();
            }

            fn size(&self) -> f64 {
                self.len() as f64
            }
        }
    )*};
}

lists! {
    [] [T];
    [] BTreeSet<T>;
    [S] HashSet<T, S>;
}

/// Reads one element of a list or a map; `step` names its place if it does not fit.
fn read_element<T: FromJson>(
    reader: &mut Reader<'_>,
    source: Source,
    step: impl FnOnce() -> String,
) -> Result<T, Mismatch> {
    reader.peek();
    let start = reader.position();
    decode::value(reader, source).map_err(|flaw| {
        flaw.under(&step(), &Field::bare(T::SHAPE).in_words(), reader.raw_at(start))
    })
}

impl<T: FromJson> FromJson for Vec<T> {
    fn decode(reader: &mut Reader<'_>, source: Source) -> Result<Vec<T>, Mismatch> {
        let mut items = Vec::new();
        let mut more = decode::enter(reader, b'[', b']')?;
        while more {
            items.push(read_element(reader, source, || format!("[{}]", items.len()))?);
            more = reader.more(b']')?;
        }
        Ok(items)
    }
}

impl<T: FromJson + Ord> FromJson for BTreeSet<T> {
    fn decode(reader: &mut Reader<'_>, source: Source) -> Result<Self, Mismatch> {
        Vec::decode(reader, source).map(Self::from_iter)
    }
}

impl<T: FromJson + Eq + Hash, S: BuildHasher + Default> FromJson for HashSet<T, S> {
    fn decode(reader: &mut Reader<'_>, source: Source) -> Result<Self, Mismatch> {
        Vec::decode(reader, source).map(Self::from_iter)
    }
}

macro_rules! same_as {
    ($([$($generics:tt)*] $type:ty => $target:ty;)*) => {$(
        impl<$($generics)*> Schema for $type {
            const SHAPE: &'static Shape = <$target>::SHAPE;
            const OPTIONAL: bool = <$target>::OPTIONAL;

            fn write(&self, out: &mut Writer) {
                <$target>::write(self, out);
            }

            fn is_absent(&self) -> bool {
                <$target>::is_absent(self)
            }

            fn size(&self) -> f64 {
                <$target>::size(self)
            }
        }
    )*};
}

same_as! {
    [] PathBuf => Path;
    [] std::borrow::Cow<'_, str> => str;
    [T: Schema] Vec<T> => [T];
    [T: Schema + ?Sized] &T => T;
    [T: Schema + ?Sized] Box<T> => T;
    [T: Schema + ?Sized] std::sync::Arc<T> => T;
}

impl<T: Schema> Schema for Option<T> {
    const SHAPE: &'static Shape = T::SHAPE;
    const OPTIONAL: bool = true;

    fn write(&self, out: &mut Writer) {
        if let Some(value) = self {
            value.write(out);
        } else {
            out.null();
        }
    }

    fn is_absent(&self) -> bool {
        self.as_ref().is_none_or(T::is_absent)
    }

    fn size(&self) -> f64 {
        self.as_ref().map_or(0.0, T::size)
    }
}

impl<T: FromJson> FromJson for Option<T> {
    fn decode(reader: &mut Reader<'_>, source: Source) -> Result<Option<T>, Mismatch> {
        T::decode(reader, source).map(Some)
    }

    fn absent() -> Option<Option<T>> {
        Some(None)
    }
}

macro_rules! maps {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T: Schema, $($generics)*> Schema for $type {
            const SHAPE: &'static Shape = &Shape::Map(element::<T>());

            fn write(&self, out: &mut Writer) {
                out.open_object();
                self.iter().for_each(|(key, value)| value.write(out.key(key)));
                out.close_object();
            }
        }

        impl<T: FromJson, $($generics)*> FromJson for $type {
            fn decode(reader: &mut Reader<'_>, source: Source) -> Result<Self, Mismatch> {
                let mut map = Self::default();
                let mut more = decode::enter(reader, b'{', b'}')?;
                while more {
                    let key = reader.key()?;
                    let value = read_element(reader, source, || String::from(&*key))?;
                    if map.insert(String::from(&*key), value).is_some() {
                        return Err(Mismatch::repeated(&key));
                    }
                    more = reader.more(b'}')?;
                }
                Ok(map)
            }
        }
    )*};
}

maps! {
    [] BTreeMap<String, T>;
    [S: BuildHasher + Default] HashMap<String, T, S>;
}

impl Schema for JsonBuf {
    const SHAPE: &'static Shape = &Shape::Any;

    fn write(&self, out: &mut Writer) {
        out.json(self.json());
    }
}

impl FromJson for JsonBuf {
    fn decode(reader: &mut Reader<'_>, _: Source) -> Result<JsonBuf, Mismatch> {
        Ok(reader.value()?.to_buf())
    }
}
