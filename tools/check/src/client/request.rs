//! Writing a request for one era: its body, and the headers that mirror it.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcplet::json::{Json, Writer};
use mcplet::wire::Revision;

use crate::link::Headers;

/// What the checker says that it can do. A server may hide tools from a client that cannot answer.
const CAPABILITIES: &str = r#"{"elicitation":{"form":{},"url":{}}}"#;

/// A check has roots too, as Claude Code has, and lists none. A call must not: some servers put a
/// client's roots in place of the directories that they were started with.
const WITH_ROOTS: &str = r#"{"elicitation":{"form":{},"url":{}},"roots":{}}"#;

pub struct Request<'a> {
    pub method: &'a str,
    /// The members of `params`, each as JSON text.
    params: Vec<(&'a str, String)>,
    /// The revision to name in `_meta`; `None` in a session that opened with `initialize`.
    version: Option<&'a str>,
    pub headers: Headers,
}

impl<'a> Request<'a> {
    /// A request in the form that `revision` has.
    pub fn new(method: &'a str, revision: &Revision) -> Request<'a> {
        let request = Request { method, params: Vec::new(), version: None, headers: Vec::new() };
        if revision.sessions { request } else { request.naming(revision.name) }
    }

    pub fn initialize(version: &str) -> Request<'a> {
        Request::initialize_with(version, WITH_ROOTS)
    }

    pub fn initialize_for_call() -> Request<'a> {
        Request::initialize_with(Revision::LATEST_HANDSHAKE.name, CAPABILITIES)
    }

    fn initialize_with(version: &str, capabilities: &str) -> Request<'a> {
        let mut request = Request::new("initialize", Revision::LATEST_HANDSHAKE);
        request.params = vec![("capabilities", capabilities.into()), ("clientInfo", identity())];
        request.text("protocolVersion", version)
    }

    /// Makes the request describe itself as being of `version`.
    pub fn naming(mut self, version: &'a str) -> Self {
        self.version = Some(version);
        let method = self.method;
        self.header("mcp-protocol-version", version).header("mcp-method", method)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn json(mut self, key: &'a str, value: Json<'_>) -> Self {
        self.params.push((key, value.raw().into()));
        self
    }

    pub fn text(mut self, key: &'a str, value: &str) -> Self {
        self.params.push((key, Writer::new().string(value).to_text()));
        self
    }

    /// The message; without an `id`, a notification.
    pub fn body(&self, id: Option<u64>) -> Vec<u8> {
        let mut out = Writer::new();
        out.open_object().key("jsonrpc").string("2.0").key("method").string(self.method);
        if let Some(id) = id {
            out.key("id").unsigned(id);
        }
        if !self.params.is_empty() || self.version.is_some() {
            out.key("params").open_object();
            for (key, value) in &self.params {
                out.key(key).json(known_json(value));
            }
            if let Some(version) = self.version {
                out.key("_meta").open_object();
                out.key("io.modelcontextprotocol/protocolVersion").string(version);
                out.key("io.modelcontextprotocol/clientInfo").json(known_json(&identity()));
                out.key("io.modelcontextprotocol/clientCapabilities")
                    .json(known_json(CAPABILITIES));
                out.close_object();
            }
            out.close_object();
        }
        out.close_object().as_bytes().to_vec()
    }
}

/// `text` as it is where HTTP keeps it intact, else as `=?base64?…?=`.
pub fn header_value(text: &str) -> String {
    let is_visible = text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'));
    let looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
    if is_visible && text.trim() == text && !looks_encoded {
        return text.into();
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}

fn identity() -> String {
    format!(r#"{{"name":"mcplet-check","version":"{}"}}"#, env!("CARGO_PKG_VERSION"))
}

/// Whether `message` is one that only a client sends, so that it can only be ours come back.
pub fn is_echo(message: Json<'_>) -> bool {
    const OURS: [&str; 3] = ["initialize", "server/discover", "notifications/initialized"];
    const FAMILIES: [&str; 4] = ["tools/", "prompts/", "resources/", "skills/"];
    message.get("method").and_then(Json::as_str).is_some_and(|method| {
        OURS.contains(&&*method) || FAMILIES.iter().any(|family| method.starts_with(family))
    })
}

/// JSON that this program wrote, or has already read once.
pub fn known_json(text: &str) -> Json<'_> {
    Json::parse(text).expect("the text is known to be JSON")
}
