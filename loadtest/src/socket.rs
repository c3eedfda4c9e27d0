//! A blocking client for the socket.

use std::collections::VecDeque;
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tungstenite::{ClientRequestBuilder, Message, WebSocket};

use crate::Server;

/// Only so that a broken server fails a run rather than hanging it.
const READ_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Socket {
    pub stream: WebSocket<TcpStream>,
    is_msgpack: bool,
    last_id: u64,
    /// Read while looking for something else.
    skipped: VecDeque<Value>,
}

impl Server {
    /// A MessagePack socket, with its `hello` read.
    pub fn socket(&self) -> Result<Socket> {
        self.socket_with("/v1/ws", Some("framewire.v1.msgpack"))
    }

    pub fn socket_with(&self, path: &str, subprotocol: Option<&str>) -> Result<Socket> {
        self.connect(path, subprotocol, &[])
    }

    /// A JSON socket whose upgrade has these headers.
    pub fn socket_as(&self, headers: &[(&str, &str)]) -> Result<Socket> {
        self.connect("/v1/ws", None, headers)
    }

    fn connect(&self, path: &str, subprotocol: Option<&str>, headers: &[(&str, &str)]) -> Result<Socket> {
        let request = ClientRequestBuilder::new(format!("ws://{}{path}", self.address).parse()?);
        let request = headers.iter().fold(request, |request, (name, value)| request.with_header(*name, *value));
        let tcp = TcpStream::connect(&self.address)?;
        tcp.set_nodelay(true)?;
        tcp.set_read_timeout(Some(READ_TIMEOUT))?;
        let (stream, _) =
            tungstenite::client(subprotocol.into_iter().fold(request, ClientRequestBuilder::with_sub_protocol), tcp)?;
        let is_msgpack = subprotocol.is_some_and(|name| name.ends_with("msgpack"));
        let mut socket = Socket { stream, is_msgpack, last_id: 0, skipped: VecDeque::new() };
        ensure!(socket.receive()?["type"] == "hello", "the first message is not `hello`");
        Ok(socket)
    }
}

impl Socket {
    /// Sends a message as it is.
    pub fn send(&mut self, message: &Value) -> Result<()> {
        let message = if self.is_msgpack {
            Message::binary(rmp_serde::to_vec(message)?)
        } else {
            Message::text(message.to_string())
        };
        Ok(self.stream.send(message)?)
    }

    /// Sends a request with a new id, and returns that.
    pub fn start(&mut self, mut request: Value) -> Result<u64> {
        self.last_id += 1;
        request["id"] = self.last_id.into();
        self.send(&request).map(|()| self.last_id)
    }

    pub fn receive(&mut self) -> Result<Value> {
        self.receive_where(|_| true)
    }

    /// The earliest message that matches. Others are kept for later.
    pub fn receive_where(&mut self, matches: impl Fn(&Value) -> bool) -> Result<Value> {
        if let Some(message) = self.skipped.iter().position(&matches).and_then(|place| self.skipped.remove(place)) {
            return Ok(message);
        }
        loop {
            let message: Value = match self.stream.read()? {
                Message::Text(text) if !self.is_msgpack => serde_json::from_str(&text)?,
                Message::Binary(bytes) if self.is_msgpack => rmp_serde::from_slice(&bytes)?,
                Message::Ping(_) | Message::Pong(_) => continue,
                Message::Close(Some(frame)) => bail!("closed with {}", u16::from(frame.code)),
                other => bail!("unexpected {other:?}"),
            };
            if matches(&message) {
                return Ok(message);
            }
            self.skipped.push_back(message);
        }
    }

    /// Every message whose `field` is `value`, up to and including a terminal one.
    pub fn until_terminal(&mut self, field: &str, value: impl Into<Value>) -> Result<Vec<Value>> {
        let (value, mut messages) = (value.into(), Vec::new());
        loop {
            let message = self.receive_where(|message| message[field] == value)?;
            let is_terminal = matches!(message["type"].as_str(), Some("done" | "failed" | "cancelled"));
            messages.push(message);
            if is_terminal {
                return Ok(messages);
            }
        }
    }

    /// A request's replies, the last of which is its terminal.
    pub fn replies(&mut self, request: Value) -> Result<Vec<Value>> {
        let id = self.start(request)?;
        self.until_terminal("id", id)
    }

    /// A request's terminal reply.
    pub fn outcome(&mut self, request: Value) -> Result<Value> {
        Ok(self.replies(request)?.pop().unwrap_or_default())
    }

    /// A request's `done`. Any other ending is an error.
    pub fn call(&mut self, request: Value) -> Result<Value> {
        let outcome = self.outcome(request)?;
        ensure!(outcome["type"] == "done", "{outcome}");
        Ok(outcome)
    }

    pub fn subscribe(&mut self, topic: &str) -> Result<Value> {
        self.call(json!({ "op": "subscribe", "topic": topic }))
    }

    /// A job's events from now to its end, which must be `done`.
    pub fn follow_job(&mut self, job: &Value) -> Result<Vec<Value>> {
        let topic = format!("job/{}", job.as_str().unwrap_or_default());
        self.subscribe(&topic)?;
        let events = self.until_terminal("topic", topic)?;
        ensure!(events.last().is_some_and(|event| event["type"] == "done"), "the job ended with {:?}", events.last());
        Ok(events)
    }
}
