//! The layers that docs/architecture.md draws: every import points down, and no files import one
//! another in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// From the bottom up. A module may import those in earlier rows, and no other.
const LAYERS: &[&[&str]] = &[
    &["clock", "constant", "random", "sync", "sys", "text", "uri"],
    &["buffer", "shutdown", "stderr"],
    &["base64", "threads"],
    &["json"],
    &["limits", "lines", "revision", "rpc"],
    &["admission", "error"],
    &["schema"],
    &["call"],
    &["entry"],
    &["ask"],
    &["server"],
    &["http", "skills", "stdio", "tasks"],
    &["instance"],
    &["cli", "testing", "wire"],
];
/// The modules that must not know which transports and extensions there are.
const CORE: &[&str] = &["admission", "ask", "call", "entry", "error", "server"];

/// Each module's path, such as `server::run`, with its code: no comments and no tests.
type Sources = BTreeMap<String, String>;

fn read(folder: &Path, prefix: &str, sources: &mut Sources) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = if name == "mod" {
            prefix.trim_end_matches(':').into()
        } else {
            format!("{prefix}{name}")
        };
        if path.is_dir() {
            read(&path, &format!("{module}::"), sources);
        } else if !matches!(&*module, "lib" | "simulation") {
            let text = fs::read_to_string(&path).unwrap();
            let tests = text.find("#[cfg(test)]\nmod ").or(text.find("    mod tests {"));
            // A macro's `$crate` is used from outside.
            let code = text[..tests.unwrap_or(text.len())].replace("$crate::", "");
            let code = code.lines();
            sources.insert(
                module,
                code.filter(|line| !line.trim_start().starts_with("//"))
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
        }
    }
}

/// The paths that start `text`, with their braces multiplied out, and what follows them.
fn paths(text: &str) -> (Vec<String>, &str) {
    let end = text
        .find(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter))
        .unwrap_or(text.len());
    let (start, mut rest) = text.split_at(end);
    if !rest.starts_with('{') || !(start.is_empty() || start.ends_with("::")) {
        return (vec![start.into()], rest);
    }
    let mut all = Vec::new();
    while !rest.starts_with('}') {
        let (inner, after) = paths(rest[1..].trim_start());
        all.extend(
            inner.iter().filter(|path| !path.is_empty()).map(|path| format!("{start}{path}")),
        );
        rest = &after[after.find([',', '}']).unwrap()..];
    }
    (all, &rest[1..])
}

/// The files that `module` names. A name that a parent only passes on counts as the parent's.
fn imports(module: &str, sources: &Sources) -> BTreeSet<String> {
    let (code, mut found) = (&sources[module], BTreeSet::new());
    for start in ["crate::", "super::"] {
        for (at, _) in code.match_indices(start).filter(|(at, _)| !code[..*at].ends_with("::")) {
            for path in paths(&code[at..]).0 {
                let mut parts: Vec<_> =
                    if start == "super::" { module.split("::").collect() } else { Vec::new() };
                for part in path.split("::").filter(|part| !matches!(*part, "crate" | "self")) {
                    if part == "super" { parts.truncate(parts.len() - 1) } else { parts.push(part) }
                }
                let file = (1..=parts.len())
                    .rev()
                    .map(|length| parts[..length].join("::"))
                    .find(|file| sources.contains_key(file));
                found.insert(file.unwrap_or("lib".into()));
            }
        }
    }
    // A parent names its children without a prefix.
    let is_named = |child: &str| code.contains(&format!("{child}::"));
    let children = sources.keys().filter(|other| {
        other.rsplit_once("::").is_some_and(|(parent, child)| parent == module && is_named(child))
    });
    found.extend(children.cloned());
    // An entry points at its extension, whose functions take entries: these files are one unit.
    found.retain(|other| other != module && (top(other), top(module)) != ("entry", "entry"));
    found
}

fn top(module: &str) -> &str {
    module.split("::").next().unwrap()
}

fn faults(sources: &Sources) -> Vec<String> {
    let layer = |module: &str| LAYERS.iter().position(|layer| layer.contains(&top(module)));
    let mut graph: BTreeMap<_, _> =
        sources.keys().map(|module| (module.clone(), imports(module, sources))).collect();
    let mut faults = Vec::new();
    for (module, targets) in &graph {
        let is_upward = |target: &&String| {
            top(target) != top(module) && layer(target).is_none_or(|own| Some(own) >= layer(module))
        };
        faults.extend(
            targets.iter().filter(is_upward).map(|target| format!("{module} imports {target}")),
        );
    }
    // Files that import nothing left, or that nothing left imports, are in no circle.
    loop {
        let before = graph.clone();
        graph.retain(|module, targets| {
            targets.iter().any(|target| before.contains_key(target))
                && before.values().any(|others| others.contains(module))
        });
        if graph.len() == before.len() {
            break;
        }
    }
    faults.extend(
        (!graph.is_empty())
            .then(|| format!("a circle among {:?}", graph.keys().collect::<Vec<_>>())),
    );
    faults
}

fn runtime() -> Sources {
    let mut sources = Sources::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "", &mut sources);
    sources
}

#[test]
fn imports_point_down_and_form_no_circle() {
    assert_eq!(faults(&runtime()), [""; 0]);
}

#[test]
fn an_upward_import_and_a_circle_are_found() {
    let with = |module: &str, line: &str| {
        let mut sources = runtime();
        sources.get_mut(module).unwrap().push_str(line);
        faults(&sources).join("; ")
    };
    assert!(with("error", "use crate::{json, call::{Call}};").contains("error imports call"));
    assert!(with("server::run", "crate::Server::new()").contains("server::run imports lib"));
    assert!(
        with("server::runtime", "use super::request::Request;").contains(r#""server::request", "#)
    );
}

#[test]
fn the_core_has_no_gate_on_a_transport_or_an_extension() {
    for (module, code) in runtime().iter().filter(|(module, _)| CORE.contains(&top(module))) {
        assert!(!code.contains("feature = "), "{module} depends on a feature");
    }
}

#[test]
fn only_the_command_line_touches_the_arguments_the_environment_and_signals() {
    for (module, code) in
        runtime().iter().filter(|(module, _)| !matches!(top(module), "cli" | "sys"))
    {
        for name in ["env::", "Signals", "process::exit", "set_hook"] {
            assert!(!code.contains(name), "{module} uses {name}");
        }
    }
}
