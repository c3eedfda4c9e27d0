//! One WebSocket: its upgrade, its heartbeat, and its end.

mod connection;
mod operations;
mod replies;
mod requests;
mod topics;
mod writer;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use actix_web::http::header;
use actix_web::{HttpRequest, HttpResponse, web};
use actix_ws::{AggregatedMessage, AggregatedMessageStream, CloseCode, CloseReason, ProtocolError, Session};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::connection::remember_connection;
use self::requests::Requests;
use self::writer::Credit;
use crate::app::App;
use crate::error::{Code, Result};
use crate::hub::{Outbox, Overflow};
use crate::protocol::{Encoded, Encoding, VERSION};

/// The close frame shares a channel with everything else, so it can hang behind a stalled client.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// A flood of requests lets other sockets on this thread run after each this many.
const MESSAGES_PER_TURN: u32 = 32;
const TERMINALS_OVERFLOWED: u16 = 4001;
const REPLIES_OVERFLOWED: u16 = 4002;
const TIMED_OUT: u16 = 4003;

pub async fn upgrade(
    app: web::Data<App>,
    shutdown: web::Data<CancellationToken>,
    request: HttpRequest,
    body: web::Payload,
) -> Result<HttpResponse> {
    let (response, session, stream) =
        actix_ws::handle_with_protocols(&request, body, &Encoding::ALL.map(Encoding::subprotocol))
            .map_err(|error| Code::BadRequest.because(format!("this route is a WebSocket: {error}")))?;
    let chosen = response.headers().get(header::SEC_WEBSOCKET_PROTOCOL);
    let encoding = Encoding::ALL.into_iter().find(|encoding| chosen.is_some_and(|name| name == encoding.subprotocol()));
    connection::abort_when_stalled(&request, app.settings.socket_timeout_secs.secs());

    let max_bytes = app.settings.max_message_mb.bytes();
    let stream = stream.max_frame_size(max_bytes).aggregate_continuations().max_continuation_size(max_bytes);
    let outbox = app.hub.outbox(encoding.unwrap_or(Encoding::Json));
    outbox.reply(outbox.encoding.encode(&serde_json::json!({ "type": "hello", "version": VERSION }))?);
    actix_web::rt::spawn(run(app.into_inner(), outbox, session, stream, shutdown.get_ref().clone()));
    Ok(response)
}

async fn run(
    app: Arc<App>,
    outbox: Arc<Outbox>,
    session: Session,
    stream: AggregatedMessageStream,
    shutdown: CancellationToken,
) {
    let (credit, last_heard) = (Credit::default(), Cell::new(Instant::now()));
    let (heartbeat, timeout) = (app.settings.heartbeat_secs.secs(), app.settings.socket_timeout_secs.secs());
    let silence = async {
        while last_heard.get().elapsed() < timeout {
            tokio::time::sleep_until(last_heard.get() + timeout).await;
        }
    };
    let requests = Requests::new(app, outbox.clone());
    let reason = tokio::select! {
        reason = read(stream, session.clone(), requests, &credit, &outbox, &last_heard) => reason,
        overflow = writer::write(session.clone(), &outbox, &credit, heartbeat) => overflow.map(|overflow| match overflow {
            Overflow::Terminals => close_reason(TERMINALS_OVERFLOWED.into(), "too many events were not read; subscribe again"),
            Overflow::Replies => close_reason(REPLIES_OVERFLOWED.into(), "too many replies were not read"),
        }),
        () = silence => Some(close_reason(TIMED_OUT.into(), "no pong came in time")),
        () = shutdown.cancelled() => Some(close_reason(CloseCode::Away, "the server is shutting down")),
    };
    // The requests were dropped with `read`, which cancelled them and freed their queues.
    let _ = tokio::time::timeout(CLOSE_TIMEOUT, session.close(reason)).await;
}

/// Handles messages until the socket should close, and returns the reason to give.
async fn read(
    mut stream: AggregatedMessageStream,
    mut session: Session,
    mut requests: Requests,
    credit: &Credit,
    outbox: &Outbox,
    last_heard: &Cell<Instant>,
) -> Option<CloseReason> {
    let mut handled = 0_u32;
    loop {
        let message = match stream.recv().await? {
            Ok(message) => message,
            Err(ProtocolError::Overflow) => {
                return Some(close_reason(CloseCode::Size, "the message is larger than `max_message_mb`"));
            }
            Err(error) => return Some(close_reason(CloseCode::Protocol, &error.to_string())),
        };
        match message {
            AggregatedMessage::Text(text) => requests.handle(Encoded::Text(text)).await,
            AggregatedMessage::Binary(bytes) => requests.handle(Encoded::Binary(bytes)).await,
            AggregatedMessage::Ping(payload) => session.pong(&payload).await.ok()?,
            AggregatedMessage::Pong(payload) => {
                credit.acknowledge(&payload);
                outbox.wake();
            }
            AggregatedMessage::Close(reason) => return reason,
        }
        last_heard.set(Instant::now());
        handled = handled.wrapping_add(1);
        if handled.is_multiple_of(MESSAGES_PER_TURN) {
            tokio::task::yield_now().await;
        }
    }
}

fn close_reason(code: CloseCode, description: &str) -> CloseReason {
    CloseReason { code, description: Some(description.to_owned()) }
}
