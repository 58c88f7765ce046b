//! `#[derive(Schema)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Data, DeriveInput, Error, Fields, Ident, Result, Token, Type, TypePath, Variant,
    parse_quote,
};

use crate::case::{Case, snake_case};
use crate::field::{self, Field, Options, Place, Visibility, quoted};
use crate::foreign;

/// The items of the two traits, and the types that reading needs.
struct Parts {
    schema: TokenStream,
    read: TokenStream,
    members: Vec<Type>,
    /// The types of the fields that clients do not see.
    hidden: Vec<Type>,
}

const SEND_OR_SERDE: &str = "add `#[arg(send)]` if that is right, or else use the type through \
                             mcplet's feature `serde`";
const SEND_OR_SKIP: &str = "add `#[arg(skip)]` to leave it out, `#[arg(save_only)]` to keep it in \
                            `to_json` alone, or `#[arg(send)]` to send it";

/// The type around some fields or variants.
struct Outer<'a> {
    attributes: &'a [Attribute],
    rename_all: Option<Case>,
}

impl Outer<'_> {
    /// The options of a field or a variant. Its name without any is among its aliases, since values
    /// may have been saved before it was renamed.
    fn options(&self, place: Place, ident: &Ident, attributes: &[Attribute]) -> Result<Options> {
        let own = ident.unraw().to_string();
        let (plain, remedy) = match place {
            Place::Variant => (snake_case(&own), SEND_OR_SERDE),
            _ => (own.clone(), SEND_OR_SKIP),
        };
        let name = self.rename_all.map_or_else(|| plain.clone(), |case| case(&own));
        let mut options = Options::read(place, name, attributes)?;
        if options.visibility.is_none() {
            foreign::check_sending(attributes, ident, remedy)?;
        }
        if !options.is_named && matches!(options.visibility, None | Some(Visibility::Send)) {
            let outer = if self.rename_all.is_some() { &[] } else { self.attributes };
            foreign::check_name(attributes, outer, ident, &options.name)?;
        }
        if options.name != plain {
            options.aliases.push(plain);
        }
        Ok(options)
    }
}

