//! A tool's argument or a struct's member: its options, its constant data and its decoding.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprLit, ExprUnary, Ident, Lit, LitStr, Result, Type, UnOp};

use crate::case::{self, CASES, Case};

/// The decoder tracks fields in one word.
const MOST_FIELDS: usize = 64;

pub struct Field {
    pub ident: Ident,
    pub ty: Type,
    pub options: Options,
    pub decoder: Decoder,
}

/// What reads a field's value.
pub enum Decoder {
    FromJson,
    /// Text that borrows from the request.
    Borrowed,
    /// serde reads this type. If the field is `optional`, its own type is an `Option` of it.
    Serde {
        ty: Box<Type>,
        optional: bool,
    },
}

/// Whether clients see a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Visibility {
    Send,
    SaveOnly,
    Skip,
}

/// Where an `#[arg(…)]` stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Parameter,
    Field,
    Variant,
    /// The one field of a tuple struct.
    Inner,
    Type,
}

impl Place {
    fn options(self) -> &'static str {
        match self {
            Place::Parameter => {
                "default, min, max, name, title, format, header, complete, serde, flatten"
            }
            Place::Field => {
                "default, min, max, name, title, format, header, skip, save_only, send, alias"
            }
            Place::Variant => "name, title, send, alias",
            Place::Inner => "send",
            Place::Type => "rename_all, send",
        }
    }

    fn refusal(self, option: &str) -> String {
        match (self, option) {
            (Place::Field, "complete") => "`complete` belongs on a function's parameter".into(),
            (Place::Field, "serde") => "give this field the type `mcplet::Serde<T>` instead".into(),
            _ => format!("the options of `arg` here are {}", self.options()),
        }
    }
}

/// A doc comment and `#[arg(…)]`. Text that is empty is unset.
#[derive(Default)]
pub struct Options {
    pub name: String,
    pub description: String,
    pub title: String,
    default: Option<Value>,
    min: Option<Value>,
    max: Option<Value>,
    format: String,
    header: String,
    pub complete: Option<Expr>,
    /// Whether `name` was given.
    pub is_named: bool,
    /// Earlier names, under which a saved value may have it.
    pub aliases: Vec<String>,
    pub rename_all: Option<Case>,
    pub visibility: Option<Visibility>,
    pub serde: bool,
    pub flatten: bool,
}

/// A `default`, `min` or `max`, as constant expressions.
struct Value {
    json: TokenStream,
    /// An `f64`, if it is something that bounds apply to.
    size: Option<TokenStream>,
}

