//! The parameters of a tool, a prompt or a resource, and the code that gives each its value.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, ExprLit, FnArg, GenericArgument, Ident, Lit, Pat, PathArguments, Result, Token,
    Type, parse_quote,
};

use crate::field::{Decoder, Field, Options, Place};

pub struct Parameter {
    pub ident: Ident,
    ty: Type,
    source: Source,
}

enum Source {
    Argument(Box<Field>, Text),
    Call,
    State,
    /// What `format!` takes, or a closure.
    Ask(TokenStream),
}

/// Whether an argument is `&str`, `Option<&str>` or neither.
#[derive(Clone, Copy, PartialEq)]
enum Text {
    No,
    Required,
    Optional,
}

fn bare(ty: &Type) -> &Type {
    if let Type::Group(group) = ty { bare(&group.elem) } else { ty }
}

fn is_reference_to(ty: &Type, name: &str) -> bool {
    let Type::Reference(reference) = bare(ty) else { return false };
    let Type::Path(target) = &*reference.elem else { return false };
    target.path.segments.last().is_some_and(|last| last.ident == name)
}

/// The `T` of a type that is written as `Option<T>`.
fn option_of(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = bare(ty) else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(inner) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = inner.args.first()? { Some(inner) } else { None }
}

fn text_kind(ty: &Type) -> Text {
    if option_of(ty).is_some_and(|inner| is_reference_to(inner, "str")) {
        return Text::Optional;
    }
    if is_reference_to(ty, "str") { Text::Required } else { Text::No }
}

/// The owned type that gives an argument its schema.
fn decoded_type(ty: &Type, text: Text) -> Result<Type> {
    match (text, bare(ty)) {
        (Text::Required, _) => Ok(parse_quote!(::std::string::String)),
        (Text::Optional, _) => Ok(parse_quote!(::core::option::Option<::std::string::String>)),
        (Text::No, Type::Reference(reference)) => {
            let hint = match *reference.elem {
                Type::Slice(_) => "take a list as `Vec<T>`",
                _ => "an argument is `&str` or an owned type; mark application state `#[state]`",
            };
            Err(Error::new_spanned(ty, hint))
        }
        (Text::No, _) => Ok(ty.clone()),
    }
}

fn argument(
    ident: &Ident,
    ty: &Type,
    attributes: &[syn::Attribute],
    owned: bool,
) -> Result<Source> {
    let options = Options::read(Place::Parameter, ident.unraw().to_string(), attributes)?;
    let text = text_kind(ty);
    let decoder = match (options.serde, text) {
        (false, _) if options.flatten => {
            return Err(Error::new_spanned(ident, "write `#[arg(serde, flatten)]`"));
        }
        (true, Text::No) => {
            let inner = option_of(ty).filter(|_| !options.flatten);
            Decoder::Serde { ty: inner.unwrap_or(ty).clone().into(), optional: inner.is_some() }
        }
        (true, _) => return Err(Error::new_spanned(ty, "text needs no `#[arg(serde)]`")),
        (false, Text::Required | Text::Optional) if !owned => Decoder::Borrowed,
        (false, _) => Decoder::FromJson,
    };
    let field = Field { decoder, ..Field::new(ident, &decoded_type(ty, text)?, options) };
    Ok(Source::Argument(Box::new(field), text))
}

