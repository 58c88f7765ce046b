//! The outcome for a whole set-up, for people and as JSON.

use std::fmt::Write;

use mcplet::json::Writer;

use super::{Outcome, Row, Setup};
use crate::config::ConfigFile;
use crate::findings::{count, has_fault};
use crate::peers::PEERS;
use crate::report::{Colour, GREEN, RED, YELLOW, findings_json, findings_text};
use crate::rules::Level;
use crate::text::{plural, printable};

impl Setup {
    pub fn has_fault(&self, rows: &[Row<'_>]) -> bool {
        self.files.iter().any(|file| has_fault(&file.findings)) || rows.iter().any(Row::has_fault)
    }

    /// Whether something that was asked for could not be checked.
    pub fn is_incomplete(&self, rows: &[Row<'_>]) -> bool {
        let is_unchecked = |row: &Row<'_>| matches!(row.outcome, Outcome::Unchecked(_));
        let names_no_server = rows.is_empty() && !self.selection.paths.is_empty();
        names_no_server || !self.unreadable.is_empty() || rows.iter().any(is_unchecked)
    }

    /// Each file with its servers, and what starting them would run.
    pub fn listing(&self, rows: &[Row<'_>], colour: Colour) -> String {
        let mut out = String::new();
        for file in &self.files {
            let _ = writeln!(out, "{} ({})", file.name, file.app.name);
            let own: Vec<&Row<'_>> =
                rows.iter().filter(|row| std::ptr::eq(row.file, file)).collect();
            let width = own.iter().map(|row| row.name().chars().count()).max().unwrap_or(0);
            for row in &own {
                let what = row
                    .entry
                    .off
                    .as_ref()
                    .map_or_else(|| row.entry.summary(), |why| format!("({why})"));
                let _ = writeln!(out, "  {:width$}  {what}", row.name());
            }
            if own.is_empty() {
                out += "  no servers\n";
            }
        }
        out + &self.details(rows, colour)
    }

    /// What was found, and then the table.
    pub fn to_text(&self, rows: &[Row<'_>], colour: Colour) -> String {
        let mut out = self.details(rows, colour);
        for file in self.files.iter().filter(|file| file.entries.is_empty() && file.is_loaded()) {
            let _ = writeln!(
                out,
                "\n{} has no servers: \"{}\" is missing or empty.",
                file.name, file.app.servers_key
            );
        }
        if !rows.is_empty() {
            out = out + "\n" + &table(rows, colour);
        }
        out.trim_start().into()
    }

    fn details(&self, rows: &[Row<'_>], colour: Colour) -> String {
        let (mut out, mut explained) = (String::new(), Vec::new());
        for error in &self.unreadable {
            let _ = writeln!(out, "\n{error}");
        }
        for ConfigFile { name, app, is_guessed, findings, .. } in &self.files {
            if *is_guessed {
                let _ = writeln!(
                    out,
                    "\n{name} is read as a file of {}; --client names another client.",
                    app.name
                );
            }
            if !findings.is_empty() {
                let _ =
                    write!(out, "\n== {name}\n{}", findings_text(findings, colour, &mut explained));
            }
        }
        for row in rows.iter().filter(|row| !matches!(row.outcome, Outcome::Off)) {
            let mut text = findings_text(&row.findings, colour, &mut explained);
            if let Outcome::Unchecked(why) = &row.outcome {
                text = format!("\n{} {why}\n{text}", colour.paint(RED, "not checked:"));
            }
            if !text.is_empty() {
                let _ =
                    write!(out, "\n== {} ({})\n{text}", row.name(), row.file.place(row.entry.line));
            }
        }
        out
    }

    pub fn to_json(&self, rows: &[Row<'_>]) -> String {
        let mut out = Writer::new();
        out.open_object().key("ok").bool(!self.has_fault(rows) && !self.is_incomplete(rows));
        if !self.unreadable.is_empty() {
            out.key("error").string(&self.unreadable.join("\n"));
        }
        out.key("files").open_array();
        for file in &self.files {
            out.open_object().key("file").string(&file.name).key("client").string(file.app.word);
            out.key("loaded").bool(file.is_loaded());
            findings_json(&mut out, &file.findings).close_object();
        }
        out.close_array().key("servers").open_array();
        for row in rows {
            out.open_object()
                .key("name")
                .string(&row.entry.name)
                .key("file")
                .string(&row.file.name);
            out.key("line").unsigned(row.entry.line as u64).key("client").string(row.file.app.word);
            out.key("runs").string(&row.entry.summary()).key("status").string(row.status());
            match (&row.outcome, &row.entry.off) {
                (Outcome::Checked(report), _) => report.write_members(&mut out),
                (Outcome::Unchecked(why), _) | (Outcome::Off, Some(why)) => {
                    out.key("error").string(why);
                }
                _ => {}
            }
            findings_json(&mut out, &row.findings).close_object();
        }
        out.close_array().close_object().to_text() + "\n"
    }
}

impl Row<'_> {
    fn name(&self) -> String {
        printable(&self.entry.name, &[])
    }

    fn status(&self) -> &'static str {
        match self.outcome {
            Outcome::Off => "off",
            _ if self.has_fault() => "fault",
            Outcome::Broken => "fault",
            Outcome::Listed => "listed",
            Outcome::Unchecked(_) => "unchecked",
            Outcome::Checked(_) => "sound",
        }
    }

    fn verdict(&self, colour: Colour) -> String {
        let ids = |level| {
            let found = self.findings.iter().filter(|finding| finding.rule.level == level);
            found.map(|finding| finding.rule.id).collect::<Vec<_>>().join(", ")
        };
        match (&self.outcome, count(&self.findings, Level::Advice)) {
            (Outcome::Off, _) => format!("off: {}", self.entry.off.as_deref().unwrap_or_default()),
            _ if self.has_fault() => colour.paint(RED, &format!("fault: {}", ids(Level::Fault))),
            _ if !self.file.is_loaded() => {
                colour.paint(RED, &format!("{} does not load this file", self.file.app.name))
            }
            (Outcome::Checked(_), 0) => colour.paint(GREEN, "sound"),
            (Outcome::Checked(_), advice) => {
                colour.paint(GREEN, "sound")
                    + &format!(", with {}", plural(advice, "piece"))
                    + " of advice"
            }
            _ => colour.paint(YELLOW, "not checked"),
        }
    }

    /// How many tools it has, and how many of them each known client gets.
    fn counts(&self) -> Vec<String> {
        let Outcome::Checked(report) = &self.outcome else {
            return vec!["-".into(); 1 + PEERS.len()];
        };
        let count = |peer| match self.file.is_loaded() {
            true => report.tools_for(peer).map_or("?".into(), |count| count.to_string()),
            false => "-".into(),
        };
        [report.tools().len().to_string()].into_iter().chain((0..PEERS.len()).map(count)).collect()
    }
}

fn table(rows: &[Row<'_>], colour: Colour) -> String {
    /// The columns before the numbers.
    const NAMES: usize = 2;
    let headings = [["", "Server"], ["", "From"], ["", "Tools"]].into_iter();
    let headings = headings.chain(PEERS.iter().map(|peer| peer.heading)).chain([["", "Verdict"]]);
    let mut lines: Vec<Vec<String>> =
        [0, 1].map(|line| headings.clone().map(|heading| heading[line].into()).collect()).into();
    for row in rows {
        let names = vec![row.name(), row.file.app.name.into()];
        lines.push([names, row.counts(), vec![row.verdict(colour)]].concat());
    }
    let widths: Vec<usize> = (0..lines[0].len() - 1)
        .map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0))
        .collect();
    let mut out = String::new();
    for line in &lines {
        let cells = line.iter().enumerate().map(|(column, cell)| match widths.get(column) {
            Some(&width) if column < NAMES => format!("{cell:<width$}  "),
            Some(&width) => format!("{cell:>width$}  "),
            None => cell.clone(),
        });
        let _ = writeln!(out, "{}", cells.collect::<String>().trim_end());
    }
    out
}
