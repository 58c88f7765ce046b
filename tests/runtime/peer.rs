//! A client of a real server process, which hides the transport and the era from a test.

use std::collections::HashMap;
use std::io::BufRead;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};

use serde_json::{Value, json};

use crate::check::{check, parse};
use crate::support::http::{Connection, Request, events};
use crate::support::process::{Process, example};
use crate::support::{PATIENCE, eventually};

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";
pub const REVISIONS: [&str; 5] = [MODERN, LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"];

#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub http: bool,
    pub revision: &'static str,
}

pub const fn stdio(revision: &'static str) -> Mode {
    Mode { http: false, revision }
}

pub const fn http(revision: &'static str) -> Mode {
    Mode { http: true, revision }
}

/// Both transports in each of `revisions`.
pub fn modes(revisions: &[&'static str]) -> Vec<Mode> {
    revisions.iter().flat_map(|revision| [stdio(revision), http(revision)]).collect()
}

/// Both transports in both eras.
pub fn everywhere() -> Vec<Mode> {
    modes(&[MODERN, LEGACY])
}

impl Mode {
    pub fn is_modern(self) -> bool {
        self.revision == MODERN
    }

    pub fn demo(self) -> Peer {
        self.start(&mut example("demo"))
    }

    pub fn fixture(self) -> Peer {
        self.start(&mut example("fixture"))
    }

    /// Starts a server, for a client that can take every kind of question.
    pub fn start(self, command: &mut Command) -> Peer {
        let all = json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}});
        self.declaring(command, all)
    }

    pub fn declaring(self, command: &mut Command, capabilities: Value) -> Peer {
        // Shown if the test fails.
        println!("{self:?}");
        let (process, address) = if self.http {
            let (process, address) = Process::listen(command);
            (process, Some(address))
        } else {
            (Process::start(command), None)
        };
        let mut peer = Peer {
            mode: self,
            process,
            address,
            capabilities,
            session: None,
            token: "alice",
            answer: Box::new(agree),
            questions: Vec::new(),
            notices: Vec::new(),
            transcript: Vec::new(),
            last_id: 0,
            inbox: channel(),
            sent: HashMap::new(),
        };
        if !self.is_modern() {
            peer.initialize();
        }
        peer
    }
}

pub fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

/// A willing answer to any question.
pub fn agree(question: &Value) -> Value {
    match question["method"].as_str().unwrap() {
        "roots/list" => json!({"roots": [{"uri": "file:///work", "name": "work"}]}),
        "sampling/createMessage" => {
            json!({"role": "assistant", "model": "m1", "content": {"type": "text", "text": "Paris"}})
        }
        _ => accept(json!({"confirm": true})),
    }
}

pub struct Peer {
    pub mode: Mode,
    pub process: Process,
    pub address: Option<SocketAddr>,
    pub capabilities: Value,
    pub session: Option<String>,
    /// The bearer token of every HTTP request.
    pub token: &'static str,
    /// Gives the result for a question, which has `method` and `params`.
    pub answer: Box<dyn FnMut(&Value) -> Value>,
    /// The questions that have been answered.
    pub questions: Vec<Value>,
    /// The notifications that came while a reply was awaited.
    pub notices: Vec<Value>,
    /// Every message received, with the method of the request that it answers, if any.
    pub transcript: Vec<(String, Value)>,
    last_id: u64,
    inbox: (Sender<Value>, Receiver<Value>),
    /// By id: a request's method, and its connection.
    sent: HashMap<String, (String, Option<TcpStream>)>,
}