impl Parameter {
    /// Reads a parameter, and removes the attributes that rustc would refuse. If `owned`, the body
    /// outlives the request, so text is copied.
    pub fn take(input: &mut FnArg, owned: bool) -> Result<Parameter> {
        let FnArg::Typed(input) = input else {
            let hint = "this must be a free function; take shared data as `#[state] name: &Type`";
            return Err(Error::new_spanned(input, hint));
        };
        let is_ours = |attribute: &syn::Attribute| {
            ["doc", "arg", "ask", "state"].iter().any(|own| attribute.path().is_ident(own))
        };
        let (attributes, others): (Vec<_>, _) = input.attrs.drain(..).partition(is_ours);
        input.attrs = others;
        let Pat::Ident(pattern) = &*input.pat else {
            let hint = "give this parameter a plain name; for one serde struct that holds all of a \
                        tool's arguments, write `#[arg(serde, flatten)] name: Type`";
            return Err(Error::new_spanned(&input.pat, hint));
        };
        let (ident, ty) = (pattern.ident.clone(), (*input.ty).clone());
        let find = |name| attributes.iter().find(|attribute| attribute.path().is_ident(name));
        let source = if let Some(ask) = find("ask") {
            Source::Ask(ask.meta.require_list()?.tokens.clone())
        } else if find("state").is_some() {
            if !matches!(bare(&ty), Type::Reference(reference) if reference.mutability.is_none()) {
                let hint =
                    "calls share state, so take it as `&Type`, with a lock inside if it changes";
                return Err(Error::new_spanned(ty, hint));
            }
            Source::State
        } else if is_reference_to(&ty, "Call") {
            Source::Call
        } else {
            argument(&ident, &ty, &attributes, owned)?
        };
        Ok(Parameter { ident, ty, source })
    }

    pub fn field(&self) -> Option<&Field> {
        if let Source::Argument(field, _) = &self.source { Some(field) } else { None }
    }

    /// Whether its question has the word `name`, in code or in text.
    pub fn mentions(&self, name: &Ident) -> bool {
        let Source::Ask(question) = &self.source else { return false };
        let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
        question.to_string().split(is_gap).any(|word| name.unraw() == word)
    }

    /// Binds an argument that is owned, which can move into a task.
    pub fn bind_owned(&self) -> TokenStream {
        let Parameter { ident, ty, .. } = self;
        match &self.source {
            Source::Argument(field, Text::No) => {
                let filled = field.filled();
                quote!(let #ident: #ty = #filled.map_err(::mcplet::__private::decode::Mismatch::into_error)?;)
            }
            _ => quote!(),
        }
    }

    /// Binds a parameter that borrows from the call or from a slot.
    pub fn bind_borrowed(&self, call: &Ident) -> TokenStream {
        let Parameter { ident, ty, .. } = self;
        match &self.source {
            Source::Argument(field, text) if *text != Text::No => {
                let slot = field.slot();
                let required = (*text == Text::Required).then(|| quote!(.unwrap_or_default()));
                quote!(let #ident = #slot.as_deref() #required;)
            }
            Source::Call => quote!(let #ident = &#call;),
            Source::State => {
                quote_spanned!(ty.span()=> let #ident = #call.state::<<#ty as ::core::ops::Deref>::Target>()?;)
            }
            _ => quote!(),
        }
    }

    /// An expression that asks this parameter's questions through `ask`, and gives a `Result`.
    pub fn pre_step(&self, ask: &Ident) -> Result<Option<TokenStream>> {
        let (Source::Ask(question), ty) = (&self.source, &self.ty) else { return Ok(None) };
        let parts = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(question.clone())?;
        let step = match parts.first() {
            Some(Expr::Lit(ExprLit { lit: Lit::Str(_), .. })) => {
                let key = self.ident.unraw().to_string();
                let key = key.trim_start_matches('_');
                let check =
                    quote_spanned!(ty.span()=> const _: () = ::mcplet::Ask::check_form::<#ty>(););
                let form = quote!({ #check #ask.form::<#ty>(#key, &::std::format!(#question)) });
                // A `?` in an argument must end this step, not the call, or the state is not spent.
                if parts.len() > 1 { quote!(async #form.await) } else { form }
            }
            Some(Expr::Closure(closure)) if closure.inputs.len() == 1 && parts.len() == 1 => {
                let (pattern, body) = (&closure.inputs[0], &closure.body);
                quote!(async {
                    let #pattern = &mut #ask;
                    let step: ::mcplet::Result<#ty> = #body;
                    step
                }.await)
            }
            _ => {
                let hint = "give a question, as in `#[ask(\"Delete {name}?\")]`, \
                            or a pre-step, as in `#[ask(|ask| approve(ask, name))]`";
                return Err(Error::new_spanned(question, hint));
            }
        };
        Ok(Some(step))
    }
}
