//! An SQLite database: queries that cannot write, writes that the user confirms, and a resource for
//! each table that exists now.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use mcplet::{Call, Confirmed, Page, Result, Serde, Server, resource, tool};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

const MOST_ROWS: usize = 1000;
/// For one value, and for all the values of a result.
const MOST_BYTES: usize = 1 << 20;
const MOST_TIME: Duration = Duration::from_secs(30);

struct Database(PathBuf);

impl Database {
    /// A connection for each call, so that calls run side by side and share no transaction.
    fn open(&self, call: &Call, access: OpenFlags) -> Result<Connection> {
        let connection = Connection::open_with_flags(&self.0, access)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MOST_BYTES as i32)?;
        // ATTACH, which VACUUM INTO also uses, would reach other files. Some pragmas change the
        // whole process.
        connection.authorizer(Some(|context: AuthContext<'_>| match context.action {
            AuthAction::Attach { .. } | AuthAction::Pragma { .. } => Authorization::Deny,
            _ => Authorization::Allow,
        }));
        let (call, start) = (call.clone(), Instant::now());
        let gives_up = move || call.is_cancelled() || start.elapsed() > MOST_TIME;
        let gives_up = std::panic::AssertUnwindSafe(gives_up);
        connection.progress_handler(1000, Some(move || (*gives_up)()));
        Ok(connection)
    }

    fn read(&self, call: &Call) -> Result<Connection> {
        self.open(call, OpenFlags::SQLITE_OPEN_READ_ONLY)
    }
}

#[derive(Serialize, JsonSchema)]
struct Rows {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
    /// Whether more rows were left out.
    truncated: bool,
}

/// Run one SQL statement that only reads. The table sqlite_schema describes the others.
#[tool(read_only)]
fn query(call: &Call, #[state] database: &Database, sql: &str) -> Result<Serde<Rows>> {
    let connection = database.read(call)?;
    let mut statement = connection.prepare(sql)?;
    if !statement.readonly() {
        return Err("this statement writes; give it to `execute`".into());
    }
    let columns: Vec<_> = statement.column_names().into_iter().map(String::from).collect();
    let (mut found, mut rows, mut bytes) = (statement.query([])?, Vec::new(), 0);
    while let Some(row) = found.next()? {
        let values: Vec<_> = (0..columns.len()).map(|at| to_json(row.get_ref_unwrap(at))).collect();
        bytes += values.iter().map(|value| value.as_str().map_or(8, str::len)).sum::<usize>();
        if rows.len() == MOST_ROWS || bytes > MOST_BYTES {
            return Ok(Serde(Rows { columns, rows, truncated: true }));
        }
        rows.push(values);
    }
    Ok(Serde(Rows { columns, rows, truncated: false }))
}

fn to_json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) if number.is_finite() => number.into(),
        ValueRef::Real(number) => number.to_string().into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => format!("({} bytes; select its hex())", bytes.len()).into(),
    }
}

/// Run one SQL statement that changes the database, once the user has agreed to it.
#[tool(destructive)]
fn execute(
    call: &Call,
    #[state] database: &Database,
    sql: &str,
    #[ask("Run this on the database? {sql}")] _confirmed: Confirmed,
) -> Result<String> {
    let connection = database.open(call, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // With RETURNING, a statement has rows.
    connection.prepare(sql)?.query_map([], |_| Ok(()))?.try_for_each(|row| row)?;
    SERVER.resource_list_changed();
    Ok(format!("rows changed: {}", connection.changes()))
}

/// The statement that made a table.
#[resource("db://table/{name}", mime_type = "application/sql", list = tables)]
fn table(call: &Call, #[state] database: &Database, name: &str) -> Result<Option<String>> {
    let sql = "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?1";
    Ok(database.read(call)?.query_row(sql, [name], |row| row.get(0)).optional()?)
}

fn tables(call: &Call, page: &mut Page) -> Result<()> {
    let connection = call.state::<Database>()?.read(call)?;
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' \
        ORDER BY name";
    for name in connection.prepare(sql)?.query_map([], |row| row.get::<_, String>(0))? {
        page.add(&[&name?])?;
    }
    Ok(())
}

static SERVER: Server = Server::new("example-sqlite", env!("CARGO_PKG_VERSION"))
    .tools(&[query::TOOL, execute::TOOL])
    .resources(&[table::RESOURCE])
    .list_changes();

fn main() -> ExitCode {
    SERVER.main_with("  --database FILE       an SQLite database, or an empty file\n", |setup| {
        let path: PathBuf = setup.args.value_from_str("--database")?;
        Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .and_then(|connection| connection.table_exists(None, "any"))
            .map_err(|error| format!("--database {}: {error}", path.display()))?;
        setup.state(Database(path));
        Ok(())
    })
}
