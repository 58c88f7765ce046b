//! `install` and `uninstall`. Everything is checked and planned before the first change. The SSH
//! server's own files and other accounts' lines are never changed, so nobody can be locked out.

use super::account::{self, Database, NAME};
use super::change::{self, Change, Lines, PROGRAM_MODE};
use super::record::{Kind, Record};
use super::{HOME, KEYS, Options, POLICY, PROGRAM, RECORD, Result, Stop, doctor, key, say, ssh};
use crate::config::{Config, DIRECTORY, Entry};
use crate::{policy, text};
use rustix::fs::{Mode, StatVfsMountFlags};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;

const POLICY_HEADER: [&str; 3] = [
    "# What mcplet-ops may do on this host: its options, one a line, such as `allow-log nginx`.",
    "# An edit applies from the next connection. Check it with `mcplet-ops doctor`.",
    policy::VERSION_LINE,
];

/// Each inside the one before.
const OWN_DIRECTORIES: [&str; 2] = [HOME, "/etc/mcplet-ops/.ssh"];

pub fn install(options: Options) -> std::result::Result<ExitCode, Stop> {
    let _lock = begin()?;
    let ssh = ssh::Server::examine();
    let mut record = Record::read().map_err(Stop::Failed)?;
    let policy = plan_policy(&options.entries, &mut record).map_err(Stop::Usage)?;
    let keys = plan_keys(&options.key_files, &mut record).map_err(Stop::Usage)?;
    ssh.check_forced_command().map_err(Stop::Failed)?;
    let by_hand = [&policy, &keys].map(|file| file.lines_by_hand(&record)).concat();
    carry_out(&plan_install(record, [policy, keys]).map_err(Stop::Failed)?, options.dry_run)?;
    by_hand.iter().for_each(say);
    if !options.dry_run {
        for problem in doctor::installed().iter().filter(|finding| finding.is_problem()) {
            say(problem);
        }
        if !options.no_next_steps {
            say(ssh.how_to_connect(options.key_files.first().map(String::as_str)));
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(options: Options) -> std::result::Result<ExitCode, Stop> {
    if let Some(entry) = options.entries.first() {
        return Err(Stop::Usage(format!("{entry}: uninstall takes only --dry-run")));
    }
    let _lock = begin()?;
    carry_out(&plan_uninstall().map_err(Stop::Failed)?, options.dry_run)?;
    if !options.dry_run && Path::new(HOME).exists() {
        say(format_args!("keep {HOME}/, which holds what install did not write"));
    }
    Ok(ExitCode::SUCCESS)
}

fn begin() -> std::result::Result<Option<fs::File>, Stop> {
    if !rustix::process::geteuid().is_root() {
        return Err(Stop::Usage("run this command as root".into()));
    }
    rustix::process::umask(Mode::from_raw_mode(0o022));
    account::lock().map_err(Stop::Failed)
}

fn carry_out(changes: &[Change], dry_run: bool) -> std::result::Result<(), Stop> {
    for change in changes {
        say(change);
        if !dry_run {
            change.apply().map_err(|why| {
                Stop::Failed(format!(
                    "{why}. That step changed nothing; run this command again, or uninstall"
                ))
            })?;
        }
    }
    if changes.is_empty() {
        say("There is nothing to change.");
    } else if dry_run {
        say("This was a dry run: nothing was changed.");
    }
    Ok(())
}

/// A file in which both `install` and people write lines.
struct SharedFile {
    lines: Lines,
    kind: Kind,
    /// Lines of an earlier run that this one removes.
    dropped: Vec<String>,
}

impl SharedFile {
    /// The file without the recorded lines that `is_dropped` picks.
    fn read(
        path: &'static str,
        kind: Kind,
        record: &Record,
        is_dropped: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut lines = Lines::read(path)?;
        let mut dropped = record.list(kind);
        dropped.retain(|line| is_dropped(line));
        lines.remove(|line| dropped.iter().any(|it| it == line));
        Ok(Self { lines, kind, dropped })
    }

    fn add(&mut self, line: &str, record: &mut Record) {
        self.lines.add(line);
        record.add(self.kind, line);
    }

    /// These stay in force whatever the options say, so the operator is told of each.
    fn lines_by_hand(&self, record: &Record) -> Vec<String> {
        let own = record.list(self.kind);
        (self.lines.iter())
            .filter(|line| !line.starts_with('#') && !own.contains(line))
            .map(|line| format!("keep in {}: {}", self.lines.path, text::printable(&line)))
            .collect()
    }
}

/// The options given replace those of the last run; with none, those stay.
fn plan_policy(given: &[Entry], record: &mut Record) -> Result<SharedFile> {
    Config::new(given)?;
    let wanted = given.iter().map(policy::line).collect::<Result<Vec<_>>>()?;
    let is_dropped = |line: &str| {
        !wanted.is_empty() && !POLICY_HEADER.contains(&line) && !wanted.iter().any(|it| it == line)
    };
    let mut file = SharedFile::read(POLICY, Kind::Policy, record, is_dropped)?;
    if file.lines.existed {
        // A mistake is named by its line as the file stands now.
        policy::read(POLICY)?;
    } else {
        POLICY_HEADER.iter().for_each(|line| file.add(line, record));
    }
    let entries = |file: &SharedFile| policy::parse(POLICY, &file.lines.bytes());
    for line in &wanted {
        if !entries(&file)?.iter().any(|entry| policy::line(entry).as_ref() == Ok(line)) {
            file.add(line, record);
        }
    }
    let entries = entries(&file)?;
    let names_directory = entries.iter().any(|entry| entry.setting.option == DIRECTORY);
    if std::env::var_os("SVDIR").is_some_and(|it| !it.is_empty()) && !names_directory {
        return Err(format!("an installed server does not see SVDIR; give {DIRECTORY} DIR"));
    }
    Config::new(&entries)?;
    Ok(file)
}

/// The keys given replace those of the last run; with none, those stay.
fn plan_keys(paths: &[String], record: &mut Record) -> Result<SharedFile> {
    let wanted = paths.iter().map(|path| key::read(path)).collect::<Result<Vec<_>>>()?.concat();
    let is_dropped = |line: &str| !wanted.is_empty() && !wanted.iter().any(|it| it == line);
    let mut file = SharedFile::read(KEYS, Kind::Key, record, is_dropped)?;
    for line in &wanted {
        // A line that someone has narrowed, with `from=` say, must not get a wider twin.
        if !file.lines.iter().any(|present| key::blob(&present) == key::blob(line)) {
            file.add(line, record);
        }
    }
    if file.lines.iter().next().is_none() {
        return Err("give --key FILE, the public key that may call this server; \
            make one on your own machine with ssh-keygen -t ed25519 -f ~/.ssh/mcplet"
            .into());
    }
    Ok(file)
}

/// The keys are written last, so none works before the rest is in place.
fn plan_install(mut record: Record, files: [SharedFile; 2]) -> Result<Vec<Change>> {
    let accounts = Database::read()?;
    if !record.0.existed && accounts.has_name() {
        return Err(format!("there is an account or group {NAME} that install did not make"));
    }
    if !record.0.existed && fs::symlink_metadata(PROGRAM).is_ok() {
        return Err(format!("there is a {PROGRAM} that install did not make; move it away"));
    }
    let mut changes = Vec::new();
    for directory in OWN_DIRECTORIES {
        match fs::metadata(directory) {
            Ok(found) if found.uid() == 0 && found.mode() & 0o022 == 0 => {}
            Ok(_) => return Err(format!("only root may own {directory} and write to it")),
            Err(_) => changes.push(Change::MakeDirectory(directory.into())),
        }
    }
    let parents = missing_parents()?;
    parents.iter().for_each(|directory| record.add(Kind::Directory, directory));
    changes.extend(record.0.save());

    let ids = accounts.add(&mut changes)?;
    changes.extend(parents.into_iter().map(Change::MakeDirectory));
    let bytes = fs::read("/proc/self/exe").map_err(|error| format!("/proc/self/exe: {error}"))?;
    if !is_program_in_place(ids.gid) || fs::read(PROGRAM).is_ok_and(|copy| copy != bytes) {
        changes.push(Change::CopyProgram { path: PROGRAM, bytes, gid: ids.gid });
    }

    let mut record = Record(Lines::new(RECORD, Some(&record.0.bytes())));
    for file in files {
        changes.extend(file.lines.save());
        file.dropped.iter().for_each(|line| record.remove(file.kind, line));
    }
    changes.extend(record.0.save());
    Ok(changes)
}

pub fn is_program_in_place(gid: u32) -> bool {
    let wanted = (0, gid, PROGRAM_MODE);
    fs::metadata(PROGRAM).is_ok_and(|it| (it.uid(), it.gid(), it.mode() & 0o7777) == wanted)
}

/// The directories that the program's copy needs, outermost first.
fn missing_parents() -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for directory in Path::new(PROGRAM).ancestors().skip(1).filter_map(Path::to_str) {
        let Ok(mount) = rustix::fs::statvfs(directory) else {
            missing.insert(0, directory.into());
            continue;
        };
        if mount.f_flag.intersects(StatVfsMountFlags::NOSUID | StatVfsMountFlags::NOEXEC) {
            return Err(format!(
                "{directory} is mounted nosuid or noexec, so {PROGRAM} cannot work"
            ));
        }
        break;
    }
    Ok(missing)
}

/// The keys go first, and the record last.
fn plan_uninstall() -> Result<Vec<Change>> {
    let record = Record::read()?;
    let exists = |path: &&str| fs::symlink_metadata(path).is_ok();
    let mut changes = Vec::new();
    for path in account::FILES.into_iter().chain([KEYS, POLICY, PROGRAM, RECORD]) {
        let draft = change::draft_of(path.as_ref());
        changes.extend(draft.to_str().filter(exists).map(|draft| Change::Remove(draft.into())));
    }
    if record.0.existed {
        for (path, kind) in [(KEYS, Kind::Key), (POLICY, Kind::Policy)] {
            changes.extend(SharedFile::read(path, kind, &record, |_| true)?.lines.save_or_remove());
        }
        changes.extend(Some(PROGRAM).filter(exists).map(|path| Change::Remove(path.into())));
        let made = record.list(Kind::Directory);
        let made = made.iter().rev().map(String::as_str).filter(exists);
        changes.extend(made.map(|path| Change::RemoveDirectory(path.into())));
        Database::read()?.remove(&mut changes);
        changes.push(Change::Remove(RECORD.into()));
    }
    let own = OWN_DIRECTORIES.into_iter().rev().filter(exists);
    changes.extend(own.map(|path| Change::RemoveDirectory(path.into())));
    Ok(changes)
}
