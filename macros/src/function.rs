//! `#[tool]`, `#[prompt]` and `#[resource]`: one future that decodes, asks, runs and replies.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Error, Expr, FnArg, Ident, ItemFn, Lifetime, Meta, Result, ReturnType, Token, Type};

use crate::arguments;
use crate::field::{self, Field};
use crate::parameter::Parameter;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tool,
    Prompt,
    Resource,
}

#[derive(Default)]
struct Options {
    uri: Option<Expr>,
    name: Option<TokenStream>,
    task: Option<Task>,
    /// Calls of the entry's own methods.
    methods: TokenStream,
}

#[derive(Clone, Copy, Default)]
struct Task {
    required: bool,
    ask_inside: bool,
}

impl Options {
    fn parse(kind: Kind, input: ParseStream<'_>) -> Result<Options> {
        let mut options = Options::default();
        if kind == Kind::Resource {
            let hint = "give the URI first, as in `#[resource(\"notes://{id}\")]`";
            let span = input.span();
            let uri = input.parse().ok().filter(|uri| !matches!(uri, Expr::Assign(_)));
            options.uri = Some(uri.ok_or_else(|| Error::new(span, hint))?);
            input.parse::<Option<Token![,]>>()?;
        }
        for option in Punctuated::<Meta, Token![,]>::parse_terminated(input)? {
            let name = option.path().require_ident()?;
            if let (Kind::Tool, Some(advice)) = (kind, misspelt_hint(name, &option)) {
                return Err(Error::new_spanned(&option, advice));
            }
            match &option {
                _ if name == "task" && kind == Kind::Tool => {
                    options.task = Some(Task::parse(&option)?);
                    options.methods.extend(quote!(.#name()));
                }
                Meta::NameValue(pair) => {
                    let value = &pair.value;
                    if name == "name" {
                        options.name = Some(quote!(#value));
                    } else {
                        options.methods.extend(quote!(.#name(#value)));
                    }
                }
                Meta::Path(_) => options.methods.extend(quote!(.#name())),
                Meta::List(_) => {
                    return Err(Error::new_spanned(&option, format!("write `{name} = …`")));
                }
            }
        }
        Ok(options)
    }
}

/// What to write in place of a tool annotation that is spelt as the protocol or another SDK has it.
fn misspelt_hint(name: &Ident, option: &Meta) -> Option<String> {
    const HINTS: [&str; 5] = ["read_only", "destructive", "additive", "idempotent", "closed_world"];
    let name = name.to_string();
    if name.starts_with("open_world") {
        return Some("clients assume an open world; write `closed_world` if it is not".into());
    }
    let has_value = HINTS.contains(&name.as_str()) && !matches!(option, Meta::Path(_));
    (has_value || name == "annotations" || name.ends_with("_hint") || name.ends_with("Hint")).then(
        || format!("each hint is an option of its own, with no value: `{}`", HINTS.join("`, `")),
    )
}

impl Task {
    fn parse(option: &Meta) -> Result<Task> {
        let mut task = Task::default();
        if !matches!(option, Meta::Path(_)) {
            option.require_list()?.parse_nested_meta(|meta| {
                match meta.path.require_ident()?.to_string().as_str() {
                    "required" => task.required = true,
                    "ask_inside" => task.ask_inside = true,
                    _ => {
                        return Err(meta.error("the options of `task` are required and ask_inside"));
                    }
                }
                Ok(())
            })?;
        }
        Ok(task)
    }
}

/// The function as it was, and beside it a type of the same name that holds the constant. After an
/// error the function still stands, so that the one error is all that the author sees.
pub fn expand(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    let mut function = match syn::parse2::<ItemFn>(item) {
        Ok(function) => function,
        Err(error) => return error.into_compile_error(),
    };
    let options = (|input: ParseStream<'_>| Options::parse(kind, input)).parse2(options);
    let owned = options.as_ref().is_ok_and(|options| options.task.is_some());
    let parameters: Vec<_> =
        function.sig.inputs.iter_mut().map(|input| Parameter::take(input, owned)).collect();
    // An `impl` block cannot hold the type, and the errors about that would hide the hint.
    if let (Some(_), Some(Err(error))) = (function.sig.receiver(), parameters.first()) {
        let error = error.to_compile_error();
        return quote!(#function #error);
    }
    // The body need not use what a question uses.
    for (input, parameter) in function.sig.inputs.iter_mut().zip(&parameters) {
        if let (FnArg::Typed(input), Ok(parameter)) = (input, parameter)
            && parameters.iter().flatten().any(|other| other.mentions(&parameter.ident))
        {
            input.attrs.push(syn::parse_quote!(#[allow(unused_variables)]));
        }
    }
    let value = options.and_then(|options| {
        entry(kind, &options, &function, &parameters.into_iter().collect::<Result<Vec<_>>>()?)
    });
    let value = value.unwrap_or_else(Error::into_compile_error);

    let (visibility, name) = (&function.vis, &function.sig.ident);
    let (ty, constant) =
        (format_ident!("{}", kind.name()), format_ident!("{}", kind.name().to_uppercase()));
    let doc = format!("The {} that the function `{name}` serves.", kind.name().to_lowercase());
    quote! {
        // The signature is the schema, so what these lints advise cannot be done.
        #[allow(clippy::unused_async, clippy::too_many_arguments, clippy::needless_pass_by_value)]
        #[allow(clippy::trivially_copy_pass_by_ref, clippy::fn_params_excessive_bools)]
        #function

        #[doc = #doc]
        #[allow(non_camel_case_types)]
        #visibility struct #name {}

        impl #name {
            #[doc = #doc]
            #[allow(non_snake_case, unused_variables, clippy::used_underscore_binding, clippy::needless_question_mark)]
            #visibility const #constant: ::mcplet::#ty = #value;
        }
    }
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Kind::Tool => "Tool",
            Kind::Prompt => "Prompt",
            Kind::Resource => "Resource",
        }
    }
}

/// A name that the author's own cannot clash with.
fn private(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn entry(
    kind: Kind,
    options: &Options,
    function: &ItemFn,
    parameters: &[Parameter],
) -> Result<TokenStream> {
    let signature = &function.sig;
    if let Some(generic) = signature.generics.type_params().next() {
        return Err(Error::new_spanned(generic, "this function cannot be generic"));
    }
    let fields: Vec<&Field> = parameters.iter().filter_map(Parameter::field).collect();
    let inputs = arguments::inputs(kind == Kind::Tool, &fields)?;
    let (call, entry, spare) = (private("call"), private("entry"), private("spare"));
    let (job, asks) = job(kind, options, function, parameters, &fields)?;

    let span = signature.ident.span();
    let own_name = signature.ident.unraw().to_string();
    let name = options.name.clone().unwrap_or_else(|| quote!(#own_name));
    let name_span = options.name.as_ref().map_or(span, Spanned::span);
    let ty = format_ident!("{}", kind.name(), span = name_span);
    let start = quote!(|#entry, #call, #spare| ::mcplet::__private::Job::#job);
    let mut value = quote_spanned!(name_span=> ::mcplet::#ty::declare(#name, #start));
    value.extend(match &options.uri {
        Some(uri) => quote_spanned!(uri.span()=> .at(#uri, MCPLET_INPUTS)),
        None => quote_spanned!(span=> .inputs(MCPLET_INPUTS)),
    });
    if let (Kind::Tool, ReturnType::Type(_, ty)) = (kind, &signature.output) {
        let ty = with_static_lifetimes(ty);
        value.extend(quote_spanned!(ty.span()=> .returns::<#ty>()));
    }
    value.extend(arguments::start_up_check(&fields));
    value.extend(completion(kind, &fields)?);

    let (description, methods) = (field::documentation(&function.attrs)?, &options.methods);
    let blocking = signature.asyncness.is_none();
    Ok(quote!({
        const MCPLET_INPUTS: &::mcplet::__private::Shape = #inputs;
        #value.runs(#blocking, #asks).description(#description) #methods
    }))
}

/// The constructor of one call's `Job`, and whether it asks questions.
fn job(
    kind: Kind,
    options: &Options,
    function: &ItemFn,
    parameters: &[Parameter],
    fields: &[&Field],
) -> Result<(TokenStream, bool)> {
    let (call, entry, spare) = (private("call"), private("entry"), private("spare"));
    // With a schema of its own and no arguments declared, the body reads whatever came.
    let is_raw = fields.is_empty()
        && options.methods.clone().into_iter().any(|token| token.to_string() == "input_schema");
    let decode = (!is_raw).then(|| arguments::decode(fields, &call));
    let owned: TokenStream = parameters.iter().map(Parameter::bind_owned).collect();
    let borrowed: TokenStream =
        parameters.iter().map(|parameter| parameter.bind_borrowed(&call)).collect();
    let questions = questions(parameters)?;

    let signature = &function.sig;
    let (name, arguments) = (&signature.ident, parameters.iter().map(|parameter| &parameter.ident));
    let wait = signature.asyncness.map(|_| quote!(.await));
    let span = match &signature.output {
        ReturnType::Type(_, ty) => ty.span(),
        ReturnType::Default => name.span(),
    };
    let result = format_ident!("{}Result", kind.name(), span = span);
    // A parameter may have the function's name, so the function is named before they are bound.
    // With a private span, an error about the result would point at the attribute.
    let callee = Ident::new("mcplet_function", span);
    let body = quote_spanned!(span=> ::mcplet::#result::into_reply(#callee(#(#arguments),*) #wait, &#call));

    let asks = questions.is_some();
    let Some(Task { required, ask_inside }) = options.task else {
        let steps = quote!({ let #callee = #name; #decode #owned #borrowed #questions #body });
        return Ok(match asks || wait.is_some() {
            true => (quote!(new(#spare, async move #steps)), asks),
            false => (quote!(plain(#spare, #call, |#call| #steps)), asks),
        });
    };
    let (before, inside) = match questions {
        Some(questions) if !ask_inside => (quote!(#borrowed #questions), quote!()),
        questions => (quote!(), quote!(#questions)),
    };
    let (task, handle) = (private("task"), private("handle"));
    let future = quote!(async move {
        let #callee = #name;
        let #task = ::mcplet::__private::Task::new(&#call, #required)?;
        #decode #owned #before
        let #call = #task.call(&#call);
        let #handle = #call.clone();
        let body = ::mcplet::__private::Job::new(::core::option::Option::None, async move { #borrowed #inside #body });
        #task.run(#entry, #handle, body).await
    });
    Ok((quote!(new(#spare, #future)), asks))
}

/// Replays the pre-steps until nothing is left to ask. They all run before any `?`, so that their
/// questions share a round.
fn questions(parameters: &[Parameter]) -> Result<Option<TokenStream>> {
    let (call, ask) = (private("call"), private("ask"));
    let (mut names, mut steps) = (Vec::new(), Vec::new());
    for parameter in parameters {
        if let Some(step) = parameter.pre_step(&ask)? {
            names.push(&parameter.ident);
            steps.push(step);
        }
    }
    let results: Vec<_> = (0..names.len()).map(|index| private(&format!("step{index}"))).collect();
    Ok((!names.is_empty()).then(|| {
        quote! {
            let (#(#names,)*) = {
                let mut #ask = ::mcplet::Ask::begin(&#call)?;
                loop {
                    {
                        #(let mut #results = #steps; #ask.end_step(#results.as_mut().err());)*
                        if #ask.is_over()? {
                            break (#(#results?,)*);
                        }
                    }
                    if let ::core::option::Option::Some(reply) = #ask.round().await? {
                        return ::core::result::Result::Ok(reply);
                    }
                }
            };
        }
    }))
}

fn completion(kind: Kind, fields: &[&Field]) -> Result<TokenStream> {
    let mut arms = TokenStream::new();
    for (index, field) in fields.iter().enumerate() {
        match &field.options.complete {
            Some(function) if kind == Kind::Tool => {
                return Err(Error::new_spanned(
                    function,
                    "clients complete only prompts and resources",
                ));
            }
            Some(function) => arms.extend(quote_spanned! {function.span()=>
                #index => ::core::option::Option::Some(#function),
            }),
            None => {}
        }
    }
    if kind == Kind::Tool || fields.is_empty() {
        return Ok(quote!());
    }
    Ok(quote!(.completes(|entry, call, _| {
        ::mcplet::__private::complete(entry, call, |index| match index { #arms _ => ::core::option::Option::None })
    })))
}

/// A type as it can be named outside the function that declares its lifetimes.
fn with_static_lifetimes(ty: &Type) -> Type {
    struct Replace;
    impl VisitMut for Replace {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = Lifetime::new("'static", lifetime.span());
        }
    }
    let mut ty = ty.clone();
    Replace.visit_type_mut(&mut ty);
    ty
}