impl Value {
    /// A literal is spelt by `spell`. Anything else is an integer that only rustc can work out.
    fn new(value: &Expr, spell: fn(&Expr) -> Result<String>) -> Result<Value> {
        if is_literal(value) {
            let json = spell(value)?;
            return Ok(Value { json: quote!(#json), size: size(value).map(|size| quote!(#size)) });
        }
        let whole = quote_spanned!(value.span()=> ::mcplet::__private::whole(#value));
        let digits = quote!(const { &::mcplet::__private::Digits::new(#whole as i128) });
        Ok(Value {
            json: quote!(const { #digits.text() }),
            size: Some(quote!(const { #whole as f64 })),
        })
    }
}

fn is_literal(value: &Expr) -> bool {
    match value {
        Expr::Lit(_) | Expr::Array(_) => true,
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => is_literal(expr),
        Expr::Group(group) => is_literal(&group.expr),
        _ => false,
    }
}

/// The text of the doc comments. Lines that were wrapped stay apart, as Markdown allows.
pub fn documentation(attributes: &[Attribute]) -> Result<String> {
    let mut lines = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
        match attribute.meta.require_name_value().map(|pair| &pair.value) {
            Ok(Expr::Lit(ExprLit { lit: Lit::Str(text), .. })) => {
                let text = text.value();
                lines.push(text.strip_prefix(' ').unwrap_or(&text).trim_end().to_owned());
            }
            Ok(other) => {
                return Err(Error::new_spanned(other, "a description must be literal text"));
            }
            Err(_) => {}
        }
    }
    Ok(lines.join("\n").trim().into())
}

/// A JSON string that is safe on one line.
pub fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        '\0'..'\x20' | '\u{85}' | '\u{2028}' | '\u{2029}' => format!("\\u{:04x}", character as u32),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn json(value: &Expr) -> Result<String> {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Ok(quoted(&text.value())),
        Expr::Lit(ExprLit { lit: Lit::Bool(flag), .. }) => Ok(flag.value.to_string()),
        Expr::Array(list) => {
            Ok(format!("[{}]", list.elems.iter().map(json).collect::<Result<Vec<_>>>()?.join(",")))
        }
        Expr::Group(group) => json(&group.expr),
        _ => number(value).map_err(|_| {
            let hint = "give a literal as JSON would have it: 10, 0.5, true, \"text\", [1, 2], \
                        or for an enum its name in quotes";
            Error::new_spanned(value, hint)
        }),
    }
}

/// What `min` and `max` bound in a literal: a number's value, or a string's or list's length.
fn size(value: &Expr) -> Option<f64> {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value().chars().count() as f64),
        Expr::Array(list) => Some(list.elems.len() as f64),
        Expr::Group(group) => size(&group.expr),
        _ => number(value).ok()?.parse().ok(),
    }
}

fn number(value: &Expr) -> Result<String> {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => Ok(number.base10_digits().into()),
        Expr::Lit(ExprLit { lit: Lit::Float(number), .. }) => {
            Ok(format!("{:?}", number.base10_parse::<f64>()?))
        }
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => Ok(format!("-{}", number(expr)?)),
        Expr::Group(group) => number(&group.expr),
        _ => Err(Error::new_spanned(value, "give a number")),
    }
}

impl Options {
    pub fn read(place: Place, name: String, attributes: &[Attribute]) -> Result<Options> {
        let mut options =
            Options { name, description: documentation(attributes)?, ..Options::default() };
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("arg")) {
            attribute.parse_nested_meta(|meta| {
                let text = || Ok::<_, Error>(meta.value()?.parse::<LitStr>()?.value());
                let value = || meta.value()?.parse::<Expr>();
                let option = meta.path.require_ident()?.to_string();
                if !place.options().split(", ").any(|known| known == option) {
                    return Err(meta.error(place.refusal(&option)));
                }
                match option.as_str() {
                    "name" => (options.name, options.is_named) = (text()?, true),
                    "alias" => options.aliases.push(text()?),
                    "rename_all" => {
                        let names = CASES.map(|(name, _)| name).join(", ");
                        let unknown = || meta.error(format!("the cases are {names}"));
                        options.rename_all = Some(case::named(&text()?).ok_or_else(unknown)?);
                    }
                    "send" | "save_only" | "skip" if options.visibility.is_some() => {
                        return Err(meta.error("give only one of send, save_only and skip"));
                    }
                    "send" => options.visibility = Some(Visibility::Send),
                    "save_only" => options.visibility = Some(Visibility::SaveOnly),
                    "skip" => options.visibility = Some(Visibility::Skip),
                    "serde" | "flatten" if !cfg!(feature = "serde") => {
                        return Err(meta.error("turn on mcplet's feature `serde` in Cargo.toml"));
                    }
                    "serde" => options.serde = true,
                    "flatten" => options.flatten = true,
                    "title" => options.title = text()?,
                    "format" => options.format = text()?,
                    "header" => options.header = text()?,
                    "default" if !meta.input.peek(syn::Token![=]) => {
                        return Err(meta.error("give the value, as in `default = false`"));
                    }
                    "default" => options.default = Some(Value::new(&value()?, json)?),
                    "min" => options.min = Some(Value::new(&value()?, number)?),
                    "max" => options.max = Some(Value::new(&value()?, number)?),
                    "complete" => options.complete = Some(value()?),
                    _ => return Err(meta.error(place.refusal(&option))),
                }
                Ok(())
            })?;
        }
        Ok(options)
    }

    /// The bounds as two `f64`s, if there is either.
    fn range(&self) -> Option<(TokenStream, TokenStream)> {
        let [min, max] = [&self.min, &self.max].map(|bound| bound.as_ref()?.size.clone());
        (min.is_some() || max.is_some()).then(|| {
            (min.unwrap_or_else(|| quote!(f64::MIN)), max.unwrap_or_else(|| quote!(f64::MAX)))
        })
    }
}

impl Field {
    pub fn new(ident: &Ident, ty: &Type, options: Options) -> Field {
        Field { ident: ident.clone(), ty: ty.clone(), options, decoder: Decoder::FromJson }
    }

    fn constant(&self) -> TokenStream {
        let Options { name, description, title, default, min, max, format, header, .. } =
            &self.options;
        let ordered = self.options.range().map(|(min, max)| {
            let size = match default.as_ref().and_then(|value| value.size.as_ref()) {
                Some(size) => quote!(::core::option::Option::Some(#size)),
                None => quote!(::core::option::Option::None),
            };
            quote_spanned!(self.ident.span()=> .ordered(#min, #size, #max))
        });
        let [default, min, max] = [default, min, max]
            .map(|option| option.as_ref().map_or(quote!(""), |value| value.json.clone()));
        let ty = &self.ty;
        let plain = match &self.decoder {
            Decoder::Serde { ty, optional } => {
                quote_spanned!(ty.span()=> ::mcplet::__private::serde::field::<#ty>(#name, #optional))
            }
            _ => quote_spanned!(ty.span()=> ::mcplet::__private::Field::new::<#ty>(#name)),
        };
        // A value that was saved before the field was added lacks it.
        let optional = (self.options.visibility == Some(Visibility::SaveOnly))
            .then(|| quote!(optional: true,));
        quote_spanned! {self.ident.span()=>
            ::mcplet::__private::Field {
                description: #description,
                #optional
                options: &::mcplet::__private::Options {
                    title: #title, default: #default, min: #min, max: #max, format: #format, header: #header,
                },
                ..#plain
            }.checked() #ordered
        }
    }

    /// The variable that holds the decoded value, or `None`.
    pub fn slot(&self) -> Ident {
        format_ident!("slot_{}", self.ident.unraw(), span = Span::mixed_site())
    }

    /// The value in the slot, as a `Result` with a `Mismatch`.
    pub fn filled(&self) -> TokenStream {
        let (slot, ty) = (self.slot(), &self.ty);
        let mismatch = quote!(::mcplet::__private::decode::Mismatch);
        match self.decoder {
            Decoder::Serde { optional: true, .. } => {
                quote!(::core::result::Result::<_, #mismatch>::Ok(#slot))
            }
            Decoder::Serde { .. } => quote!(#slot.ok_or_else(#mismatch::default)),
            _ => quote_spanned!(ty.span()=> ::mcplet::__private::decode::filled::<#ty>(#slot)),
        }
    }
}

/// The constant slice that describes `fields`.
pub fn constants(fields: &[&Field]) -> Result<TokenStream> {
    for (index, field) in fields.iter().enumerate() {
        let name = &field.options.name;
        if index >= MOST_FIELDS {
            return Err(Error::new_spanned(&field.ident, "an object can have at most 64 fields"));
        }
        if fields[..index].iter().any(|other| other.options.name == *name) {
            return Err(Error::new_spanned(&field.ident, format!("two fields are named `{name}`")));
        }
    }
    let constants = fields.iter().map(|field| field.constant());
    Ok(quote!(&[#(#constants),*]))
}

/// Statements that declare a slot for each field, and the function that the decoder calls to fill
/// one. `source` is an expression for where the JSON comes from.
pub fn decoding(fields: &[&Field], source: &TokenStream) -> (TokenStream, TokenStream) {
    let slots = fields.iter().map(|field| field.slot());
    let reader = Ident::new("reader", Span::call_site());
    let arms = fields.iter().enumerate().map(|(index, field)| {
        let (slot, ty) = (field.slot(), &field.ty);
        let (read, value) = match &field.decoder {
            Decoder::Borrowed => (quote!(::mcplet::__private::decode::text(#reader)), quote!(&*value)),
            Decoder::FromJson => (
                quote_spanned!(ty.span()=> ::mcplet::__private::decode::value::<#ty>(#reader, #source)),
                quote!(&value),
            ),
            // It has no bounds of ours; the constant says so if it was given any.
            Decoder::Serde { ty, .. } => {
                (quote_spanned!(ty.span()=> ::mcplet::__private::serde::read::<#ty>(#reader)), quote!(&0u8))
            }
        };
        let check = field.options.range()
            .map(|(min, max)| quote!(::mcplet::__private::decode::within(#value, #min, #max)?;));
        quote!(#index => { let value = #read?; #check #slot = ::core::option::Option::Some(value); })
    });
    let store = quote! {
        &mut |index, #reader| {
            match index { #(#arms)* _ => { let _ = #reader; } }
            ::core::result::Result::Ok(())
        }
    };
    (quote!(#(let mut #slots = ::core::option::Option::None;)*), store)
}
