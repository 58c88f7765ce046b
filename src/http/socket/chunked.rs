//! The chunked transfer coding, decoded in place as it arrives.
//! <https://www.rfc-editor.org/rfc/rfc9112#section-7.1>

use crate::http::response::Rejection;
use crate::json::block::find_newline;

/// The longest size line, and the most bytes of trailers.
const LINE_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Decoder {
    /// How many bytes of the body have been decoded.
    pub length: usize,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Size,
    Data {
        left: usize,
    },
    DataEnd,
    Trailers {
        seen: usize,
    },
    Done,
}

impl Decoder {
    /// The body begins at `start`. Afterwards its decoded part is followed directly by what is
    /// still undecoded, so framing takes no memory. Says whether the body is complete.
    pub fn feed(&mut self, bytes: &mut Vec<u8>, start: usize) -> Result<bool, Rejection> {
        let mut at = start + self.length;
        loop {
            let rest = &bytes[at..];
            self.state = match self.state {
                State::Done => break,
                _ if rest.is_empty() => break,
                State::Data { left } => {
                    let count = left.min(rest.len());
                    bytes.copy_within(at..at + count, start + self.length);
                    (at, self.length) = (at + count, self.length + count);
                    if count < left { State::Data { left: left - count } } else { State::DataEnd }
                }
                _ => {
                    let Some(line) = line(rest)? else { break };
                    at += line.len();
                    self.after(line)?
                }
            };
        }
        bytes.drain(start + self.length..at);
        Ok(matches!(self.state, State::Done))
    }

    /// The least that the body's length will be.
    pub fn promised(&self) -> usize {
        self.length.saturating_add(if let State::Data { left } = self.state { left } else { 0 })
    }

    fn after(&self, line: &[u8]) -> Result<State, Rejection> {
        match (&self.state, line) {
            (State::DataEnd, b"\r\n") => Ok(State::Size),
            (State::Trailers { .. }, b"\r\n") => Ok(State::Done),
            (State::Trailers { seen }, _) if seen + line.len() <= LINE_BYTES => {
                Ok(State::Trailers { seen: seen + line.len() })
            }
            (State::Size, [first, ..]) if first.is_ascii_hexdigit() => {
                match httparse::parse_chunk_size(line) {
                    Ok(httparse::Status::Complete((_, 0))) => Ok(State::Trailers { seen: 0 }),
                    Ok(httparse::Status::Complete((_, size))) => {
                        Ok(State::Data { left: size.try_into().unwrap_or(usize::MAX) })
                    }
                    _ => Err(malformed()),
                }
            }
            _ => Err(malformed()),
        }
    }
}

/// The first line with its CRLF, once it has all come. A bare CR or LF would be read otherwise by
/// some proxies.
fn line(bytes: &[u8]) -> Result<Option<&[u8]>, Rejection> {
    let Some(end) = find_newline(&bytes[..bytes.len().min(LINE_BYTES)]) else {
        return if bytes.len() < LINE_BYTES { Ok(None) } else { Err(malformed()) };
    };
    let line = &bytes[..=end];
    let sound =
        line.strip_suffix(b"\r\n").is_some_and(|text| text.iter().all(|&byte| byte != b'\r'));
    if sound { Ok(Some(line)) } else { Err(malformed()) }
}

fn malformed() -> Rejection {
    Rejection::bad_request("malformed chunk")
}
