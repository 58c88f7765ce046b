//! Turns a saved run into the tables of docs/performance.md and its chart.

use std::fs;

use crate::{
    Result, chart,
    results::{Outcome, Run, figure, is_floor, times},
};

const PAGE: &str = "docs/performance.md";
const CHART: &str = "docs/performance.svg";

fn table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut out = format!("| {} |\n|---{}|\n", head.join(" | "), "|--:".repeat(head.len() - 1));
    for cells in rows {
        out += &format!("| {} |\n", cells.join(" | "));
    }
    out
}

fn cell(row: &Outcome, wanted: impl Fn(&str) -> bool) -> String {
    row.best(wanted).map(figure).unwrap_or_default()
}

/// A peer's column shows the better of its fast and its small build.
fn headline(run: &Run) -> String {
    let head = [
        "",
        "mcplet",
        "Floor",
        "mcport",
        "litemcp",
        "rmcp",
        "TypeScript",
        "Python",
        "Lead",
        "Over floor",
        "Target",
    ];
    // The sizes stand in docs/shipping.md.
    let shown = |row: &&Outcome| row.group == "headline" && !row.id.starts_with("size-");
    let rows = run.rows.iter().filter(shown).map(|row| {
        let mut cells = vec![format!("{}, {}", row.title, row.unit)];
        cells.extend(
            head[1..8]
                .iter()
                .map(|server| cell(row, |name| name.starts_with(&server.to_lowercase()))),
        );
        cells.extend([
            times(row.lead()),
            times(row.over_floor()),
            row.verdict().replace("MISSED", "missed"),
        ]);
        cells
    });
    table(&head, rows)
}

fn wide(run: &Run) -> String {
    let rows =
        run.rows.iter().filter(|row| row.group == "wide" && row.lead().is_some()).map(|row| {
            vec![
                row.title.clone(),
                cell(row, |name| name == "mcplet"),
                cell(row, |name| name == "rmcp"),
                times(row.lead()),
            ]
        });
    table(&["CPU per call, µs", "mcplet", "rmcp", "Lead"], rows)
}

fn alone(run: &Run) -> String {
    let rows =
        run.rows.iter().filter(|row| row.group == "wide" && row.lead().is_none()).map(|row| {
            vec![
                row.title.clone(),
                cell(row, |name| name == "mcplet"),
                cell(row, is_floor),
                times(row.over_floor()),
            ]
        });
    table(&["Per call, µs", "mcplet", "Anonymous", "Ratio"], rows)
}

/// Replaces what stands between `<!-- bench: NAME -->` and the next `<!-- end -->`.
fn fill(page: &str, name: &str, text: &str) -> Result<String> {
    let (open, close) = (format!("<!-- bench: {name} -->"), "<!-- end -->");
    let parts =
        page.split_once(&open).and_then(|(before, rest)| Some((before, rest.split_once(close)?.1)));
    let (before, after) = parts.ok_or_else(|| format!("{PAGE} needs {open} and {close}"))?;
    Ok(format!("{before}{open}\n{text}{close}{after}"))
}

pub fn write(run: &Run) -> Result<()> {
    let machine = format!(
        "Measured on {}. Medians of {} rounds of {} ms.\n",
        run.machine, run.rounds, run.millis
    );
    let mut page = fs::read_to_string(PAGE).map_err(|error| format!("{PAGE}: {error}"))?;
    for (name, text) in [
        ("machine", machine),
        ("headline", headline(run)),
        ("wide", wide(run)),
        ("alone", alone(run)),
    ] {
        page = fill(&page, name, &text)?;
    }
    fs::write(PAGE, page)?;
    Ok(fs::write(CHART, chart::draw(run))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_block_is_replaced() {
        let page =
            "a\n<!-- bench: x -->\nold\n<!-- end -->\n<!-- bench: y -->\nkept\n<!-- end -->\n";
        assert_eq!(fill(page, "x", "new\n").unwrap(), page.replace("old", "new"));
        assert!(fill(page, "z", "new\n").is_err());
    }
}
