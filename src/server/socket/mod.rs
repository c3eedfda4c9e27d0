//! One WebSocket: its upgrade, its heartbeat, and its end.

mod connection;
mod credit;
mod direct;
mod frames;
mod op;
mod ops;
mod replies;
mod requests;
mod subscriptions;
#[cfg(test)]
mod tests;
mod writer;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use actix_web::http::header;
use actix_web::{HttpRequest, HttpResponse, web};
use actix_ws::{AggregatedMessage, AggregatedMessageStream, CloseCode, CloseReason, ProtocolError, Session};
use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::connection::remember_connection;
use self::direct::DirectWriter;
pub use self::op::{Action, Request};
pub use self::ops::OPS;
use self::requests::Requests;
pub use self::writer::WRITE_BUFFER_BYTES;
use self::writer::Writer;
use super::Node;
use crate::error::{Code, Result};
use crate::hub::{Fanout, Outbox, Overflow};
use crate::layers::Author;
use crate::metrics::{Counted, METRICS};
use crate::protocol::{Encoding, Hello, Role, VERSION};

/// The close frame waits behind whatever a stalled client has not read.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// A flood of requests lets other sockets on this thread run after each this many.
const MESSAGES_PER_TURN: u32 = 128;

const TERMINALS_OVERFLOWED: u16 = 4001;
const REPLIES_OVERFLOWED: u16 = 4002;
const TIMED_OUT: u16 = 4003;

pub async fn upgrade(
    node: web::Data<Node>,
    shutdown: web::Data<CancellationToken>,
    fanout: web::Data<Fanout>,
    role: web::ReqData<Role>,
    author: Author,
    request: HttpRequest,
    body: web::Payload,
) -> Result<HttpResponse<Writer>> {
    let (response, session, stream) =
        actix_ws::handle_with_protocols(&request, body, &Encoding::ALL.map(Encoding::subprotocol))
            .map_err(|error| Code::BadRequest.because(format!("this route is a WebSocket: {error}")))?;
    let chosen = response.headers().get(header::SEC_WEBSOCKET_PROTOCOL);
    let encoding = Encoding::ALL.into_iter().find(|encoding| chosen.is_some_and(|name| name == encoding.subprotocol()));
    let encoding = encoding.unwrap_or(Encoding::Json);
    connection::abort_when_stalled(&request, node.settings().socket_timeout_secs.secs());

    let max_bytes = node.settings().max_message_mb.bytes();
    let stream = stream.max_frame_size(max_bytes).aggregate_continuations().max_continuation_size(max_bytes);
    let direct = Arc::new(DirectWriter::new(encoding));
    let outbox = node.hub().outbox(encoding, &fanout, Some(direct.clone()));
    let role = if matches!(**node, Node::Relay(_)) { Role::View } else { *role };
    outbox.reply(replies::encode(&outbox, None, "hello", &Hello { version: VERSION, role })?);
    let socket = Socket {
        node: node.get_ref().clone(),
        role,
        author,
        outbox: outbox.clone(),
        direct: direct.clone(),
        last_heard: Some(Instant::now()).into(),
    };
    actix_web::rt::spawn(socket.run(session, stream, shutdown.child_token()));
    Ok(response.map_body(|_, control| Writer { outbox, direct, connection: connection::descriptor(&request), control }))
}

struct Socket {
    node: Node,
    role: Role,
    author: Author,
    outbox: Arc<Outbox>,
    direct: Arc<DirectWriter>,
    /// `None` while a message is being handled, when pongs wait unread.
    last_heard: Cell<Option<Instant>>,
}

impl Socket {
    async fn run(self, session: Session, stream: AggregatedMessageStream, shutdown: CancellationToken) {
        let _counted = [&METRICS.sockets, &METRICS.tasks].map(Counted::new);
        let (heartbeat, timeout) =
            (self.node.settings().heartbeat_secs.secs(), self.node.settings().socket_timeout_secs.secs());
        let silence = async {
            while let last_heard = self.last_heard.get().unwrap_or_else(Instant::now)
                && last_heard.elapsed() < timeout
            {
                tokio::time::sleep_until(last_heard + timeout).await;
            }
        };
        let heartbeats = async {
            let mut session = session.clone();
            while {
                tokio::time::sleep(heartbeat).await;
                let payload = self.direct.credit().ping();
                session.ping(&payload).await.is_ok()
            } {}
        };
        let reason = tokio::select! {
            reason = self.read(stream, session.clone()) => reason,
            overflow = self.outbox.overflowed() => Some(match overflow {
                Overflow::Terminals => close_reason(TERMINALS_OVERFLOWED.into(), "events that may not be dropped were missed; subscribe again"),
                Overflow::Replies => close_reason(REPLIES_OVERFLOWED.into(), "too many replies were not read"),
            }),
            () = heartbeats => None,
            () = silence => Some(close_reason(TIMED_OUT.into(), "no pong came in time")),
            () = shutdown.cancelled() => Some(close_reason(CloseCode::Away, "the server is shutting down")),
        };
        // The requests were dropped with `read`, which cancelled them and freed their queues. Their
        // last replies must not follow the close frame.
        self.outbox.close();
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, session.close(reason)).await;
    }

    /// Handles messages until the socket should close, and returns the reason to give.
    async fn read(&self, mut stream: AggregatedMessageStream, mut session: Session) -> Option<CloseReason> {
        let (mut requests, mut handled_in_turn) =
            (Requests::new(self.node.clone(), self.role, self.author.clone(), self.outbox.clone()), 0);
        loop {
            let waiting = stream.recv().now_or_never();
            if !matches!(waiting, Some(Some(Ok(AggregatedMessage::Text(_) | AggregatedMessage::Binary(_))))) {
                requests.burst.end();
            }
            handled_in_turn = if waiting.is_some() { handled_in_turn + 1 } else { 1 };
            let message = match if let Some(message) = waiting { message } else { stream.recv().await }? {
                Ok(message) => message,
                Err(ProtocolError::Overflow) => {
                    return Some(close_reason(CloseCode::Size, "the message is larger than `max_message_mb`"));
                }
                Err(ProtocolError::Io(error))
                    if error.get_ref().is_some_and(|cause| cause.is::<std::str::Utf8Error>()) =>
                {
                    return Some(close_reason(CloseCode::Invalid, "a text message is not UTF-8"));
                }
                Err(error) => return Some(close_reason(CloseCode::Protocol, &error.to_string())),
            };
            if matches!(message, AggregatedMessage::Text(_) | AggregatedMessage::Binary(_)) {
                self.last_heard.set(None);
            }
            // Boxed, so that an idle socket does not hold room for a request.
            match message {
                AggregatedMessage::Text(text) => Box::pin(requests.handle(Encoding::Json, text.into_bytes())).await,
                AggregatedMessage::Binary(bytes) => Box::pin(requests.handle(Encoding::MessagePack, bytes)).await,
                AggregatedMessage::Ping(payload) => session.pong(&payload).await.ok()?,
                AggregatedMessage::Pong(payload) => {
                    let was_blocked = self.direct.credit().left() == 0;
                    self.direct.credit().acknowledge(&payload);
                    if was_blocked {
                        self.outbox.wake();
                    }
                }
                AggregatedMessage::Close(reason) => return reason,
            }
            self.last_heard.set(Some(Instant::now()));
            if handled_in_turn == MESSAGES_PER_TURN {
                handled_in_turn = 0;
                requests.burst.end();
                tokio::task::yield_now().await;
            }
        }
    }
}

fn close_reason(code: CloseCode, description: &str) -> CloseReason {
    CloseReason { code, description: Some(description.to_owned()) }
}
