//! A value as `structuredContent`. Clients take only an object there, so any other value becomes
//! the member `result` of one.

use std::marker::PhantomData;

use super::shape::{Field, Shape};
use super::traits::Schema;
use crate::json::Writer;

pub(crate) struct Structured<T>(PhantomData<T>);

impl<T: Schema> Structured<T> {
    const FIELD: &'static Field = &Field::new::<T>("result");
    pub const SHAPE: &'static Shape = &Shape::Structured(Self::FIELD);

    pub fn write(value: &T, out: &mut Writer) {
        if Self::FIELD.is_object() {
            value.write(out);
        } else {
            value.write_member(r#""result":"#, out.open_object());
            out.close_object();
        }
    }
}
