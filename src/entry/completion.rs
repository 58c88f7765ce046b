//! Suggesting values for an argument of a prompt or a variable of a template.

use super::Entry;
use crate::call::{Call, Job, Reply};
use crate::error::Result;
use crate::json::Json;
use crate::rpc::{Fault, unique_member};
use crate::schema::{Field, Shape};

/// The protocol's bound on the values in one result.
const MOST: usize = 100;

/// The author's function, if any, for the field at an index. It is given what has been typed.
pub type Suggest = fn(usize) -> Option<fn(&Call, &str) -> Result<Vec<String>>>;

/// Starts a completion. A field without a function suggests its enum's or boolean's values.
pub fn start(entry: &'static Entry, call: Call, suggest: Suggest) -> Job {
    Job::new(None, async move { complete(&call, entry.fields(), suggest) })
}

fn complete(call: &Call, fields: &[Field], suggest: Suggest) -> Result<Reply> {
    let argument = call.message().param("argument")?;
    let text = |key| {
        let missing = || Fault::params(format!("`argument.{key}` must be a string"));
        unique_member(argument, key)?.and_then(Json::as_str).ok_or_else(missing)
    };
    let name = text("name")?;
    let typed = text("value")?;
    let Some(index) = fields.iter().position(|field| name == field.name) else {
        return Ok(reply(&[]));
    };
    let values = match suggest(index) {
        Some(own) => own(call, &typed)?,
        None => known_values(fields[index].shape, &typed),
    };
    Ok(reply(&values))
}

/// The values of a boolean or an enum that start with `typed`, in any case.
fn known_values(shape: &Shape, typed: &str) -> Vec<String> {
    let known = match shape {
        Shape::Bool => vec!["true", "false"],
        Shape::Choice(choices) => choices.iter().map(|choice| choice.name).collect(),
        _ => Vec::new(),
    };
    let fits = |value: &&str| {
        value.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
    };
    known.into_iter().filter(fits).map(String::from).collect()
}

pub(crate) fn reply(values: &[String]) -> Reply {
    let mut reply = Reply::default();
    let out = reply.members.raw(r#""completion":{"values":"#);
    out.strings(values.iter().take(MOST).map(String::as_str));
    out.key("total").unsigned(values.len() as u64);
    out.key("hasMore").bool(values.len() > MOST).close_object();
    reply
}
