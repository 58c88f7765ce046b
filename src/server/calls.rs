//! The methods that name a tool or a prompt: `tools/call`, `prompts/get` and `completion/complete`.

use super::catalog::Item;
use super::exchange::{Handled, Outbox};
use super::request::{Request, require_text};
use super::run::{Function, run};
use crate::entry::{Entry, List, completion};
use crate::json::{Json, Kind};
use crate::rpc::{Fault, Member, unique_member};
use crate::text::excerpt;

#[inline]
pub(super) fn call_by_name(
    request: &Request<'_>,
    list: List,
    out: &mut Outbox,
) -> Result<Handled, Fault> {
    let name = request.require_subject(request.message.get(Member::Name), "name")?;
    let item = request.runtime.find(list, &name, request.caller()).ok_or_else(|| {
        let kind = if list == List::Tools { "tool" } else { "prompt" };
        Fault::params(format!("there is no {kind} named `{}`", excerpt(&name)))
    })?;
    request.require_object(Member::Arguments, "arguments")?;
    if !item.mirrored.is_empty() {
        request.peer.routing.check_parameters(request.revision, &item.mirrored, request.message)?;
    }
    run_body(request, item, None, out)
}

/// `variables` are present for a resource, whose result alone may be cached.
#[inline]
pub(super) fn run_body(
    request: &Request<'_>,
    item: &Item,
    variables: Option<&str>,
    out: &mut Outbox,
) -> Result<Handled, Fault> {
    let entry = item.entry;
    if !entry.asks
        && request.revision.input_required
        && request.message.get(Member::RequestState).is_some()
    {
        return Err(Fault::bad_state());
    }
    let cache = variables.map(|_| Entry::read_cache as _);
    run(
        request,
        entry,
        Function {
            start: entry.start,
            cost: &item.cost,
            may_block: entry.blocking,
            variables,
            list: entry.list,
            cache,
        },
        out,
    )
}

pub(super) fn complete(request: &Request<'_>, out: &mut Outbox) -> Result<Handled, Fault> {
    let reference = request.message.param("ref")?;
    let (lists, key): (&[List], _) =
        match &*require_text(unique_member(reference, "type")?, "ref.type")? {
            "ref/prompt" => (&[List::Prompts], "name"),
            "ref/resource" => (&[List::Templates, List::Resources], "uri"),
            _ => return Err(Fault::params("`ref.type` must be ref/prompt or ref/resource")),
        };
    let key = require_text(unique_member(reference, key)?, key)?;
    let item = lists.iter().find_map(|&list| request.runtime.find(list, &key, request.caller()));
    let item = item.ok_or_else(|| {
        Fault::params(format!("there is nothing to complete at `{}`", excerpt(&key)))
    })?;
    let Some(start) = item.entry.complete else {
        return Ok(request.reply(
            None,
            &|out| _ = out.append(&completion::reply(&[]).members),
            out,
        ));
    };
    let chosen = unique_member(request.message.param("context")?, "arguments")?;
    if chosen.is_some_and(|chosen| chosen.kind() != Kind::Object) {
        return Err(Fault::params("`context.arguments` must be an object"));
    }
    let variables = Some(chosen.map_or("{}", Json::raw));
    run(
        request,
        item.entry,
        Function {
            start,
            cost: &item.completion_cost,
            may_block: true,
            variables,
            list: List::Prompts,
            cache: None,
        },
        out,
    )
}
