//! Cutting the lists in results to a size.

use mcplet::Schema;
use mcplet::json::Writer;

/// The bytes of JSON that the lists of one result may take, which leaves room for the rest of it
/// within 16,000 characters.
pub const ROOM: usize = 13_000;

/// Drops the rows that do not fit in `room` bytes of JSON, and gives their number.
pub fn fit<T: Schema>(rows: &mut Vec<T>, room: usize) -> usize {
    let mut json = Writer::new();
    let fits = |row: &&T| {
        row.write(&mut json);
        json.as_bytes().len() <= room
    };
    let kept = rows.iter().take_while(fits).count();
    rows.drain(kept..).count()
}

/// A count of what was left out, for a field that is absent when nothing was.
pub fn nonzero(count: usize) -> Option<u64> {
    (count > 0).then_some(count as u64)
}

/// The bytes that `row` takes as JSON.
pub fn json_length(row: &impl Schema) -> usize {
    let mut json = Writer::new();
    row.write(&mut json);
    json.as_bytes().len()
}
