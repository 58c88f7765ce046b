use std::fs;

use quote::quote;
use serde_json::{Value, json};

use super::front_matter::FrontMatter;
use super::{expand, folder};

const GOOD: &str = "---\nname: a\ndescription: Does it.\n---\n\nSteps.\n";

fn fields(text: &str) -> Result<Value, String> {
    FrontMatter::read(text.as_bytes(), "a").map(|front| front.fields)
}

/// A folder that holds the skill `a`, with these files.
fn skill(files: &[(&str, &str)]) -> tempfile::TempDir {
    let parent = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = parent.path().join("a").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    parent
}

/// The build's error, from the skill's folder on.
fn error(parent: &tempfile::TempDir) -> String {
    let parent = parent.path().to_str().unwrap();
    let path = format!("{parent}/a");
    expand(quote!(#path)).unwrap_err().to_string().replace('\\', "/")[parent.len() + 1..].into()
}

#[test]
fn front_matter_reads_the_same_however_it_was_saved() {
    for text in [
        GOOD,
        "--- \t\nname: 'a' # a comment\ndescription: \"Does\\x20it.\"\n---  \nSteps.\n",
        "---\n\nname:   a  \ndescription: >-\n  Does\n  it.\n---\nSteps.\n",
        "---\ndescription: Does\n  it.\n\"name\": a\n---\n \nSteps.\n",
        "---\n{name: a, description: Does it.}\n---\nSteps.\n",
    ] {
        for text in [text.into(), text.replace('\n', "\r\n"), format!("\u{feff}{text}")] {
            let front = FrontMatter::read(text.as_bytes(), "a").unwrap();
            assert_eq!(front.fields, json!({"name": "a", "description": "Does it."}), "{text:?}");
            assert_eq!(text[front.body..].trim_end(), "Steps.");
        }
    }
    assert!(fields("---\nname: a\ndescription: b\n---").is_ok());
}

#[test]
fn every_field_passes_through_with_its_yaml_1_2_type() {
    let more = "x: [1, 0x1f, 1.5, 1e3, true, no, ~, NULL, '1', 2027-01-02, inf]\ny:\nz: |\r\n  a\r\n  ---\r\n";
    let fields = fields(&format!("---\nname: a\ndescription: b\n{more}---\n")).unwrap();
    let x = json!([1, 31, 1.5, 1000.0, true, "no", null, null, "1", "2027-01-02", "inf"]);
    assert_eq!(
        fields,
        json!({"name": "a", "description": "b", "x": x, "y": null, "z": "a\n---\n"})
    );
}

#[test]
fn a_mistake_in_the_front_matter_fails_the_build_and_names_the_file() {
    let with = |line: &str| GOOD.replace("it.\n", &format!("it.\n{line}\n"));
    for (text, words) in [
        ("Steps.".into(), "must start with front matter"),
        (format!("\n{GOOD}"), "must start with front matter"),
        ("---\nname: a\n".into(), "must start with front matter"),
        ("---\n---\n".into(), "`key: value` lines"),
        ("---\n- a\n---\n".into(), "`key: value` lines"),
        (with("...\nb: c"), "`key: value` lines"),
        (GOOD.replace("name: a\n", ""), "needs `name`"),
        (GOOD.replace("name: a", "name: A"), "a-z and 0-9"),
        (GOOD.replace("name: a", "name: a--b"), "single hyphens"),
        (GOOD.replace("name: a", "name: b"), "that of its folder, `a`"),
        (GOOD.replace("Does it.", "' '"), "needs `description`"),
        (GOOD.replace("Does it.", &"é".repeat(1025)), "1 to 1024"),
        (GOOD.replace("Does it.", "Use when: asked"), "line 3: mapping values"),
        (with(&format!("compatibility: {}", "x".repeat(501))), "1 to 500"),
        (with("metadata: text"), "`metadata`"),
        (with("name: a"), "line 4: `name` stands twice"),
        (with("x: &x 1\ny: *x"), "line 5: hosts refuse aliases"),
        (with("x: !!str 1"), "tags"),
        (with("[x]: 1"), "a key must be text"),
        (with("x: .nan"), "put it in quotes"),
        (with("x: 12345678901234567890"), "put it in quotes"),
        (with("x: a\u{2028}b"), "line 4: YAML readers disagree"),
        (with("x: a\rb"), "line 4: YAML readers disagree"),
        (with(&format!("x: {}{}", "[".repeat(40), "]".repeat(40))), "nested"),
        (with(&format!("x: {}", "x".repeat(70_000))), "over 65536"),
    ] {
        let error = error(&skill(&[("SKILL.md", &text)]));
        assert!(error.starts_with("a/SKILL.md: ") && error.contains(words), "{words}: {error}");
    }
    assert_eq!(FrontMatter::read(b"\xff\xfe-\0", "a").err().unwrap(), "save it as UTF-8");
}

#[test]
fn a_mistake_in_the_folder_fails_the_build_and_names_the_file() {
    assert!(error(&skill(&[])).starts_with("a: "));
    assert!(error(&skill(&[("skill.md", GOOD)])).starts_with("a/SKILL.md: a skill needs this"));
    assert!(error(&skill(&[("a/SKILL.md", GOOD)])).starts_with("a/SKILL.md: a skill needs this"));
    let nested = error(&skill(&[("SKILL.md", GOOD), ("b/SKILL.md", GOOD)]));
    assert!(nested.starts_with("a/b/SKILL.md: the name `a`"), "{nested}");
    let big = "x".repeat(16 << 20);
    assert!(error(&skill(&[("SKILL.md", GOOD), ("big", &big)])).starts_with("a/big: it takes"));
    let names: Vec<_> = (100..612).map(|number| number.to_string()).collect();
    let many: Vec<_> = names.iter().map(|name| (&**name, "")).chain([("SKILL.md", GOOD)]).collect();
    assert!(error(&skill(&many)).starts_with("a/611: it takes the skill past 512 files"));
    let option = expand(quote!("a", mime_type = "b")).unwrap_err().to_string();
    assert!(option.starts_with("the options of a skill are"));
}

#[test]
fn hidden_files_and_backups_are_left_out() {
    let names = ["SKILL.md", ".env", ".git/config", "SKILL.md~", "b/__pycache__/c.pyc", "b/c", "A"];
    let parent = skill(&names.map(|name| (name, GOOD)));
    let files = folder::read(&parent.path().join("a/")).unwrap();
    let paths: Vec<_> = files.iter().map(|file| &*file.path).collect();
    assert_eq!(paths, ["a/SKILL.md", "a/A", "a/b/c"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_only_within_the_skill() {
    let parent = skill(&[("SKILL.md", GOOD), ("../outside", "private")]);
    let link = |target, name| std::os::unix::fs::symlink(target, parent.path().join(name)).unwrap();
    link("SKILL.md", "a/copy");
    assert_eq!(folder::read(&parent.path().join("a")).unwrap()[1].bytes, GOOD.as_bytes());
    link("../outside", "a/leak");
    assert!(error(&parent).starts_with("a/leak: it is a link that leaves the skill"));
}

#[test]
fn any_text_in_quotes_is_read_back_and_no_edit_makes_the_reader_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let letters: Vec<_> = "ab1 \t\n\r:-#'\"\\[]{},&*!|>%@é😀".chars().collect();
    for _ in 0..2000 {
        let text: String =
            (0..random.usize(..12)).map(|_| letters[random.usize(..letters.len())]).collect();
        let quoted = GOOD.replace("it.\n", &format!("it.\nx: {}\n", json!(text)));
        assert_eq!(fields(&quoted).unwrap()["x"], text);
        let mut edited = String::from(GOOD);
        edited.insert_str(random.usize(..GOOD.len()), &text);
        assert!(fields(&edited).map_or(true, |fields| fields["name"] == "a"));
    }
}
