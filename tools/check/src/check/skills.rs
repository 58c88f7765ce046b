//! Verifying skills as a host does before it loads one, by the extension
//! `io.modelcontextprotocol/skills`.

use std::collections::HashSet;
use std::time::Instant;

use mcplet::json::{Json, Kind};
use ring::digest::{SHA256, digest};

use super::judge::Judge;
use super::shape;
use crate::client::{Client, Failure, Listing, header_value};
use crate::rules;
use crate::text::{excerpt, member, shown};

/// The files that one check reads.
const MAX_READS: usize = 256;

/// The limits of the Agent Skills specification.
const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

pub fn check(client: &mut Client<'_>, judge: &Judge<'_>, listing: &Listing) {
    let note = |skill: Json<'_>, seen| {
        let uri = excerpt(&member(skill, "uri"));
        judge.findings.add(&rules::BAD_SKILL, format!("{uri}: {seen}"));
    };
    if judge.capability("resources").is_none() {
        let seen = "skills are declared, but not the resources capability that serves their files";
        judge.findings.add(&rules::UNSERVED_CAPABILITY, seen.into());
    }
    for skill in listing.entries().filter(|skill| is_complete(*skill)) {
        entry(skill, &mut |seen| note(skill, seen));
    }
    if let Some(skill) = listing.entries().find(|skill| is_complete(*skill)) {
        match client.send(&client.request("skills/get").text("uri", &member(skill, "uri"))).outcome
        {
            Ok(result) => {
                let report =
                    &mut |seen: shape::Mismatch| note(skill, format!("skills/get: {}", seen.text));
                shape::SKILL.mismatches_at("skill", result.json().get("skill"), report);
                judge.result_fields("skills/get", result.json());
            }
            Err(failure) if failure.is_limit() => {}
            Err(failure) => note(skill, format!("skills/get: {failure}")),
        }
    }

    let start = Instant::now();
    let all = listing.entries().flat_map(|skill| files(skill).map(move |file| (skill, file)));
    for (count, (skill, file)) in all.enumerate() {
        let stop = |why| judge.findings.add(&rules::NOT_CHECKED, format!("skills: {why}"));
        if count == MAX_READS || start.elapsed() > client.timeout {
            return stop(format!("only the first {count} files were read"));
        }
        let uri = member(file, "uri");
        match verify(client, file, &uri) {
            Ok(None) => {}
            Ok(Some(problem)) => note(skill, format!("{} {problem}", excerpt(&uri))),
            Err(failure) if failure.is_limit() => return stop(failure.to_string()),
            Err(failure) => note(skill, format!("reading {}: {failure}", excerpt(&uri))),
        }
    }
}

/// Whether the entry has the right shape. If not, that has been reported.
fn is_complete(skill: Json<'_>) -> bool {
    let mut is_sound = true;
    shape::SKILL.mismatches(skill, &mut |_| is_sound = false);
    is_sound
}

fn files(skill: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    skill.get("resources").into_iter().flat_map(Json::items)
}

/// What can be told from the entry alone.
fn entry(skill: Json<'_>, report: &mut dyn FnMut(String)) {
    let uri = member(skill, "uri");
    let [name, description] = ["name", "description"]
        .map(|key| skill.get("frontmatter").map(|all| member(all, key)).unwrap_or_default());
    let is_word = |word: &str| {
        let is_allowed = |letter: char| letter.is_alphanumeric() && !letter.is_uppercase();
        !word.is_empty() && word.chars().all(is_allowed)
    };
    if name.chars().count() > MAX_NAME || !name.split('-').all(is_word) {
        let name = excerpt(&name);
        report(format!(
            "the name \"{name}\" is not lower-case words with single hyphens, up to 64"
        ));
    }
    if !(1..=MAX_DESCRIPTION).contains(&description.chars().count()) {
        report(format!("the description must have 1 to {MAX_DESCRIPTION} characters"));
    }
    let Some(directory) = uri.strip_suffix("SKILL.md").filter(|rest| rest.ends_with('/')) else {
        return report("the uri must end in /SKILL.md".into());
    };
    let last = directory.rsplit('/').nth(1).unwrap_or_default();
    if percent_encoding::percent_decode_str(last).decode_utf8_lossy() != name {
        report(format!("its directory must have the skill's name, \"{}\"", excerpt(&name)));
    }

    let mut listed = HashSet::new();
    for (index, file) in files(skill).enumerate() {
        shape::SKILL_FILE.mismatches_at(&format!("resources[{index}]"), Some(file), &mut |seen| {
            report(seen.text)
        });
        let path = member(file, "uri");
        if !path.starts_with(directory) {
            report(format!("{} is outside the skill's directory", excerpt(&path)));
        } else if let Some(again) = listed.replace(path) {
            report(format!("{} is listed twice", excerpt(&again)));
        }
    }
    if skill.get("resources").is_some_and(|all| all.kind() == Kind::Array) && !listed.contains(&uri)
    {
        report("resources does not list SKILL.md itself".into());
    }
}

/// Reads a file, and says how it differs from its entry in the manifest.
fn verify(client: &mut Client<'_>, file: Json<'_>, uri: &str) -> Result<Option<String>, Failure> {
    let request = client.request("resources/read").text("uri", uri);
    let result = client.send(&request.header("mcp-name", &header_value(uri))).outcome?;
    let contents = result.json().get("contents").and_then(|all| all.items().next());
    let bytes = contents.and_then(|contents| match contents.get("text").and_then(Json::as_str) {
        Some(text) => Some(String::from(text).into_bytes()),
        None => shape::decode_base64(contents.get("blob")?),
    });
    let Some(bytes) = bytes else { return Ok(Some("is read with no text or blob".into())) };
    let hex: String = digest(&SHA256, &bytes).as_ref().iter().map(|b| format!("{b:02x}")).collect();
    let (size, listed) = (file.get("size"), file.get("digest"));
    Ok(if size.and_then(Json::as_u64) != Some(bytes.len() as u64) {
        Some(format!("has {} bytes, but its size is given as {}", bytes.len(), shown(size)))
    } else if member(file, "digest") != format!("sha256:{hex}") {
        Some(format!("has the digest sha256:{hex}, but it is given as {}", shown(listed)))
    } else {
        None
    })
}
