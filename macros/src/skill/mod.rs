//! `skill!`: a folder becomes resources, and a manifest for each SKILL.md in it.

mod folder;
mod front_matter;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proc_macro2::TokenStream;
use quote::quote;
use serde_json::json;
use sha2::{Digest, Sha256};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, LitStr, Meta, Result, Token};

use folder::{File, MANIFEST, Mistake, mistake};
use front_matter::FrontMatter;

/// What is escaped in the path of a URI: all but RFC 3986's unreserved characters, and the slash.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// The options that mean the same for each file as for the whole skill.
const OPTIONS: [&str; 4] = ["cache", "disabled", "scopes", "visible"];

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let (path, options) = parse.parse2(input)?;
    let root = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    declare(&root.join(path.value()), &options).map_err(|why| Error::new(path.span(), why))
}

/// The folder, and the calls that the options make on each file's `Resource`.
fn parse(input: ParseStream<'_>) -> Result<(LitStr, TokenStream)> {
    let hint = "give the folder first, as in `skill!(\"skills/refunds\")`";
    let path = input.parse().map_err(|error| Error::new(error.span(), hint))?;
    input.parse::<Option<Token![,]>>()?;
    let mut calls = TokenStream::new();
    for option in Punctuated::<Meta, Token![,]>::parse_terminated(input)? {
        let name = option.path().require_ident()?;
        if !OPTIONS.iter().any(|known| name == known) {
            let known = format!("the options of a skill are {}", OPTIONS.join(", "));
            return Err(Error::new_spanned(name, known));
        }
        let value = match &option {
            Meta::Path(_) => None,
            _ => Some(&option.require_name_value()?.value),
        };
        calls.extend(quote!(.#name(#value)));
    }
    Ok((path, calls))
}

fn uri(file: &File) -> String {
    format!("skill://{}", utf8_percent_encode(&file.path, ESCAPED))
}

fn declare(folder: &Path, options: &TokenStream) -> std::result::Result<TokenStream, Mistake> {
    let files = folder::read(folder)?;
    let (mut own, mut manifests, mut resources) = (None, Vec::new(), Vec::new());
    for file in &files {
        let Some(directory) = file.manifest_of() else {
            resources.push(resource(file, file.name(), ""));
            continue;
        };
        let front = FrontMatter::read(&file.bytes, directory);
        let front = front.map_err(|why| mistake(&file.source, why))?;
        manifests.push(manifest(file, &front, &files));
        resources.push(resource(file, directory, &front.description));
        let (source, body) = (&file.source, front.body);
        own.get_or_insert(quote!(#directory, include_str!(#source).split_at(#body).1));
    }
    Ok(quote!(const {
        const MCPLET_OWN_FILES: &[::mcplet::Resource] = &[#(#resources #options),*];
        ::mcplet::Skill::declare(#own, &[#(#manifests),*], MCPLET_OWN_FILES)
    }))
}

/// The entry of a skill: its front matter, and every file in its directory or below.
fn manifest(file: &File, front: &FrontMatter, files: &[File]) -> TokenStream {
    let own = uri(file);
    let directory = own.strip_suffix(MANIFEST).unwrap_or_default();
    let listed = files.iter().filter(|file| uri(file).starts_with(directory)).map(|file| {
        let digest = format!("sha256:{:x}", Sha256::digest(&file.bytes));
        json!({"uri": uri(file), "digest": digest, "size": file.bytes.len()})
    });
    let listed: Vec<_> = listed.collect();
    let json = json!({"uri": own, "frontmatter": front.fields, "resources": listed}).to_string();
    quote!(::mcplet::__private::Manifest { directory: #directory, json: #json })
}

/// The file is included, and not quoted, so that Cargo builds again when it changes.
fn resource(file: &File, name: &str, description: &str) -> TokenStream {
    let (source, uri, size) = (&file.source, uri(file), file.bytes.len() as u64);
    let is_text = str::from_utf8(&file.bytes).is_ok_and(|text| !text.contains('\0'));
    let contents =
        if is_text { quote!(include_str!(#source)) } else { quote!(&include_bytes!(#source)[..]) };
    // The table takes TypeScript's `.ts` for a video.
    let guess = mime_guess::from_path(file.name()).first_raw();
    let mime_type = guess
        .filter(|guess| !(is_text && guess.starts_with("video/")))
        .unwrap_or(if is_text { "text/plain" } else { "application/octet-stream" });
    quote! {
        ::mcplet::Resource::declare(#name, |_, call, spare| {
            ::mcplet::__private::Job::plain(spare, call, |call| {
                ::mcplet::ResourceResult::into_reply(#contents, call)
            })
        })
        .at(#uri, &::mcplet::__private::Shape::Object(&[]))
        .description(#description)
        .mime_type(#mime_type)
        .size(#size)
    }
}
