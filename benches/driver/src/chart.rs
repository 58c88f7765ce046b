//! The chart: a panel of bars for each of a few headline rows, as SVG.

use crate::results::{Outcome, Run, figure, is_floor};

const PANELS: [&str; 6] = ["http", "stdio", "1m-logs", "start", "idle", "size-demo"];
const PANEL_WIDTH: usize = 420;
const PANEL_HEIGHT: usize = 185;
const LONGEST_BAR: f64 = 230.0;
/// Bars are to scale up to this many times mcplet's, and cut there.
const CUT: f64 = 16.0;

fn panel(row: &Outcome) -> String {
    let mut bars: Vec<(&str, f64)> = Vec::new();
    for (name, _) in row.medians() {
        // Each peer appears once, at the better of its builds.
        let server = name.trim_end_matches("-small");
        if bars.iter().all(|(seen, _)| *seen != server) {
            bars.extend(row.best(|name| name.starts_with(server)).map(|value| (server, value)));
        }
    }
    bars.sort_by(|a, b| a.1.total_cmp(&b.1));
    let cut = row.ours().unwrap_or(f64::INFINITY) * CUT;
    let full = bars.iter().map(|bar| bar.1).fold(0.0, f64::max).min(cut);
    let title = row.title.replace('`', "");
    let mut out = format!(r#"<text y="16" font-weight="bold">{title}, {}</text>"#, row.unit);
    for (index, (name, value)) in bars.into_iter().enumerate() {
        let colour = match name {
            "mcplet" => "#d9480f",
            _ if is_floor(name) => "#ced4da",
            _ => "#748ca8",
        };
        let (y, width) = (28 + 21 * index, value.min(full) / full * LONGEST_BAR);
        out += &format!(
            r#"<g transform="translate(80 {y})"><text x="-6" y="12" text-anchor="end">{name}</text><rect width="{width:.1}" height="15" fill="{colour}"/><text x="{:.1}" y="12">{}</text>"#,
            width + 6.0,
            figure(value),
        );
        if value > full {
            out += &format!(
                r#"<path d="M{} -1l-6 17m12 -17l-6 17" stroke="white" stroke-width="2.5"/>"#,
                LONGEST_BAR - 20.0
            );
        }
        out += "</g>\n";
    }
    out
}

pub fn draw(run: &Run) -> String {
    let (width, height) = (2 * PANEL_WIDTH, PANELS.len().div_ceil(2) * PANEL_HEIGHT + 30);
    let mut out = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#212529">
<title>mcplet beside its peers</title>
<rect width="{width}" height="{height}" fill="white"/>
<text x="16" y="{}" fill="#6c757d">Less is better. Calls are costed in the server's CPU time. A broken bar runs off the scale.</text>
"##,
        height - 12,
    );
    let rows = PANELS.iter().filter_map(|id| run.rows.iter().find(|row| row.id == *id));
    for (index, row) in rows.enumerate() {
        let (x, y) = (16 + index % 2 * PANEL_WIDTH, 10 + index / 2 * PANEL_HEIGHT);
        out += &format!("<g transform=\"translate({x} {y})\">{}</g>\n", panel(row));
    }
    out + "</svg>\n"
}
