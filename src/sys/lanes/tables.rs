//! The tables of the processors that can look bytes up and shuffle them.

/// For each choice among eight bytes, where each byte of the output comes from. The chosen bytes
/// alone are kept; or if `prefixed`, all are, and byte 8 comes before each chosen one.
const fn shuffles<const N: usize>(prefixed: bool) -> [[u8; N]; 256] {
    let (mut table, mut chosen) = ([[0; N]; 256], 0);
    while chosen < 256 {
        let (mut from, mut to) = (0, 0);
        while from < 8 {
            let is_chosen = chosen >> from & 1 == 1;
            if is_chosen && prefixed {
                table[chosen][to] = 8;
                to += 1;
            }
            if is_chosen || prefixed {
                table[chosen][to] = from;
                to += 1;
            }
            from += 1;
        }
        chosen += 1;
    }
    table
}

pub static KEPT: [[u8; 8]; 256] = shuffles(false);
pub static PREFIXED: [[u8; 16]; 256] = shuffles(true);

/// The slot of a byte is the low four bits of the byte or of `floor`, whichever is greater.
pub struct Table {
    pub floor: u8,
    /// The byte of each slot. A free slot holds one that belongs to another.
    pub keys: [u8; 16],
    /// The bits in which it differs from its replacement.
    pub changes: [u8; 16],
}

impl Table {
    /// Finds the least floor, from `floor` up, that gives each byte a slot of its own.
    pub const fn new(from: [u8; 5], to: [u8; 5], floor: u8) -> Table {
        let (mut table, mut at) = (Table { floor, keys: [0xff; 16], changes: [0; 16] }, 0);
        while at < from.len() {
            let slot = (if from[at] > floor { from[at] } else { floor } & 15) as usize;
            if table.keys[slot] != 0xff {
                return Table::new(from, to, floor + 1);
            }
            table.keys[slot] = from[at];
            table.changes[slot] = from[at] ^ to[at];
            at += 1;
        }
        if table.keys[15] == 0xff {
            table.keys[15] = 0xfe;
        }
        table
    }
}
