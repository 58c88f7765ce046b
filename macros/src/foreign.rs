//! The attributes of serde, nanoserde and schemars on a type that derives `Schema`.
//!
//! `Schema` follows none of them. One that hides, changes or renames something would be ignored in
//! silence, and a skipped password sent to the model. So the author must say what is meant.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Attribute, Error, Ident, LitStr, Result, Token};

use crate::case;

/// One option of such an attribute, such as `rename = "id"`.
struct Setting {
    library: String,
    key: Ident,
    /// Its text, or those of `(serialize = "…", deserialize = "…")`.
    values: Vec<String>,
}

/// The options that decide whether a value is written or read, or that put other code in charge.
const HIDING: [&str; 4] = ["skip", "skip_serializing", "skip_serializing_if", "skip_deserializing"];
const CHANGING: [&str; 10] = [
    "serialize_with",
    "deserialize_with",
    "with",
    "getter",
    "into",
    "from",
    "try_from",
    "proxy",
    "flatten",
    "transparent",
];

fn settings(attributes: &[Attribute]) -> Vec<Setting> {
    let mut found = Vec::new();
    for attribute in attributes {
        let is_library = |name: &&str| attribute.path().is_ident(name);
        let Some(library) = ["serde", "nserde", "schemars"].into_iter().find(is_library) else {
            continue;
        };
        // What cannot be parsed is for that library's own derive to report.
        let _ = attribute.parse_nested_meta(|meta| {
            let (key, mut values) = (meta.path.require_ident()?.unraw(), Vec::new());
            let mut rest = TokenStream::new();
            while !meta.input.is_empty() && !meta.input.peek(Token![,]) {
                rest.extend([meta.input.parse::<proc_macro2::TokenTree>()?]);
            }
            texts(rest, &mut values);
            found.push(Setting { library: library.into(), key, values });
            Ok(())
        });
    }
    found
}

fn texts(tokens: TokenStream, found: &mut Vec<String>) {
    for token in tokens {
        match token {
            proc_macro2::TokenTree::Group(group) => texts(group.stream(), found),
            token => found.extend(syn::parse2::<LitStr>(token.into()).map(|text| text.value())),
        }
    }
}

impl Setting {
    /// Leaving out what is empty hides nothing.
    fn is_harmless(&self) -> bool {
        let tests_emptiness =
            |path: &String| path.ends_with("::is_none") || path.ends_with("::is_empty");
        self.key == "skip_serializing_if" && self.values.iter().any(tests_emptiness)
    }
}

/// Fails if an attribute hides or changes the item. `remedy` says how its author can decide.
pub fn check_sending(attributes: &[Attribute], item: &Ident, remedy: &str) -> Result<()> {
    let matters = |setting: &Setting| {
        let is_among = |keys: &[&str]| keys.iter().any(|key| setting.key == key);
        is_among(&HIDING) && !setting.is_harmless()
            || is_among(&CHANGING) && setting.library != "schemars"
    };
    let Some(Setting { library, key, .. }) = settings(attributes).into_iter().find(matters) else {
        return Ok(());
    };
    let lead = format!(
        "`Schema` does not follow `#[{library}({key})]`, and would send `{}` as it is",
        item.unraw()
    );
    Err(Error::new_spanned(item, format!("{lead}; {remedy}")))
}

/// Fails if an attribute of the item, or of the type around it, would give it another name than `ours`.
pub fn check_name(
    attributes: &[Attribute],
    outer: &[Attribute],
    item: &Ident,
    ours: &str,
) -> Result<()> {
    let own = settings(attributes).into_iter().filter(|setting| setting.key == "rename");
    let all = settings(outer).into_iter().filter(|setting| setting.key == "rename_all");
    let Some(Setting { library, key, values }) = own.chain(all).next() else { return Ok(()) };
    for value in values {
        let (theirs, remedy) = match case::named(&value).filter(|_| key == "rename_all") {
            Some(case) => (
                case(&item.unraw().to_string()),
                format!(
                    "give the type `#[arg(rename_all = \"{value}\")]` to use that name, or this `#[arg(name = \"{ours}\")]` to keep its own"
                ),
            ),
            None => {
                (value, "add `#[arg(name = \"…\")]` with the name that clients are to see".into())
            }
        };
        if theirs != ours {
            let lead = format!(
                "`Schema` does not follow `#[{library}({key})]`, and would send `{theirs}` as `{ours}`"
            );
            return Err(Error::new_spanned(item, format!("{lead}; {remedy}")));
        }
    }
    Ok(())
}
