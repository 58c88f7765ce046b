//! A function's arguments as a whole: their shape, and the code that reads them.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Ident, Result};

use crate::field::{self, Field};

/// The parameter that stands for all of the arguments, if there is one.
fn flattened<'a>(fields: &[&'a Field]) -> Option<&'a Field> {
    fields.iter().copied().find(|field| field.options.flatten)
}

/// The value of the constant `MCPLET_INPUTS`.
pub fn inputs(is_tool: bool, fields: &[&Field]) -> Result<TokenStream> {
    let Some(Field { ident, ty, .. }) = flattened(fields) else {
        let constants = field::constants(fields)?;
        return Ok(quote!(&::mcplet::__private::Shape::Object(#constants)));
    };
    if !is_tool || fields.len() > 1 {
        let hint = "`flatten` stands for all of a tool's arguments; move the others into its type";
        return Err(Error::new_spanned(ident, hint));
    }
    Ok(quote_spanned!(ty.span()=> ::mcplet::__private::serde::arguments_shape::<#ty>()))
}

/// The call that has a tool's schema checked at start-up, if it is not known at build time. An
/// empty `input_schema` leaves the generated one in place.
pub fn start_up_check(fields: &[&Field]) -> Option<TokenStream> {
    flattened(fields).map(|_| quote!(.input_schema("")))
}

/// Statements that leave each argument of `call` in its slot.
pub fn decode(fields: &[&Field], call: &Ident) -> TokenStream {
    let sent = quote!(#call.arguments(), #call.ignored_arguments());
    let check = quote!(.map_err(::mcplet::__private::decode::Mismatch::into_error)?);
    if let Some(field) = flattened(fields) {
        let (slot, ty) = (field.slot(), &field.ty);
        let read = quote_spanned!(ty.span()=> ::mcplet::__private::serde::arguments::<#ty>);
        return quote!(let #slot = ::core::option::Option::Some(#read(#sent) #check););
    }
    let (slots, store) =
        field::decoding(fields, &quote!(::mcplet::__private::decode::Source::Client));
    quote!(#slots ::mcplet::__private::decode::arguments(#sent, MCPLET_INPUTS.fields(), #store) #check;)
}
