//! Server-sent events, as <https://html.spec.whatwg.org/multipage/server-sent-events.html> reads
//! them. Blank lines and lone carriage returns matter here, which stdio framing ignores.

use std::mem;

/// An event is over the limit.
#[derive(Debug, PartialEq)]
pub struct TooLong;

#[derive(Default)]
pub struct Decoder {
    line: Vec<u8>,
    data: Vec<u8>,
    /// Whether the event is named something other than `message`.
    foreign: bool,
    after_return: bool,
    /// Whether an event was named `endpoint`.
    pub saw_endpoint: bool,
}

impl Decoder {
    /// Takes more of the stream. Returns the data of each `message` event that it completes.
    pub fn push(&mut self, bytes: &[u8], limit: usize) -> Result<Vec<Vec<u8>>, TooLong> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let after_return = mem::replace(&mut self.after_return, piece.ends_with(b"\r"));
            if self.line.len() + self.data.len() + piece.len() > limit {
                return Err(TooLong);
            }
            match piece {
                b"\n" if after_return => {}
                [text @ .., b'\r' | b'\n'] => {
                    self.line.extend(text);
                    events.extend(self.end_line());
                }
                text => self.line.extend(text),
            }
        }
        Ok(events)
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = mem::take(&mut self.line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.is_empty() {
            let data = mem::take(&mut self.data).trim_ascii().to_vec();
            // An event with no data only primes the client to reconnect.
            return (!mem::take(&mut self.foreign) && !data.is_empty()).then_some(data);
        }
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend(data.strip_prefix(b" ").unwrap_or(data));
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.foreign = !matches!(name.trim_ascii(), b"" | b"message");
            self.saw_endpoint |= name.trim_ascii() == b"endpoint";
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_survive_any_line_ending_and_any_cut() {
        let stream = "\u{feff}data: 1\n\n: note\nid: 7\ndata:\n\nevent: ping\ndata: 2\n\n\
                      event: message\ndata:[3,\ndata: 4]\n\ndata: unfinished\n";
        let mut random = fastrand::Rng::with_seed(1);
        for ending in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', ending);
            for _ in 0..200 {
                let (mut decoder, mut rest, mut events) =
                    (Decoder::default(), stream.as_bytes(), vec![]);
                while !rest.is_empty() {
                    let (piece, after) = rest.split_at(random.usize(1..=rest.len().min(9)));
                    events.extend(decoder.push(piece, 100).unwrap());
                    rest = after;
                }
                assert_eq!(events, [&b"1"[..], b"[3,\n4]"]);
            }
        }
    }

    #[test]
    fn the_limit_is_on_an_event_and_not_on_the_stream() {
        let many = "data: 1\n\n".repeat(50);
        assert_eq!(Decoder::default().push(many.as_bytes(), 20).unwrap().len(), 50);
        let one = "data: 1\n".repeat(50);
        assert_eq!(Decoder::default().push(one.as_bytes(), 20), Err(TooLong));
    }
}
