//! Which resource a URI names, and `resources/read`.

use super::calls::run_body;
use super::catalog::Item;
use super::exchange::{Handled, Outbox};
use super::request::Request;
use super::runtime::Runtime;
use super::started::no_resource;
use crate::call::Principal;
use crate::entry::{Entry, List, template};
use crate::json::{Json, Writer, write_canonical};
use crate::rpc::{Fault, Member};

pub(super) fn read(request: &Request<'_>, out: &mut Outbox) -> Result<Handled, Fault> {
    let uri = request.require_subject(request.message.get(Member::Uri), "uri")?;
    let (item, variables) =
        find(request.runtime, request.caller(), &uri)?.ok_or_else(|| unreadable(request, &uri))?;
    run_body(request, item, Some(&variables), out)
}

/// The resource at `uri` and its variables, if the caller can see it. It fails if they may not
/// read it.
///
/// A template would give the same data as a more particular entry that the URI names in another
/// spelling. So that entry's `visible` test, switch and scopes apply to the template too.
pub(super) fn find<'a>(
    runtime: &'a Runtime,
    caller: Option<&Principal>,
    uri: &str,
) -> Result<Option<(&'a Item, String)>, Fault> {
    let (exact, templates) =
        (runtime.catalog(List::Resources), runtime.catalog(List::Templates).items());
    let matching = |(index, item): (usize, &'a Item)| {
        Some((item, template::variables(item.entry.key, uri)?, index))
    };
    let (item, variables, guards) = match exact.get(uri) {
        Some(item) => (item, "{}".into(), Vec::new()),
        None => {
            let Some((item, variables, index)) = templates.iter().enumerate().find_map(matching)
            else {
                return Ok(None);
            };
            let particular =
                exact.items().iter().chain(&templates[..index]).map(|other| other.entry);
            let barred = particular
                .filter(|other| !runtime.shows(other, caller) || other.authorize(caller).is_err());
            let guards = barred.filter(|other| also_names(other, uri, item.entry.key)).collect();
            (item, variables, guards)
        }
    };
    let entries = || guards.iter().chain([&item.entry]);
    if !entries().all(|entry| runtime.shows(entry, caller)) {
        return Ok(None);
    }
    entries().try_for_each(|entry| entry.authorize(caller))?;
    Ok(Some((item, variables)))
}

/// Whether `uri`, which the template `served_by` takes, is a spelling of one that `other` takes.
fn also_names(other: &Entry, uri: &str, served_by: &str) -> bool {
    let without_query = uri.split(['?', '#']).next().unwrap_or_default();
    if other.list == List::Templates {
        let path = other.key.split("{?").next().unwrap_or_default();
        let decoded = template::decode(without_query).unwrap_or_default();
        let escaped =
            normal_form(&decoded).replace('%', "%25").replace('?', "%3F").replace('#', "%23");
        return template::any_variables(&normal_form(path), &escaped).is_some();
    }
    let values =
        |uri| template::any_variables(served_by, uri).map(|variables| normal_values(&variables));
    let whole = |uri| template::decode(uri).map(|uri| normal_form(&uri));
    [uri, without_query].into_iter().any(|uri| {
        values(other.key).is_some_and(|own| Some(own) == values(uri))
            || whole(other.key) == whole(uri)
    })
}

/// Text as a file system that ignores case would take it: without empty and `.` segments.
fn normal_form(text: &str) -> String {
    let segments: Vec<_> =
        text.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")).collect();
    segments.join("/").to_ascii_lowercase()
}

/// A template's variables in order, and as their parameters would take them: `7.0` is `7`.
fn normal_values(variables: &str) -> Vec<(String, String)> {
    let normal = |value: Json<'_>| {
        let text = value.as_str().map(String::from).unwrap_or_default();
        let Ok(spelt) = Json::parse_text(&text) else { return normal_form(&text) };
        let mut out = Writer::new();
        write_canonical(spelt, &mut out, |_| ());
        out.to_text()
    };
    let mut values: Vec<_> = Json::checked(variables)
        .members()
        .map(|(key, value)| (String::from(key), normal(value)))
        .collect();
    values.retain(|(_, value)| !value.is_empty());
    values.sort_unstable();
    values
}

/// A search for `/etc` that was never made must not read as one that found nothing.
fn unreadable(request: &Request<'_>, uri: &str) -> Fault {
    let is_unsafe =
        request.runtime.catalog(List::Templates).items().iter().any(|Item { entry, .. }| {
            template::variables(entry.key, uri).is_none()
                && template::any_variables(entry.key, uri).is_some()
                && request.runtime.shows(entry, request.caller())
        });
    let why = match is_unsafe {
        true => {
            "a value in the URI may not start with a slash or, on Windows, a drive, or hold a `..` segment or a NUL"
        }
        false => "no such resource",
    };
    no_resource(request.revision, uri, why)
}
