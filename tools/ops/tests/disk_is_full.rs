//! "The disk is full", against planted facts.

mod common;

use common::*;
use serde_json::json;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// Writes bytes that no file system can compress, and gives the space that they took.
fn plant(path: &Path, length: usize) -> u64 {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
    fs::File::open(path).unwrap().sync_all().unwrap();
    fs::metadata(path).unwrap().blocks() * 512
}

#[test]
fn the_tools_find_a_large_file_many_tiny_files_and_a_deleted_file_held_open() {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().canonicalize().unwrap();
    let at = |path: &str| format!("{}/{path}", root.display());
    let large = plant(at("srv/backup/old (1).tar").as_ref(), 24 << 20);
    fs::create_dir_all(at("var/lib/sessions")).unwrap();
    for index in 0..3_000 {
        fs::write(at(&format!("var/lib/sessions/{index}")), "x").unwrap();
    }
    let hidden = plant(at("var/log/app.log").as_ref(), 40 << 20);
    let held = fs::File::open(at("var/log/app.log")).unwrap();
    let held_twice = held.try_clone().unwrap();
    fs::remove_file(at("var/log/app.log")).unwrap();

    // What only looks large, or only looks deleted.
    let sparse = fs::File::create(at("sparse (deleted)")).unwrap();
    sparse.set_len(5 << 30).unwrap();
    fs::hard_link(at("srv/backup/old (1).tar"), at("srv/backup/same.tar")).unwrap();
    std::os::unix::fs::symlink(&root, at("loop")).unwrap();
    plant(&root.join(std::ffi::OsStr::from_bytes(b"caf\xe9\n")), 1 << 20);

    let mut ops = Ops::start(&[]);
    let usage = ops.call("disk_usage", json!({"path": root}));
    assert!(usage["filesystems"][0]["used_bytes"].as_u64().unwrap() >= large + hidden);

    let by_size = ops.call("disk_hogs", json!({"path": root}));
    assert_eq!(by_size["partial"], false);
    assert_eq!(by_size["directories"][0]["path"], at("srv/backup"));
    assert_eq!(by_size["files"][0]["bytes"], large);
    assert_eq!(by_size["files"][1]["path"], at("caf\u{fffd}\n"));

    let by_count = ops.call("disk_hogs", json!({"path": root, "by": "file_count"}));
    assert_eq!(by_count["directories"][0]["path"], at("var/lib/sessions"));
    assert_eq!(by_count["directories"][0]["files"], 3_001);
    assert_eq!(by_count["total_files"], 3_011);

    let deleted = ops.call("deleted_open_files", json!({}));
    let file = row(&deleted["files"], "path", at("var/log/app.log"));
    assert_eq!(file["bytes"], hidden);
    row(&file["held_by"], "pid", std::process::id());
    assert!(!deleted.to_string().contains(&at("sparse")));

    drop((held, held_twice));
    // Another test's child holds a copy of each descriptor until it starts its program.
    wait_until("the file is no longer listed", || {
        !ops.call("deleted_open_files", json!({})).to_string().contains(&at("var/log/app.log"))
    });
}

#[test]
fn very_long_names_do_not_make_a_very_long_result() {
    let root = tempfile::tempdir().unwrap();
    for index in 0..40 {
        let name = format!("{index}{}", "\x01".repeat(250));
        plant(&root.path().join(&name).join(&name), 1);
    }
    let hogs = Ops::start(&[]).call("disk_hogs", json!({"path": root.path()}));
    assert_eq!(hogs["total_files"], 81);
    assert_mentions(&hogs["notes"], "left out for length");
}

#[test]
fn empty_files_are_no_hogs_and_a_relative_path_is_refused() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("empty"), "").unwrap();
    let mut ops = Ops::start(&[]);
    assert_eq!(ops.call("disk_hogs", json!({"path": root.path()}))["files"], json!([]));
    for tool in ["disk_hogs", "disk_usage"] {
        assert_mentions(ops.refusal(tool, json!({"path": "."})), "absolute path");
    }
}

#[test]
fn a_path_has_its_own_permissions_and_those_of_each_directory_above_it() {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().canonicalize().unwrap();
    let file = root.join("file");
    fs::write(&file, "").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o604)).unwrap();
    fs::set_permissions(&root, fs::Permissions::from_mode(0o1750)).unwrap();
    let mut stat = std::process::Command::new("stat");
    let expected = output_of(stat.args(["-c", "%a %U:%G %n"]).args(file.ancestors()));
    let usage = Ops::start(&[]).call("disk_usage", json!({"path": file}));
    assert_eq!(usage["permissions"], json!(expected.lines().collect::<Vec<_>>()));
}
