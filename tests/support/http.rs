//! HTTP/1.1 on a raw socket, so that a test decides every byte that is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

use super::PATIENCE;

/// A request. `Content-Length` is added when it is turned into bytes.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Request {
    /// A request with no body, and no header but `Host`.
    pub fn new(method: &str, path: &str) -> Request {
        let (method, path) = (method.into(), path.into());
        Request { method, path, headers: Vec::new(), body: String::new() }.with("host", "localhost")
    }

    /// A POST to `/mcp`, without MCP's own headers.
    pub fn post(body: impl ToString) -> Request {
        Request { body: body.to_string(), ..Request::new("POST", "/mcp") }
            .with("content-type", "application/json")
            .with("accept", "application/json, text/event-stream")
    }

    /// A POST with the headers that mirror `message`, if it names a revision in its `_meta`.
    pub fn mcp(message: &Value) -> Request {
        let (mut request, params) = (Request::post(message), &message["params"]);
        if let Some(version) = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str() {
            request = request.with("mcp-protocol-version", version);
            request = request.with("mcp-method", message["method"].as_str().unwrap_or_default());
            if let Some(name) = ["name", "uri", "taskId"].iter().find_map(|it| params[it].as_str())
            {
                request = request.with("mcp-name", name);
            }
        }
        request
    }

    /// Sets a header, in place of any of that name.
    pub fn with(self, name: &str, value: &str) -> Request {
        let mut request = self.without(name);
        request.headers.push((name.into(), value.into()));
        request
    }

    pub fn without(mut self, name: &str) -> Request {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let Request { method, path, headers, body } = self;
        let mut text = format!("{method} {path} HTTP/1.1\r\n");
        text.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        if method == "POST" || !body.is_empty() {
            text += &format!("content-length: {}\r\n", body.len());
        }
        (text + "\r\n" + body).into_bytes()
    }

    /// Sends it on a new connection, and reads the whole response.
    #[track_caller]
    pub fn send(&self, address: SocketAddr) -> Response {
        Connection::open(address).exchange(self)
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| &**value)
    }

    pub fn is_stream(&self) -> bool {
        self.header("content-type") == Some("text/event-stream")
    }

    /// The JSON-RPC messages in the body, whether it is plain or a stream.
    #[track_caller]
    pub fn messages(&self) -> Vec<Value> {
        match &*self.body {
            body if self.is_stream() => events(body),
            "" => Vec::new(),
            body => vec![serde_json::from_str(body).unwrap()],
        }
    }

    /// The last message, which is the reply.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.messages().pop().unwrap_or_else(|| panic!("no message in {self:?}"))
    }
}

/// The messages in a piece of an event stream.
pub fn events(text: &str) -> Vec<Value> {
    let data = text.lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|data| serde_json::from_str(data).unwrap()).collect()
}

/// A connection on which no read or write waits longer than [`PATIENCE`].
pub struct Connection(pub BufReader<TcpStream>);

impl Connection {
    #[track_caller]
    pub fn open(address: SocketAddr) -> Connection {
        assert!(address.ip().is_loopback(), "tests talk to loopback only");
        let socket = TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_write_timeout(Some(PATIENCE)).unwrap();
        Connection(BufReader::new(socket))
    }

    #[track_caller]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn exchange(&mut self, request: &Request) -> Response {
        self.write(request.bytes());
        self.response()
    }

    #[track_caller]
    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.strip_suffix("\r\n").expect("the connection closed before a whole line").into()
    }

    #[track_caller]
    fn text(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    /// Reads a status line and headers, and leaves the body unread.
    #[track_caller]
    pub fn head(&mut self) -> Response {
        let status = self.line().split(' ').nth(1).unwrap().parse().unwrap();
        let mut headers = Vec::new();
        while let Some((name, value)) = self.line().split_once(':') {
            headers.push((name.to_ascii_lowercase(), value.trim().into()));
        }
        Response { status, headers, body: String::new() }
    }

    /// The next chunk of a chunked body, or `None` after the last.
    #[track_caller]
    pub fn chunk(&mut self) -> Option<String> {
        let length = usize::from_str_radix(&self.line(), 16).unwrap();
        let chunk = self.text(length);
        assert_eq!(self.line(), "", "a chunk is longer than it said");
        (length > 0).then_some(chunk)
    }

    /// Reads a whole response.
    #[track_caller]
    pub fn response(&mut self) -> Response {
        let mut response = self.head();
        if let Some(length) = response.header("content-length") {
            response.body = self.text(length.parse().unwrap());
        } else if response.header("transfer-encoding") == Some("chunked") {
            response.body = std::iter::from_fn(|| self.chunk()).collect();
        } else if !matches!(response.status, 100 | 204) {
            self.0.read_to_string(&mut response.body).unwrap();
        }
        response
    }

    /// Waits for the server to send or to close, and says whether it closed.
    #[track_caller]
    pub fn is_closed(&mut self) -> bool {
        match self.0.fill_buf() {
            Ok(bytes) => bytes.is_empty(),
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionReset => true,
            Err(error) => panic!("the server neither sent nor closed: {error}"),
        }
    }
}
