//! Gives actix a connection's requests one at a time.
//!
//! actix reads pipelined requests ahead, and writes each answer as if for the last one that it read.
//! An answer to `GET` then loses its body when a `HEAD` follows it, and the other way round.

use std::cell::{Cell, RefCell};
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use actix_web::HttpMessage;
use actix_web::body::MessageBody;
use actix_web::dev::{Extensions, ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, ContentLength};
use actix_web::http::{ConnectionType, Method, StatusCode};
use actix_web::middleware::Next;
use actix_web::rt::net::TcpStream;
use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const READ_AHEAD_BYTES: usize = 4096;

pub struct Connection {
    pub stream: TcpStream,
    /// Read from the stream, and not yet given to actix.
    ahead: Bytes,
    gate: Rc<Gate>,
}

#[derive(Default)]
struct Gate {
    phase: Cell<Phase>,
    reader: RefCell<Option<Waker>>,
}

#[derive(Clone, Copy)]
enum Phase {
    /// Up to a blank line. `line_ends` counts those since the last text, and is `None` before any text.
    Head { line_ends: Option<u8> },
    /// With no bytes left, the next request waits for this one's answer.
    Body { bytes_left: u64, is_answered: bool },
    /// A socket, or a body of unknown length.
    Open,
}

impl Default for Phase {
    fn default() -> Self {
        Self::Head { line_ends: None }
    }
}

impl Gate {
    fn set(&self, phase: Phase) {
        self.phase.set(if matches!(phase, Phase::Body { bytes_left: 0, is_answered: true }) {
            Phase::default()
        } else {
            phase
        });
        self.reader.take().into_iter().for_each(Waker::wake);
    }
}

impl Connection {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true).map(|()| Self { stream, ahead: Bytes::new(), gate: Rc::default() })
    }

    pub fn share_gate(&self, data: &mut Extensions) {
        data.insert(self.gate.clone());
    }

    /// How many of the bytes read ahead, up to `room`, belong to the head.
    fn scan_head(&self, mut line_ends: Option<u8>, room: usize) -> usize {
        for (count, byte) in (1..).zip(self.ahead.iter().take(room)) {
            line_ends = match byte {
                b'\n' => line_ends.map(|count| count + 1),
                b'\r' => line_ends,
                _ => Some(0),
            };
            if line_ends == Some(2) {
                self.gate.set(Phase::Body { bytes_left: 0, is_answered: false });
                return count;
            }
        }
        self.gate.set(Phase::Head { line_ends });
        self.ahead.len().min(room)
    }
}

impl AsyncRead for Connection {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let (phase, filled_bytes) = (this.gate.phase.get(), buffer.filled().len());
        let allowed_bytes = match phase {
            Phase::Head { .. } => 0,
            Phase::Body { bytes_left, .. } => bytes_left,
            Phase::Open => u64::MAX,
        };
        if this.ahead.is_empty() && allowed_bytes >= buffer.remaining() as u64 {
            ready!(Pin::new(&mut this.stream).poll_read(context, buffer))?;
        } else {
            // This also notices a client that hangs up while it waits for its answer.
            if this.ahead.is_empty() {
                let mut room = [0; READ_AHEAD_BYTES];
                let mut room = ReadBuf::new(&mut room);
                ready!(Pin::new(&mut this.stream).poll_read(context, &mut room))?;
                this.ahead = Bytes::copy_from_slice(room.filled());
            }
            let count = match phase {
                Phase::Head { line_ends } => this.scan_head(line_ends, buffer.remaining()),
                _ if allowed_bytes == 0 && !this.ahead.is_empty() => {
                    this.gate.reader.replace(Some(context.waker().clone()));
                    return Poll::Pending;
                }
                _ => allowed_bytes.min(this.ahead.len().min(buffer.remaining()) as u64) as usize,
            };
            buffer.put_slice(&this.ahead.copy_to_bytes(count));
        }
        if let Phase::Body { bytes_left, is_answered } = phase {
            this.gate.set(Phase::Body {
                bytes_left: bytes_left - (buffer.filled().len() - filled_bytes) as u64,
                is_answered,
            });
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

/// Lets the request's body in, and once it has its answer the next request.
pub async fn in_turn<B: MessageBody>(request: ServiceRequest, next: Next<B>) -> actix_web::Result<ServiceResponse<B>> {
    let gate = request.conn_data::<Rc<Gate>>().expect("each connection shares its gate").clone();
    let has_no_length = request.method() == Method::CONNECT
        || [header::UPGRADE, header::TRANSFER_ENCODING].iter().any(|name| request.headers().contains_key(name));
    let bytes_left = request.get_header::<ContentLength>().map_or(0, |length| length.0 as u64);
    gate.set(if has_no_length { Phase::Open } else { Phase::Body { bytes_left, is_answered: false } });
    let mut outcome = next.call(request).await;
    match (gate.phase.get(), &mut outcome) {
        (Phase::Body { bytes_left, .. }, _) => gate.set(Phase::Body { bytes_left, is_answered: true }),
        // Where the next request would start is not known.
        (_, Ok(answer)) if answer.status() != StatusCode::SWITCHING_PROTOCOLS => {
            answer.response_mut().head_mut().set_connection_type(ConnectionType::Close)
        }
        _ => {}
    }
    outcome
}
