//! Checking a whole set-up: every server of one or more configuration files.

mod output;
mod progress;
mod schedule;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::check::{self, Audience, environment};
use crate::config::{self, App, ConfigFile, Entry, Obstacle};
use crate::findings::{Finding, Findings, faults_first, has_fault};
use crate::link::{Target, Trust, shell_environment};
use crate::report::{Colour, Report, findings_text};
use crate::text::{excerpt, plural, printable};
use crate::{rules, secrets};

/// Which servers, of which files.
pub struct Selection {
    /// With none, the files are looked for.
    pub paths: Vec<PathBuf>,
    pub client: Option<&'static App>,
    /// With none, every server that its client would start.
    pub names: Vec<String>,
    pub trust: Option<Trust>,
}

pub struct Setup {
    files: Vec<ConfigFile>,
    /// The files that were found but could not be opened, each as a message.
    unreadable: Vec<String>,
    selection: Selection,
}

/// One server of a file, and what came of it.
pub struct Row<'a> {
    file: &'a ConfigFile,
    entry: &'a Entry,
    outcome: Outcome,
    /// Those of the entry and of the server, faults first.
    findings: Vec<Finding>,
}

enum Outcome {
    /// Nobody has agreed to start it.
    Listed,
    /// Its client would not start it.
    Off,
    /// A fault in the entry or its environment kept it from being checked.
    Broken,
    /// Why it could not be reached or checked.
    Unchecked(String),
    Checked(Report),
}

impl Setup {
    pub fn read(selection: Selection) -> Result<Setup, String> {
        let here =
            std::env::current_dir().map_err(|error| format!("no working directory: {error}"))?;
        // Servers inherit these, and their stderr is shown.
        for (name, value) in shell_environment() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if secrets::is_secret_name(&name) && value.len() >= 16 {
                secrets::hide(&name, &value);
            }
        }
        let read = |path: &PathBuf| ConfigFile::read(path, selection.client, &here);
        let files = selection.paths.iter().map(read).collect::<Result<_, _>>()?;
        let mut setup = Setup { files, unreadable: Vec::new(), selection };
        if setup.selection.paths.is_empty() {
            setup.discover(&here)?;
        }
        let all: Vec<&str> =
            setup.files.iter().flat_map(|file| &file.entries).map(|entry| &*entry.name).collect();
        let is_parsed =
            !setup.files.iter().any(|file| file.entries.is_empty() && !file.is_loaded());
        match setup.selection.names.iter().find(|name| !all.contains(&name.as_str())) {
            Some(name) if is_parsed => Err(format!(
                "there is no server {name:?}; there are: {}",
                printable(&all.join(", "), &[])
            )),
            _ => Ok(setup),
        }
    }

    fn discover(&mut self, here: &Path) -> Result<(), String> {
        let mut found = config::discover(here);
        found.retain(|(app, _)| self.selection.client.is_none_or(|only| only.id == app.id));
        if found.is_empty() {
            return Err("found no client's configuration file here or in your home directory; give one URL, a command after `--`, or --config FILE; see --help".into());
        }
        for (app, path) in found {
            match ConfigFile::read(&path, Some(app), here) {
                Ok(file) => self.files.push(file),
                Err(error) => self.unreadable.push(error),
            }
        }
        Ok(())
    }

    /// The chosen servers, with none of them started.
    pub fn list(&self) -> Vec<Row<'_>> {
        let names = &self.selection.names;
        let all =
            self.files.iter().flat_map(|file| file.entries.iter().map(move |entry| (file, entry)));
        let mut rows = Vec::new();
        for (file, entry) in all {
            let is_chosen = names.is_empty() || names.contains(&entry.name);
            let outcome = match is_chosen {
                true if entry.off.is_none() => Outcome::Listed,
                // Chosen or not, this entry may be why the others are not loaded.
                _ if entry.transport.is_none() && !file.is_loaded() => Outcome::Broken,
                true => Outcome::Off,
                false => continue,
            };
            rows.push(Row { file, entry, outcome, findings: entry.findings.clone() });
        }
        // Naming a server that is off starts it, unless another of that name is on.
        for name in names {
            let mut named: Vec<&mut Row<'_>> =
                rows.iter_mut().filter(|row| row.entry.name == *name).collect();
            if !named.iter().any(|row| row.is_waiting()) {
                named.iter_mut().for_each(|row| row.outcome = Outcome::Listed);
            }
        }
        rows
    }

    /// Checks the rows that are waiting, side by side.
    pub fn check(&self, rows: &mut [Row<'_>], timeout: Duration) {
        let waiting = rows.iter_mut().filter(|row| row.is_waiting()).collect();
        schedule::side_by_side(waiting, |row| row.check(timeout, self.selection.trust.as_ref()));
    }

    /// The one chosen server, for `call`. What is found in its entry goes to stderr.
    pub fn only_target(&self, colour: Colour) -> Result<Target, String> {
        let rows: Vec<Row<'_>> = self.list().into_iter().filter(Row::is_waiting).collect();
        let mut found: Vec<Finding> =
            self.files.iter().flat_map(|file| file.findings.clone()).collect();
        let target = match &*rows {
            [row] => {
                let findings = Findings::default();
                let target = row.file.target(row.entry, self.selection.trust.as_ref(), &findings);
                found.extend(row.findings.iter().cloned().chain(findings.take()));
                target.map_err(|obstacle| match obstacle {
                    Obstacle::Broken => "the server's entry is broken".into(),
                    Obstacle::Unsupported(why) => why,
                })
            }
            _ => {
                Err(format!("call needs one server, and {} would be started; name it", rows.len()))
            }
        };
        eprint!("{}", findings_text(&found, colour, &mut Vec::new()));
        target
    }
}