impl Peer {
    /// Opens a session, and returns the reply.
    pub fn initialize(&mut self) -> Value {
        let (revision, capabilities) = (self.mode.revision, &self.capabilities);
        let params = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info()});
        let message = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        self.session = None;
        let reply = if self.mode.http {
            let response = self.post(&message).send(self.address());
            self.session = response.header("mcp-session-id").map(String::from);
            self.transcript.push(("initialize".into(), response.json()));
            response.json()
        } else {
            self.exchange(&message)
        };
        check(&reply, json!({"result": {"protocolVersion": revision}}));
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        reply
    }

    pub fn address(&self) -> SocketAddr {
        self.address.expect("this peer is on HTTP")
    }

    /// A request with a new id, and what its era requires of `_meta`.
    pub fn message(&mut self, method: &str, mut params: Value) -> Value {
        self.last_id += 1;
        if self.mode.is_modern() {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
            meta["io.modelcontextprotocol/clientInfo"] = info();
        }
        json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
    }

    pub fn call_message(&mut self, tool: &str, arguments: Value) -> Value {
        self.message("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The HTTP request that carries a message.
    pub fn post(&self, message: &Value) -> Request {
        self.identify(Request::mcp(message))
    }

    /// Adds the headers of the caller, the revision and the session.
    pub fn identify(&self, request: Request) -> Request {
        let request = request
            .with("mcp-protocol-version", self.mode.revision)
            .with("authorization", &format!("Bearer {}", self.token));
        self.session.iter().fold(request, |request, id| request.with("mcp-session-id", id))
    }

    /// Sends text as it is. Over HTTP, a message without an id has been served when this returns.
    pub fn send(&mut self, text: impl ToString) {
        let text = text.to_string();
        let message: Value = serde_json::from_str(&text).unwrap_or_default();
        let method = message["method"].as_str().filter(|_| !message["id"].is_null());
        let mut socket = None;
        if let Some(address) = self.address {
            let request = Request { body: text, ..self.post(&message) };
            if method.is_some() {
                socket = Some(self.forward(&request));
            } else {
                let replies = request.send(address).messages();
                replies.into_iter().for_each(|reply| self.inbox.0.send(reply).unwrap());
            }
        } else {
            self.process.write(text + "\n");
        }
        if let Some(method) = method {
            self.sent.insert(message["id"].to_string(), (method.into(), socket));
        }
    }

    /// Sends a request on a connection of its own, and has its messages join the inbox.
    fn forward(&self, request: &Request) -> TcpStream {
        let (mut connection, inbox) = (Connection::open(self.address()), self.inbox.0.clone());
        connection.write(request.clone().with("connection", "close").bytes());
        let socket = connection.0.get_ref().try_clone().unwrap();
        // Each message is a line of its own, in a plain body and in a stream.
        let lines = connection.0.lines().map_while(Result::ok);
        let messages = lines.flat_map(|line| match line.starts_with('{') {
            true => vec![parse(line)],
            false => events(&line),
        });
        std::thread::spawn(move || messages.for_each(|message| _ = inbox.send(message)));
        socket
    }

    /// Opens the stream of a handshake session's notifications, where that takes a request.
    pub fn open_stream(&mut self) {
        if self.mode.http {
            let get =
                self.identify(Request::new("GET", "/mcp").with("accept", "text/event-stream"));
            let (mut connection, inbox) = (Connection::open(self.address()), self.inbox.0.clone());
            connection.write(get.bytes());
            assert!(connection.head().is_stream());
            let lines = connection.0.lines().map_while(Result::ok);
            let messages = lines.flat_map(|line| events(&line));
            std::thread::spawn(move || messages.for_each(|message| _ = inbox.send(message)));
        }
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let message = match self.address {
            Some(_) => self.inbox.1.recv_timeout(PATIENCE).expect("no message came"),
            None => parse(self.process.stdout.line().expect("the server closed its stdout")),
        };
        let asked = self.sent.get(&message["id"].to_string());
        self.transcript.push((asked.map(|it| it.0.clone()).unwrap_or_default(), message.clone()));
        message
    }

    /// The next notification, whether or not it has come already.
    #[track_caller]
    pub fn notice(&mut self) -> Value {
        if self.notices.is_empty() { self.receive() } else { self.notices.remove(0) }
    }

    fn respond(&mut self, question: &Value) -> Value {
        self.questions.push(question.clone());
        (self.answer)(question)
    }

    /// Sends a request and returns the next reply, which must be its own.
    #[track_caller]
    pub fn exchange(&mut self, request: &Value) -> Value {
        self.send(request);
        loop {
            let message = self.receive();
            if message["method"].is_null() {
                assert_eq!(message["id"], request["id"], "an unexpected reply: {message}");
                return message;
            } else if message["id"].is_null() {
                self.notices.push(message);
            } else {
                let result = self.respond(&message);
                self.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}));
            }
        }
    }

    /// The request that follows an `input_required` reply to `request`.
    pub fn retry(&mut self, request: &Value, reply: &Value) -> Value {
        check(reply, json!({"result": {"resultType": "input_required"}}));
        let mut params = request["params"].clone();
        params["requestState"] = reply["result"]["requestState"].clone();
        let questions = reply["result"]["inputRequests"].as_object().unwrap();
        params["inputResponses"] =
            questions.iter().map(|(key, question)| (key, self.respond(question))).collect();
        self.message(request["method"].as_str().unwrap(), params)
    }

    /// Makes a call's first round, and returns the retry that answers it, unsent.
    pub fn begin(&mut self, tool: &str, arguments: Value) -> Value {
        let request = self.call_message(tool, arguments);
        let reply = self.exchange(&request);
        self.retry(&request, &reply)
    }

    /// Takes a request through all its rounds.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let mut request = self.message(method, params);
        loop {
            let reply = self.exchange(&request);
            if reply["result"]["resultType"] != "input_required" {
                return reply;
            }
            request = self.retry(&request, &reply);
        }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Closes the connection that a request was sent on.
    pub fn disconnect(&mut self, request: &Value) {
        let (_, socket) = &self.sent[&request["id"].to_string()];
        socket.as_ref().unwrap().shutdown(Shutdown::Both).unwrap();
    }

    /// Cancels a request in the way that the mode prescribes.
    pub fn cancel(&mut self, request: &Value) {
        if self.mode.http && self.mode.is_modern() {
            return self.disconnect(request);
        }
        let params = json!({"requestId": request["id"]});
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    }

    /// The fixture's counts of what has run.
    #[track_caller]
    pub fn counts(&mut self) -> Value {
        self.call("counts", json!({}))["result"]["structuredContent"].take()
    }

    #[track_caller]
    pub fn await_count(&mut self, name: &str) {
        eventually(name, || self.counts().get(name).map(drop));
    }

    /// Starts the fixture's `hold` or `block`, and returns the request once its body runs.
    pub fn hold(&mut self, tool: &str, gate: &str) -> Value {
        let request = self.call_message(tool, json!({"gate": gate}));
        self.send(&request);
        self.await_count(&format!("{gate} started"));
        request
    }

    /// Opens a gate, and returns the reply of the one call that this lets through.
    #[track_caller]
    pub fn release(&mut self, gate: &str) -> Value {
        let request = self.call_message("count", json!({"name": gate}));
        self.send(&request);
        let (first, second) = (self.receive(), self.receive());
        assert!(first["id"] == request["id"] || second["id"] == request["id"], "{first} {second}");
        if first["id"] == request["id"] { second } else { first }
    }
}

fn info() -> Value {
    json!({"name": "tester", "version": "1.0"})
}
