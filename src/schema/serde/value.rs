//! Where serde's types meet the two traits and the macros.

use std::ops::{Deref, DerefMut};

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::de::Decoder;
use super::node::Node;
use super::{graph, listing, ser};
use crate::json::{Json, Reader, Writer};
use crate::schema::client_keys::ClientKeys;
use crate::schema::mismatch::Mismatch;
use crate::schema::shape::{Field, Foreign, Purpose, Shape};
use crate::schema::traits::{FromJson, Schema, Source};

/// A result, or a field of a `Schema` type, that is written by serde and described by schemars.
///
/// For a parameter, `#[arg(serde)]` does the same with no wrapper and no need of `Serialize`.
///
/// ```
/// use mcplet::{Result, Serde, tool};
/// use schemars::JsonSchema;
/// use serde::Serialize;
/// use uuid::Uuid;
///
/// #[derive(Serialize, JsonSchema)]
/// struct Issue {
///     id: Uuid,
///     title: String,
/// }
///
/// /// Get one issue.
/// #[tool(read_only)]
/// fn get_issue(#[arg(serde)] id: Uuid) -> Result<Serde<Issue>> {
///     Ok(Serde(Issue { id, title: "It is slow".into() }))
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Serde<T>(pub T);

impl<T> Deref for Serde<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Serde<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: JsonSchema> Serde<T> {
    const FOREIGN: Foreign = Foreign {
        write_schema: |field, purpose, out| {
            listing::write(graph::root::<T>(purpose), field, purpose, out)
        },
        in_words: || graph::root::<T>(Purpose::Input).in_words(),
        takes_empty_text: || graph::root::<T>(Purpose::Input).takes_empty_text(),
        is_object: || graph::root::<T>(Purpose::Output).is_object(),
        write_object_schema: |purpose, out| {
            listing::write_object(graph::root::<T>(purpose), purpose, out)
        },
    };
    const FOREIGN_SHAPE: &'static Shape = &Shape::Foreign(&Self::FOREIGN);
    const ARGUMENTS_SHAPE: &'static Shape = &Shape::Arguments(&Self::FOREIGN);
}

impl<T: Serialize + JsonSchema> Schema for Serde<T> {
    const SHAPE: &'static Shape = Self::FOREIGN_SHAPE;

    fn write(&self, out: &mut Writer) {
        ser::write(&self.0, out);
    }
}

impl<T: Serialize + DeserializeOwned + JsonSchema> FromJson for Serde<T> {
    fn decode(reader: &mut Reader<'_>, source: Source) -> Result<Self, Mismatch> {
        match source {
            Source::Client => read(reader),
            // The schema says what clients may send. What was saved is serde's to judge.
            Source::Saved => T::deserialize(Decoder::new(reader, Node::any(), None)),
        }
        .map(Serde)
    }
}

/// A parameter marked `#[arg(serde)]`.
pub const fn field<T: DeserializeOwned + JsonSchema>(name: &'static str, optional: bool) -> Field {
    Field { name, optional, ..Field::bare(Serde::<T>::FOREIGN_SHAPE) }
}

pub fn read<T: DeserializeOwned + JsonSchema>(reader: &mut Reader<'_>) -> Result<T, Mismatch> {
    T::deserialize(Decoder::new(reader, graph::root::<T>(Purpose::Input), None))
}

/// The inputs of a tool whose one parameter is marked `#[arg(serde, flatten)]`.
pub const fn arguments_shape<T: DeserializeOwned + JsonSchema>() -> &'static Shape {
    Serde::<T>::ARGUMENTS_SHAPE
}

pub fn arguments<T: DeserializeOwned + JsonSchema>(
    arguments: Json<'_>,
    ignored: &[String],
) -> Result<T, Mismatch> {
    let (root, added) = (graph::root::<T>(Purpose::Input), ClientKeys::new(arguments, ignored));
    T::deserialize(Decoder::new(&mut arguments.reader(), root, Some(&added)))
}