impl Row<'_> {
    fn is_waiting(&self) -> bool {
        matches!(self.outcome, Outcome::Listed)
    }

    fn check(&mut self, timeout: Duration, trust: Option<&Trust>) {
        let (findings, place) = (Findings::default(), self.file.place(self.entry.line));
        let timeout = timeout.max(self.entry.start_up.unwrap_or_default());
        self.outcome = match self.file.target(self.entry, trust, &findings) {
            Err(Obstacle::Broken) => Outcome::Broken,
            Err(Obstacle::Unsupported(why)) => Outcome::Unchecked(why),
            Ok(target) => {
                let checked = check::run(&target, timeout, Audience::Configured(&self.entry.name));
                let symptom = match &checked {
                    Err(why) => Some(&**why),
                    Ok(report) => report.tools().is_empty().then_some("it has no tools"),
                };
                if let (Target::Command(launch), Some(symptom)) = (&target, symptom)
                    && let Some(names) = environment::search(launch, symptom, 1, timeout)
                {
                    let client = self.file.app.name;
                    let seen = format!(
                        "{place}: it needs {names}, which this shell has and {client} does not pass on"
                    );
                    findings.add(&rules::MISSING_VARIABLE, seen);
                }
                checked.map_or_else(Outcome::Unchecked, Outcome::Checked)
            }
        };
        if let Outcome::Checked(report) = &mut self.outcome {
            report.filter = self.entry.filter.clone();
            for name in
                report.filter.only.iter().flatten().filter(|name| !report.tools().contains(name))
            {
                let seen =
                    format!("{place}: the server has no tool \"{}\" to enable", excerpt(name));
                findings.add(&rules::IGNORED_KEY, seen);
            }
            self.findings.extend(report.findings.iter().cloned());
        }
        self.findings.splice(..0, findings.take());
        faults_first(&mut self.findings);
    }

    fn has_fault(&self) -> bool {
        !matches!(self.outcome, Outcome::Off) && has_fault(&self.findings)
    }
}

/// Asks at the terminal whether to start the servers that were found. Without one, it is a no.
pub fn confirm(rows: &[Row<'_>]) -> bool {
    let count = rows.iter().filter(|row| row.is_waiting()).count();
    if count == 0 {
        return false;
    } else if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        eprintln!(
            "Nothing was started. Check one file's servers with --config FILE, or all with --yes."
        );
        return false;
    }
    print!(
        "\nChecking runs what is listed above, and a cloned repository can hold such a file.\nStart {}? [y/N] ",
        plural(count, "server")
    );
    let mut answer = String::new();
    let is_read = io::stdout().flush().and_then(|()| io::stdin().read_line(&mut answer)).is_ok();
    is_read && matches!(&*answer.trim().to_lowercase(), "y" | "yes")
}
