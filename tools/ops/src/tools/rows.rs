//! The lists in results: ranked, and cut to a size. A row becomes JSON as it is offered, so it may
//! borrow, and all lists share one copy of this code.

use crate::top::Top;
use mcplet::json::{Json, Writer};
use mcplet::{Encoded, Schema};

/// The bytes of JSON that the lists of one result may take, which leaves room for the rest of it
/// within 16,000 characters.
pub const ROOM: usize = 13_000;

/// The rows with the highest ranks, highest first. Equal ranks keep their order of arrival.
pub struct Rows {
    kept: Top<String>,
    /// How many rows [`Rows::list`] gave.
    pub shown: usize,
}

impl Rows {
    pub const fn new(limit: usize) -> Self {
        Self { kept: Top::new(limit), shown: 0 }
    }

    pub fn offer(&mut self, rank: u64, row: &(impl Schema + ?Sized)) {
        self.keep(rank, &|out| row.write(out));
    }

    #[inline(never)]
    fn keep(&mut self, rank: u64, write: &dyn Fn(&mut Writer)) {
        self.kept.offer(rank, || {
            let mut out = Writer::new();
            write(&mut out);
            out.to_text()
        });
    }

    /// How many rows were offered.
    pub fn offered(&self) -> usize {
        self.kept.offered
    }

    /// As many rows as fit in `room` bytes. `T` is the type of those that were offered.
    #[inline(always)]
    pub fn list<T>(&mut self, room: usize) -> Encoded<[T]> {
        Encoded::new(self.encode(room))
    }

    fn encode(&mut self, room: usize) -> mcplet::json::JsonBuf {
        let mut list = String::from("[");
        for row in self.kept.items() {
            if list.len() + row.len() > room {
                break;
            }
            list += if self.shown > 0 { "," } else { "" };
            list += row;
            self.shown += 1;
        }
        list += "]";
        Json::parse(&list).expect("the rows are JSON").to_buf()
    }

    /// How many rows the list lacks, if any.
    pub fn omitted(&self) -> Option<u64> {
        omitted(self.offered(), self.shown)
    }
}

/// How many of `total` rows are not `shown`, if any.
pub fn omitted(total: usize, shown: usize) -> Option<u64> {
    (total > shown).then(|| (total - shown) as u64)
}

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