pub fn expand(item: TokenStream) -> Result<TokenStream> {
    let input: DeriveInput = syn::parse2(item)?;
    let options = Options::read(Place::Type, String::new(), &input.attrs)?;
    if options.visibility.is_none() {
        foreign::check_sending(&input.attrs, &input.ident, SEND_OR_SERDE)?;
    }
    let outer = Outer { attributes: &input.attrs, rename_all: options.rename_all };
    let Parts { schema, read, members, hidden } = match &input.data {
        Data::Struct(data) => match &data.fields {
            Fields::Unnamed(only) if only.unnamed.len() == 1 => {
                wrapper(&input.ident, &only.unnamed[0])?
            }
            Fields::Unnamed(many) => {
                return Err(Error::new_spanned(many, "give these fields names"));
            }
            fields => object(fields, &outer)?,
        },
        Data::Enum(data) => choice(&data.variants, &outer)?,
        Data::Union(_) => return Err(Error::new_spanned(&input.ident, "a union has no schema")),
    };
    let name = &input.ident;
    if let Some(member) = members.iter().find(|ty| contains(ty, name)) {
        let hint = "a schema cannot contain itself; refer to the others by id, or derive serde's \
                    and schemars' traits instead and use mcplet's feature `serde`";
        return Err(Error::new_spanned(member, hint));
    }
    let mut generics = input.generics.clone();
    generics
        .type_params_mut()
        .for_each(|generic| generic.bounds.push(parse_quote!(::mcplet::Schema)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    // A bound under `for` may be false, which leaves a type that borrows as a result only.
    let mut readable = generics.clone();
    let needs = members
        .iter()
        .map(|ty| -> syn::WherePredicate { parse_quote!(for<'json> #ty: ::mcplet::FromJson) });
    let defaults = hidden.iter().map(|ty| parse_quote!(for<'json> #ty: ::core::default::Default));
    readable.make_where_clause().predicates.extend(needs.chain(defaults));
    let readable = &readable.where_clause;
    // Evaluated here, so that a mistake is reported even if nothing uses the type yet.
    let check = generics.params.is_empty().then(|| {
        quote_spanned!(name.span()=> const _: &::mcplet::__private::Shape = <#name as ::mcplet::Schema>::SHAPE;)
    });
    // With a lifetime it can never be read, and bounds on `&'a str` and `&'static str` would clash.
    let from_json = generics.lifetimes().next().is_none().then(|| {
        quote! {
            #[automatically_derived]
            #[allow(non_snake_case, unused_variables)]
            impl #parameters ::mcplet::FromJson for #name #arguments #readable {
                fn decode(
                    reader: &mut ::mcplet::json::Reader<'_>,
                    source: ::mcplet::__private::decode::Source,
                ) -> ::core::result::Result<Self, ::mcplet::__private::decode::Mismatch> {
                    #read
                }
            }
        }
    });
    Ok(quote! {
        #check

        #[automatically_derived]
        impl #parameters ::mcplet::Schema for #name #arguments #bounds {
            #schema
        }

        #from_json
    })
}

/// Whether a member's type holds the type `name` that it is a member of.
fn contains(ty: &Type, name: &Ident) -> bool {
    struct Search<'a>(&'a Ident, bool);
    impl VisitMut for Search<'_> {
        fn visit_type_path_mut(&mut self, ty: &mut TypePath) {
            self.1 |= ty.path.is_ident(self.0) || ty.path.is_ident("Self");
            syn::visit_mut::visit_type_path_mut(self, ty);
        }
    }
    let mut search = Search(name, false);
    search.visit_type_mut(&mut ty.clone());
    search.1
}

fn schema_items(shape: &TokenStream, write: &TokenStream) -> TokenStream {
    quote! {
        const SHAPE: &'static ::mcplet::__private::Shape = #shape;

        fn write(&self, out: &mut ::mcplet::json::Writer) {
            #write
        }
    }
}

fn object(members: &Fields, outer: &Outer<'_>) -> Result<Parts> {
    let mut all = Vec::new();
    for (member, ident) in
        members.iter().filter_map(|member| Some((member, member.ident.as_ref()?)))
    {
        all.push(Field::new(ident, &member.ty, outer.options(Place::Field, ident, &member.attrs)?));
    }
    let with = |wanted| {
        let has = |field: &&Field| field.options.visibility.unwrap_or(Visibility::Send) == wanted;
        all.iter().filter(has).collect::<Vec<_>>()
    };
    let [sent, save_only, skipped] =
        [Visibility::Send, Visibility::SaveOnly, Visibility::Skip].map(with);
    // The sent fields come first, so that an index means the same for a client and a saved value.
    let saved = [&*sent, &*save_only].concat();
    let (constants, saved_constants) = (field::constants(&sent)?, field::constants(&saved)?);

    let (write_sent, write_saved) = (write_members(&sent), write_members(&save_only));
    let write_saved =
        (!save_only.is_empty()).then(|| quote!(if out.is_for_saving() { #write_saved }));
    let write = quote!(out.open_object(); #write_sent #write_saved out.close_object(););

    let decode = quote!(::mcplet::__private::decode);
    let mut fields = quote!(<Self as ::mcplet::Schema>::SHAPE.fields());
    if !save_only.is_empty() {
        fields = quote!(if source == #decode::Source::Saved { const { #saved_constants } } else { #fields });
    }
    let renamed = saved.iter().enumerate().flat_map(|(index, field)| {
        let aliases = field.options.aliases.iter();
        aliases.map(move |alias| quote!((#alias, ::mcplet::__private::decode::Key::Field(#index))))
    });
    let dropped = (skipped.iter())
        .flat_map(|field| field.options.aliases.iter().chain([&field.options.name]))
        .map(|name| quote!((#name, #decode::Key::Ignored)));
    let former = renamed.chain(dropped);
    let (slots, store) = field::decoding(&saved, &quote!(source));
    let values = all.iter().map(|field| {
        let (ident, slot, filled) = (&field.ident, field.slot(), field.filled());
        match field.options.visibility {
            Some(Visibility::Skip) => {
                quote_spanned!(field.ty.span()=> #ident: ::core::default::Default::default())
            }
            Some(Visibility::SaveOnly) => {
                quote_spanned!(field.ty.span()=> #ident: #slot.unwrap_or_default())
            }
            _ => quote!(#ident: #filled?),
        }
    });
    let read = quote! {
        #slots
        #decode::object(reader, source, #fields, &[#(#former),*], #store)?;
        ::core::result::Result::Ok(Self { #(#values),* })
    };
    let hidden = save_only.iter().chain(&skipped).map(|field| field.ty.clone()).collect();
    Ok(Parts {
        schema: schema_items(&quote!(&::mcplet::__private::Shape::Object(#constants)), &write),
        read,
        members: saved.iter().map(|field| field.ty.clone()).collect(),
        hidden,
    })
}

fn write_members(fields: &[&Field]) -> TokenStream {
    let idents = fields.iter().map(|field| &field.ident);
    let keys = fields.iter().map(|field| quoted(&field.options.name) + ":");
    quote!(#(::mcplet::Schema::write_member(&self.#idents, #keys, out);)*)
}

fn wrapper(name: &Ident, field: &syn::Field) -> Result<Parts> {
    if Options::read(Place::Inner, String::new(), &field.attrs)?.visibility.is_none() {
        foreign::check_sending(&field.attrs, name, SEND_OR_SERDE)?;
    }
    let inner = &field.ty;
    let shape = quote!({
        assert!(!<#inner as ::mcplet::Schema>::OPTIONAL, "put the `Option` around this type instead");
        <#inner as ::mcplet::Schema>::SHAPE
    });
    let mut schema = schema_items(&shape, &quote!(::mcplet::Schema::write(&self.0, out);));
    schema.extend(quote!(
        fn size(&self) -> f64 {
            ::mcplet::Schema::size(&self.0)
        }
    ));
    let read = quote!(<#inner as ::mcplet::FromJson>::decode(reader, source).map(Self));
    Ok(Parts { schema, read, members: vec![inner.clone()], hidden: Vec::new() })
}

fn choice(variants: &Punctuated<Variant, Token![,]>, outer: &Outer<'_>) -> Result<Parts> {
    let (mut names, mut choices, mut former) = (Vec::new(), Vec::new(), TokenStream::new());
    for variant in variants {
        if !variant.fields.is_empty() {
            let hint = "clients mishandle unions, so variants cannot hold data; \
                        use a struct with a plain enum and `Option` fields, or derive serde's and \
                        schemars' traits instead and use mcplet's feature `serde`";
            return Err(Error::new_spanned(&variant.fields, hint));
        }
        let ident = &variant.ident;
        let Options { name, title, description, aliases, .. } =
            outer.options(Place::Variant, ident, &variant.attrs)?;
        former
            .extend(quote!(#(#aliases if is_saved => ::core::result::Result::Ok(Self::#ident),)*));
        if names.contains(&name) {
            return Err(Error::new_spanned(
                &variant.ident,
                format!("two variants are named `{name}`"),
            ));
        }
        choices.push(quote!(::mcplet::__private::Choice { name: #name, title: #title, description: #description }));
        names.push(name);
    }
    let idents: Vec<_> = variants.iter().map(|variant| &variant.ident).collect();
    let write = quote!(out.string(match *self { #(Self::#idents => #names),* }););
    let read = quote! {
        let is_saved = source == ::mcplet::__private::decode::Source::Saved;
        #[allow(unreachable_patterns)]
        match &*::mcplet::__private::decode::text(reader)? {
            #(#names => ::core::result::Result::Ok(Self::#idents),)*
            #former
            _ => ::core::result::Result::Err(::core::default::Default::default()),
        }
    };
    let shape = quote!(&::mcplet::__private::Shape::Choice(&[#(#choices),*]));
    Ok(Parts {
        schema: schema_items(&shape, &write),
        read,
        members: Vec::new(),
        hidden: Vec::new(),
    })
}
