//! The two traits that give a type its schema, and read and write it.

use super::mismatch::Mismatch;
use super::shape::{Field, Shape};
use crate::error::Result;
use crate::json::{Json, Reader, Writer};

/// A type with a JSON Schema, which a tool can return. Derive it with [`Schema`](macro@crate::Schema).
///
/// It is implemented for `bool`, integers of up to 64 bits, floats, strings, paths, `Vec<T>`, slices,
/// sets, `Option<T>`, maps with string keys and [`JsonBuf`](crate::json::JsonBuf).
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no JSON Schema",
    note = "add `#[derive(mcplet::Schema)]` to a struct or enum of your own, or use `String`, a number, `bool`, `Vec<T>` or `Option<T>`",
    note = "for a type with serde's and schemars' derives, turn on mcplet's feature `serde`, then mark a parameter `#[arg(serde)]` or wrap a field in `mcplet::Serde`",
    note = "wrap a type that has `FromStr` and `Display` in `mcplet::Parsed`"
)]
pub trait Schema {
    #[doc(hidden)]
    const SHAPE: &'static Shape;
    #[doc(hidden)]
    const OPTIONAL: bool = false;

    /// Writes the value as JSON.
    fn write(&self, out: &mut Writer);

    /// The value as JSON text, which [`FromJson::from_json`] reads. It is for saving, so it
    /// has the fields marked `#[arg(save_only)]`. It fails on a NaN or an infinity.
    fn to_json(&self) -> Result<String> {
        let mut out = Writer::for_saving();
        self.write(&mut out);
        match out.failure() {
            Some(failure) => Err(format!("the value {failure}").into()),
            None => Ok(out.to_text()),
        }
    }

    /// Whether an object leaves this value out.
    #[doc(hidden)]
    fn is_absent(&self) -> bool {
        false
    }

    /// Writes the value, unless it is absent, under a key that has its quotes and colon.
    #[doc(hidden)]
    fn write_member(&self, key: &'static str, out: &mut Writer) {
        if !self.is_absent() {
            self.write(out.quoted_key(key));
        }
    }

    /// What `min` and `max` bound: a number's value, or a string's or list's length.
    #[doc(hidden)]
    fn size(&self) -> f64 {
        0.0
    }

    /// Drops a result that has been written, and keeps its memory if that is worth having.
    #[doc(hidden)]
    fn recycle(self)
    where
        Self: Sized,
    {
    }
}

/// Where some JSON comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A client, which may send placeholders, and may not set what is hidden from it.
    Client,
    /// [`Schema::to_json`], perhaps of an earlier version of the program.
    Saved,
}

/// A [`Schema`] that owns its data, so that it can also be an argument or an answer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from JSON",
    note = "an argument is `&str`, or an owned type: `String`, `PathBuf`, a number, `bool`, `Vec<T>`, `Option<T>`, or a struct or enum with `#[derive(mcplet::Schema)]`",
    note = "for a type with serde's and schemars' derives, turn on mcplet's feature `serde` and mark the parameter `#[arg(serde)]`",
    note = "wrap a type that has `FromStr` and `Display` in `mcplet::Parsed`",
    note = "mark application state `#[state]`, and an answer from the user `#[ask(\"…\")]`"
)]
pub trait FromJson: Schema + Sized {
    #[doc(hidden)]
    fn decode(reader: &mut Reader<'_>, source: Source) -> Result<Self, Mismatch>;

    /// Reads what a client sent.
    #[doc(hidden)]
    fn read(reader: &mut Reader<'_>) -> Result<Self, Mismatch> {
        Self::decode(reader, Source::Client)
    }

    /// Reads JSON text, such as a saved file, with the defaults and checks that an argument gets.
    /// Nothing is ignored that a client might add, and `""` is never read as absent.
    fn from_json(text: &str) -> Result<Self> {
        let json = Json::parse(text)?;
        if let Some(absent) = Self::absent().filter(|_| json.is_null()) {
            return Ok(absent);
        }
        Self::decode(&mut json.reader(), Source::Saved)
            .map_err(|flaw| flaw.message_for(Self::SHAPE).into())
    }

    /// The value of a member that was left out.
    #[doc(hidden)]
    fn absent() -> Option<Self> {
        None
    }
}

impl Field {
    /// A field of type `T`, with no options.
    pub const fn new<T: Schema + ?Sized>(name: &'static str) -> Field {
        Field { name, optional: T::OPTIONAL, ..Field::bare(T::SHAPE) }
    }
}
