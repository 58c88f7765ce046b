//! The calls of the soak. Each carries a number of its own, as its id and in its text, so a reply
//! that is lost, repeated or sent to another call shows.

use serde_json::{Value, json};

use crate::client::{modern, old, old_call, watched};

/// Stands for the call's number, which has as many digits.
pub const MARK: u64 = 1_000_000_000_000;

/// A request or a piece of its reply, with [`MARK`] in it.
pub struct Template(Vec<String>);

impl Template {
    pub fn new(text: impl AsRef<[u8]>) -> Template {
        let text = str::from_utf8(text.as_ref()).unwrap();
        Template(text.split(&MARK.to_string()).map(String::from).collect())
    }

    pub fn fill(&self, number: u64) -> String {
        self.0.join(&number.to_string())
    }
}

pub struct Kind {
    request: Template,
    wanted: Template,
}

impl Kind {
    pub fn request(&self, number: u64) -> String {
        self.request.fill(number)
    }

    #[track_caller]
    pub fn check(&self, number: u64, reply: &str) {
        let right = id_of(reply) == Some(number) && reply.contains(&self.wanted.fill(number));
        assert!(right, "{:.600}\nwas answered with {reply:.600}", self.request(number));
    }
}

/// The id of the last reply in `text`.
pub fn id_of(text: &str) -> Option<u64> {
    let (_, rest) = text.rsplit_once(r#"{"jsonrpc":"2.0","id":"#)?;
    rest.split(',').next()?.parse().ok()
}

/// Kinds of call in both eras, and how often each is made.
pub struct Mix {
    kinds: Vec<Kind>,
    lots: Vec<usize>,
    /// Replies to this fill a socket, so it stands last among pipelined requests.
    pub large: Kind,
}

impl Mix {
    /// `frame` turns a message, and whether it is of 2026-07-28, into what is sent.
    pub fn new(frame: &dyn Fn(&Value, bool) -> Vec<u8>) -> Mix {
        let text = format!("text of {MARK}");
        let tool = |name, arguments| old_call(MARK, name, arguments);
        let nap = |ms| tool("nap", json!({"text": text, "ms": ms}));
        let read = old(MARK, "resources/read", json!({"uri": format!("note://n{MARK}")}));
        let table = [
            (780, tool("echo", json!({"text": text})), &*text),
            (40, tool("echo", json!({"text": "é\n\"".repeat(200) + &text})), &text),
            (50, read, &format!(r#""text":"n{MARK}""#)),
            (10, old(MARK, "tools/list", json!({})), "panic_blocking"),
            (20, tool("echo", json!({"text": 1})), "isError"),
            (20, tool("missing", json!({})), "no tool named"),
            (30, tool("block", json!({"text": text, "ms": 0})), &text),
            (30, nap(0), &text),
            (15, watched(nap(0)), &text),
            (1, nap(1), &text),
            (2, tool("panic", json!({})), "panicked"),
            (2, tool("panic_blocking", json!({})), "panicked"),
        ];
        let kind = |message: &Value, is_modern, wanted| Kind {
            request: Template::new(frame(message, is_modern)),
            wanted: Template::new(wanted),
        };
        let (mut kinds, mut lots) = (Vec::new(), Vec::new());
        for (weight, message, wanted) in &table {
            for (message, is_modern) in [(message, false), (&modern(message.clone()), true)] {
                lots.extend(std::iter::repeat_n(kinds.len(), *weight));
                kinds.push(kind(message, is_modern, *wanted));
            }
        }
        let large = modern(tool("echo", json!({"text": "x".repeat(200_000) + &text})));
        Mix { kinds, lots, large: kind(&large, true, &text) }
    }

    pub fn pick(&self, random: &mut fastrand::Rng) -> &Kind {
        &self.kinds[self.lots[random.usize(..self.lots.len())]]
    }
}
