//! The crate that `outside` builds twice. Its replies show what a build recipe could change.

use std::ffi::{CStr, c_char, c_int};
use std::io;

use mcplet::{Result, Server, tool};
use rusqlite::Connection;
use rusqlite::types::Value;

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

/// Run a query on an empty database.
#[tool(read_only)]
fn query(sql: String) -> Result<String> {
    let database = Connection::open_in_memory()?;
    let mut statement = database.prepare(&sql)?;
    let columns = 0..statement.column_count();
    let rows = statement.query_map([], |row| columns.clone().map(|at| row.get(at)).collect())?;
    Ok(format!("{:?}", rows.collect::<rusqlite::Result<Vec<Vec<Value>>>>()?))
}

/// Print values with Rust's library and with C's.
#[tool(read_only)]
fn formats() -> String {
    let mut buffer = [0; 16];
    // SAFETY: the size is the buffer's, the format takes one double, and the result ends in a zero.
    let from_c = unsafe {
        snprintf(buffer.as_mut_ptr(), buffer.len(), c"[%6.2f]".as_ptr(), 2.5);
        CStr::from_ptr(buffer.as_ptr())
    };
    // The order of equal keys tells one sorting algorithm from another.
    let mut numbers: Vec<u32> = (0..100).collect();
    numbers.sort_unstable_by_key(|number| number % 3);
    let error = io::Error::other("é");
    format!("{:?} {error:?} {from_c:?} {numbers:?}", Some(3))
}

/// Panic.
#[tool(read_only)]
fn panic() -> String {
    panic!("on purpose")
}

static SERVER: Server =
    Server::new("ledger", "1.0.0").tools(&[query::TOOL, formats::TOOL, panic::TOOL]);

fn main() -> std::process::ExitCode {
    SERVER.main()
}
