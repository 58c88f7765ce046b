//! The cursor of a list, which is the position of the next item in decimal.

use crate::json::Json;
use crate::rpc::Fault;

/// Where the page that `cursor` asks for starts, in a list of `length` items.
pub(crate) fn page_start(cursor: Option<Json<'_>>, length: usize) -> Result<usize, Fault> {
    let position = |cursor: Json<'_>| match &*cursor.as_str()? {
        "" => Some(0),
        text => text.parse().ok().filter(|&at| at < length),
    };
    let start = cursor.map_or(Some(0), position);
    start.ok_or_else(|| Fault::params("this server did not give that cursor"))
}
