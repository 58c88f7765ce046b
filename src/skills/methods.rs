//! `skills/list`, `skills/get` and `resources/directory/read`.

use super::skill::{Manifest, Skill};
use crate::entry::{Extension, Method, MethodRequest, Resource, template};
use crate::error::{Error, Result};
use crate::json::{Json, Text, Writer};
use crate::text::excerpt;

const METHODS: &[Method] = &[
    Method::new("skills/list", list).cacheable(),
    Method::new("skills/get", get).cacheable(),
    // The specification asks for no cache fields here, but the TypeScript client requires them.
    Method::new("resources/directory/read", read_directory).cacheable(),
];

/// `files` are those of `skills`.
pub const fn extension(skills: &'static &'static [Skill], files: &'static [Resource]) -> Extension {
    Extension::new("io.modelcontextprotocol/skills")
        .settings(r#"{"directoryRead":true}"#)
        .methods(METHODS)
        .resources(files)
        .data(skills)
}

/// Each manifest, and the files of the folder that it is from.
fn manifests(
    request: &MethodRequest<'_>,
) -> impl Iterator<Item = (&'static Manifest, &'static [Resource])> {
    let skills = request.data::<&[Skill]>().copied().unwrap_or_default();
    skills.iter().flat_map(|skill| skill.manifests.iter().map(|manifest| (manifest, skill.files())))
}

/// A host must be able to read all that a manifest lists, so one hidden file hides the skill.
fn shows(request: &MethodRequest<'_>, manifest: &Manifest, files: &[Resource]) -> bool {
    files.iter().all(|file| !file.uri().starts_with(manifest.directory) || request.shows(file))
}

fn require_uri<'a>(request: &MethodRequest<'a>) -> Result<Text<'a>> {
    let uri = request.param("uri")?.and_then(Json::as_str);
    uri.ok_or_else(|| Error::invalid("`params` needs `uri`, a string"))
}

fn list(request: &MethodRequest<'_>, out: &mut Writer) -> Result<()> {
    let all: Vec<_> = manifests(request)
        .map(|(manifest, files)| shows(request, manifest, files).then_some(manifest.json))
        .collect();
    request.write_page("skills", &all, |json, out| _ = out.json(Json::checked(json)), out)
}

fn get(request: &MethodRequest<'_>, out: &mut Writer) -> Result<()> {
    let uri = require_uri(request)?;
    let found = manifests(request).find(|(manifest, files)| {
        uri.strip_suffix("SKILL.md") == Some(manifest.directory) && shows(request, manifest, files)
    });
    let (manifest, files) = found
        .ok_or_else(|| Error::not_found(format!("there is no skill at `{}`", excerpt(&uri))))?;
    // The files of a skill share their scopes.
    request.authorize(&files[0])?;
    out.key("skill").json(Json::checked(manifest.json));
    Ok(())
}

/// A direct child of a directory.
struct Child {
    uri: &'static str,
    /// The child itself, or a file somewhere under it.
    file: &'static Resource,
}

impl Child {
    fn write(&self, out: &mut Writer) {
        if self.uri == self.file.uri() {
            return self.file.write(out);
        }
        let name = self.uri.rsplit('/').next().and_then(template::decode).unwrap_or_default();
        out.open_object().key("name").string(&name).key("uri").string(self.uri);
        out.key("mimeType").string("inode/directory").close_object();
    }
}

fn read_directory(request: &MethodRequest<'_>, out: &mut Writer) -> Result<()> {
    let uri = require_uri(request)?;
    let directory = [uri.strip_suffix('/').unwrap_or(&uri), "/"].concat();
    let found = manifests(request).find(|(manifest, _)| directory.starts_with(manifest.directory));
    let mut last = "";
    let child = |file: &'static Resource| {
        let name = file.uri().strip_prefix(&directory)?.split('/').next()?;
        let uri = &file.uri()[..directory.len() + name.len()];
        (request.shows(file) && std::mem::replace(&mut last, uri) != uri)
            .then_some(Child { uri, file })
    };
    let children: Vec<_> = found.map_or(&[][..], |(_, files)| files).iter().map(child).collect();
    let first = children.iter().flatten().next();
    let first = first
        .ok_or_else(|| Error::not_found(format!("there is no directory at `{}`", excerpt(&uri))))?;
    request.authorize(first.file)?;
    request.write_page("resources", &children, Child::write, out)
}
