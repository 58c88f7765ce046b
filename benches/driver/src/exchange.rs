//! A request with the check of its reply, and a slot that repeats one cheaply. No I/O.

use std::rc::Rc;

use serde_json::Value;

use crate::{
    Result,
    request::{Request, Wire},
};

/// Judges a response, given the notifications that came before it. Returns the next round, if any.
type Check = dyn Fn(&Value, &[Value]) -> Result<Option<Exchange>>;

/// One round of a call.
#[derive(Clone)]
pub struct Exchange {
    pub request: Request,
    check: Rc<Check>,
}

impl Exchange {
    pub fn new(
        request: Request,
        check: impl Fn(&Value, &[Value]) -> Result<Option<Self>> + 'static,
    ) -> Self {
        Self { request, check: Rc::new(check) }
    }

    /// A call of one round, whose response must hold `wanted` at the JSON pointer.
    pub fn expecting(request: Request, pointer: &'static str, wanted: impl Into<Value>) -> Self {
        let wanted = wanted.into();
        Self::new(request, move |response, _| expect(response, pointer, &wanted).map(|()| None))
    }
}

pub fn expect(message: &Value, pointer: &str, wanted: &Value) -> Result<()> {
    if message.pointer(pointer) == Some(wanted) {
        return Ok(());
    }
    let (wanted, message) = (wanted.to_string(), message.to_string());
    Err(format!("wanted {wanted:.80} at {pointer}, got {message:.400}").into())
}

/// The messages in a body, which is one JSON document or a stream of events.
pub fn messages(body: &[u8]) -> Result<Vec<Value>> {
    let text = str::from_utf8(body)?;
    let parse =
        |json| serde_json::from_str(json).map_err(|error| format!("{error}: {json:.400}").into());
    if text.starts_with('{') {
        return Ok(vec![parse(text)?]);
    }
    let data = text.lines().filter_map(|line| line.strip_prefix("data:"));
    data.filter(|json| !json.trim().is_empty()).map(parse).collect()
}

/// Splits a body into its response and the notifications before it.
pub fn response(body: &[u8]) -> Result<(Value, Vec<Value>)> {
    let mut messages = messages(body)?;
    let response = messages
        .pop()
        .ok_or_else(|| format!("no response in {:.400}", String::from_utf8_lossy(body)))?;
    Ok((response, messages))
}

struct Round {
    exchange: Exchange,
    request: Vec<u8>,
    /// The last reply that passed the check.
    passed: Option<Vec<u8>>,
}

/// One of the calls in flight, made over and over under one id.
///
/// Parsing every reply would make the load slower than the servers. So a reply is parsed and
/// checked unless it is, byte for byte, one that has already passed in the same place.
pub struct Slot {
    id: usize,
    /// False for the floor, which cannot know the id.
    echoes_id: bool,
    wire: Wire,
    rounds: Vec<Round>,
    current: usize,
}

impl Slot {
    pub fn new(id: usize, echoes_id: bool, wire: &Wire, exchange: &Exchange) -> Self {
        let mut slot = Self { id, echoes_id, wire: wire.clone(), rounds: Vec::new(), current: 0 };
        slot.push(exchange.clone());
        slot
    }

    fn push(&mut self, exchange: Exchange) {
        let request = exchange.request.render(self.id, &self.wire);
        self.rounds.push(Round { exchange, request, passed: None });
    }

    /// What to send next.
    pub fn request(&self) -> &[u8] {
        &self.rounds[self.current].request
    }

    pub fn has_passed(&self, body: &[u8]) -> bool {
        self.rounds[self.current].passed.as_deref() == Some(body)
    }

    /// Checks the reply to [`Self::request`], and says whether it ends the call.
    pub fn accept(&mut self, body: &[u8]) -> Result<bool> {
        if !self.has_passed(body) {
            let (response, notifications) = response(body)?;
            if self.echoes_id {
                expect(&response, "/id", &self.id.into())?;
            }
            self.rounds.truncate(self.current + 1);
            let round = &mut self.rounds[self.current];
            let next = (round.exchange.check)(&response, &notifications)?;
            round.passed = Some(body.into());
            if let Some(next) = next {
                self.push(next);
            }
        }
        self.current = (self.current + 1) % self.rounds.len();
        Ok(self.current == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_reply_is_refused_even_after_a_right_one() {
        let exchange = Exchange::expecting(Request::call("echo", "{}"), "/result", "hi");
        let mut slot = Slot::new(7, true, &Wire::Stdio, &exchange);
        assert!(slot.accept(br#"{"id":7,"result":"hi"}"#).unwrap());
        assert!(slot.accept(b": comment\n\ndata: {\"id\":7,\"result\":\"hi\"}\n\n").unwrap());
        for wrong in [r#"{"id":7,"result":"ho"}"#, r#"{"id":8,"result":"hi"}"#, r#"{"id":7,"#, ""] {
            assert!(slot.accept(wrong.as_bytes()).is_err(), "{wrong}");
        }
    }
}
