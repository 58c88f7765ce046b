//! `#[derive(Schema)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{
    Data, DeriveInput, Error, Fields, Ident, Result, Token, Type, TypePath, Variant, parse_quote,
};

use crate::field::{self, Field, Options, quoted};

/// The items of the two traits, and the types that reading needs.
struct Parts {
    schema: TokenStream,
    read: TokenStream,
    members: Vec<Type>,
}

pub fn expand(item: TokenStream) -> Result<TokenStream> {
    let input: DeriveInput = syn::parse2(item)?;
    let Parts { schema, read, members } = match &input.data {
        Data::Struct(data) => match &data.fields {
            Fields::Unnamed(only) if only.unnamed.len() == 1 => wrapper(&only.unnamed[0].ty),
            Fields::Unnamed(many) => {
                return Err(Error::new_spanned(many, "give these fields names"));
            }
            fields => object(fields)?,
        },
        Data::Enum(data) => choice(&data.variants)?,
        Data::Union(_) => return Err(Error::new_spanned(&input.ident, "a union has no schema")),
    };
    let name = &input.ident;
    if let Some(member) = members.iter().find(|ty| contains(ty, name)) {
        let hint = "a schema cannot contain itself; refer to the others by id, \
                    or use `mcplet::json::JsonBuf`";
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
    readable.make_where_clause().predicates.extend(needs);
    let readable = &readable.where_clause;
    // Evaluated here, so that a mistake is reported even if nothing uses the type yet.
    let check = generics.params.is_empty().then(|| {
        quote_spanned!(name.span()=> const _: &::mcplet::__private::Shape = <#name as ::mcplet::Schema>::SHAPE;)
    });
    // With a lifetime it can never be read, and bounds on `&'a str` and `&'static str` would clash.
    let from_json = generics.lifetimes().next().is_none().then(|| {
        quote! {
            #[automatically_derived]
            #[allow(non_snake_case)]
            impl #parameters ::mcplet::FromJson for #name #arguments #readable {
                fn read(
                    reader: &mut ::mcplet::json::Reader<'_>,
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

fn object(members: &Fields) -> Result<Parts> {
    let mut fields = Vec::new();
    for (member, ident) in
        members.iter().filter_map(|member| Some((member, member.ident.as_ref()?)))
    {
        let field = Field::new(ident, &member.ty, &member.attrs)?;
        if let Some(function) = &field.options.complete {
            return Err(Error::new_spanned(
                function,
                "`complete` belongs on a function's parameter",
            ));
        }
        fields.push(field);
    }
    let fields: Vec<&Field> = fields.iter().collect();
    let constants = field::constants(&fields)?;
    let idents: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let keys = fields.iter().map(|field| quoted(&field.options.name) + ":");
    let write = quote! {
        out.open_object();
        #(::mcplet::Schema::write_member(&self.#idents, #keys, out);)*
        out.close_object();
    };
    let own_fields = quote!(<Self as ::mcplet::Schema>::SHAPE.fields());
    let (slots, fill) = field::decoding(&fields, &quote!(reader), &own_fields);
    let values = fields.iter().map(|field| field.filled());
    Ok(Parts {
        schema: schema_items(&quote!(&::mcplet::__private::Shape::Object(#constants)), &write),
        read: quote!(#slots #fill?; ::core::result::Result::Ok(Self { #(#idents: #values?),* })),
        members: fields.iter().map(|field| field.ty.clone()).collect(),
    })
}

fn wrapper(inner: &Type) -> Parts {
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
    let read = quote!(<#inner as ::mcplet::FromJson>::read(reader).map(Self));
    Parts { schema, read, members: vec![inner.clone()] }
}

fn choice(variants: &Punctuated<Variant, Token![,]>) -> Result<Parts> {
    let (mut names, mut choices) = (Vec::new(), Vec::new());
    for variant in variants {
        if !variant.fields.is_empty() {
            let hint = "clients mishandle unions, so variants cannot hold data; \
                        use a struct with a plain enum and `Option` fields";
            return Err(Error::new_spanned(&variant.fields, hint));
        }
        let Options { name, title, description, .. } =
            Options::read(snake_case(&variant.ident.unraw().to_string()), &variant.attrs)?;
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
        match &*::mcplet::__private::decode::text(reader)? {
            #(#names => ::core::result::Result::Ok(Self::#idents),)*
            _ => ::core::result::Result::Err(::core::default::Default::default()),
        }
    };
    let shape = quote!(&::mcplet::__private::Shape::Choice(&[#(#choices),*]));
    Ok(Parts { schema: schema_items(&shape, &write), read, members: Vec::new() })
}

/// `FileCount` is `file_count`, and `HTTPProxy` is `http_proxy`.
fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut text = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| letters[index]);
        let ends_capitals = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase()
            && before
                .is_some_and(|before| before != '_' && (!before.is_uppercase() || ends_capitals))
        {
            text.push('_');
        }
        text.extend(letter.to_lowercase());
    }
    text
}
