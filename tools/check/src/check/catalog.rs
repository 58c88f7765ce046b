//! The lists beside the tools: prompts, resources and skills. No prompt is fetched, and no resource
//! is read but a skill's files.

use mcplet::wire::code;

use super::judge::{Judge, page_shape, repeated};
use super::shape::{self, Shape};
use super::skills;
use crate::client::{Client, Failure, ListEnd, Listing};
use crate::rules::{self, Rule};

struct List {
    method: &'static str,
    /// The member of a page that holds the entries.
    key: &'static str,
    shapes: &'static [Shape],
    rule: &'static Rule,
}

const PROMPTS: List = List {
    method: "prompts/list",
    key: "prompts",
    shapes: &[shape::DESCRIBED, shape::PROMPT],
    rule: &rules::BAD_PROMPTS,
};
const RESOURCES: List = List {
    method: "resources/list",
    key: "resources",
    shapes: &[shape::DESCRIBED, shape::RESOURCE],
    rule: &rules::BAD_RESOURCES,
};
const TEMPLATES: List = List {
    method: "resources/templates/list",
    key: "resourceTemplates",
    shapes: &[shape::DESCRIBED, shape::TEMPLATE],
    rule: &rules::BAD_RESOURCES,
};
const SKILLS: List =
    List { method: "skills/list", key: "skills", shapes: &[shape::SKILL], rule: &rules::BAD_SKILL };

/// Checks each list that the server declares. Returns their keys, and how many entries each has.
pub fn check(client: &mut Client<'_>, judge: &Judge<'_>) -> Vec<(&'static str, usize)> {
    let has_resources = judge.capability("resources").is_some();
    let extensions = judge.capability("extensions").filter(|_| !judge.revision.sessions);
    let has_skills = extensions.and_then(|all| all.get("io.modelcontextprotocol/skills")).is_some();
    let declared = [
        (&PROMPTS, judge.capability("prompts").is_some()),
        (&RESOURCES, has_resources),
        (&TEMPLATES, has_resources),
        (&SKILLS, has_skills),
    ];
    let mut counts = Vec::new();
    for (list, _) in declared.into_iter().filter(|(_, is_declared)| *is_declared) {
        let listing = client.list(list.method, list.key);
        judge_list(judge, list, &listing);
        counts.push((list.key, listing.entries().count()));
        if matches!(listing.end, ListEnd::Failed(Failure::Lost(_))) {
            break;
        } else if list.key == SKILLS.key {
            skills::check(client, judge, &listing);
        }
    }
    counts
}

fn judge_list(judge: &Judge<'_>, list: &List, listing: &Listing) {
    let note = |rule, seen| judge.findings.add(rule, format!("{}: {seen}", list.method));
    match &listing.end {
        ListEnd::Complete => {}
        ListEnd::RepeatedCursor(cursor) => note(&rules::REPEATED_CURSOR, repeated(cursor)),
        ListEnd::TooManyPages => note(&rules::NOT_CHECKED, "only the first pages were read".into()),
        ListEnd::Failed(failure) if failure.is_limit() => {
            note(&rules::NOT_CHECKED, failure.to_string())
        }
        ListEnd::Failed(failure) if failure.code() == Some(code::METHOD_NOT_FOUND) => {
            // Many servers that have resources have no templates, and clients expect that.
            if list.key != TEMPLATES.key {
                note(&rules::UNSERVED_CAPABILITY, failure.to_string());
            }
        }
        ListEnd::Failed(failure) => note(list.rule, failure.to_string()),
    }
    for page in &listing.pages {
        page_shape(page.json(), list.key, &mut |seen| note(list.rule, seen.text));
        judge.result_fields(list.method, page.json());
    }
    for (index, entry) in listing.entries().enumerate() {
        for shape in list.shapes {
            let place = format!("{}[{index}]", list.key);
            shape.mismatches_at(&place, Some(entry), &mut |seen| note(list.rule, seen.text));
        }
    }
}
