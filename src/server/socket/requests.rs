//! The requests in flight on one socket. Dropping this cancels them all.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::op::{Action, Call, Op, Order, Request, Session, Task, Turn};
use super::replies::Replies;
use super::subscriptions::Subscriptions;
use crate::app::App;
use crate::error::{Code, Error, Result, blocking, fail};
use crate::hub::{Burst, Kind, Outbox};
use crate::layers::Author;
use crate::logging::elapsed_ms;
use crate::metrics::{Counted, METRICS};
use crate::protocol::{Data, Encoding, LiveFrame, Publish, RequestId, Role, Slot, Subscribe, Topic};
use crate::server::Node;

/// A larger message is parsed off the async thread.
const INLINE_PARSE_BYTES: usize = 64 << 10;
/// Of the frames that wait for their camera's `live.open` or `live.update`.
const MAX_WAITING_FRAME_BYTES: usize = 32 << 20;

pub struct Requests {
    node: Node,
    role: Role,
    outbox: Arc<Outbox>,
    subscriptions: Subscriptions,
    /// End it before any wait.
    pub burst: Burst,
    session: Rc<Session>,
    /// By a serial number, since a request need not have an id.
    in_flight: Rc<RefCell<HashMap<u64, InFlight>>>,
    started: u64,
    /// One for each `Order`. They are fair, so requests take effect in the order sent.
    turns: [Arc<Mutex<()>>; 2],
}

struct InFlight {
    id: Option<RequestId>,
    slot: Option<Slot>,
    turn: Rc<Turn>,
    /// Of a `live.frame`.
    frame_bytes: Option<usize>,
    cancel: CancellationToken,
}

impl InFlight {
    fn awaits_live_turn(&self) -> bool {
        self.turn.order.get() == Some(Order::Live)
    }
}

impl Requests {
    pub fn new(node: Node, role: Role, author: Author, outbox: Arc<Outbox>) -> Self {
        Self {
            burst: Burst::new(node.hub().clone()),
            node,
            role,
            session: Rc::new(Session { author, cameras: RefCell::new(Some(Vec::new())) }),
            outbox,
            subscriptions: Subscriptions::default(),
            in_flight: Rc::default(),
            started: 0,
            turns: Default::default(),
        }
    }

    /// Topic operations and a camera's frames take effect here, in the order sent. The rest run as tasks.
    pub async fn handle(&mut self, encoding: Encoding, message: Bytes) {
        let (id, request) = if message.len() <= INLINE_PARSE_BYTES {
            Request::parse(encoding, &message)
        } else {
            self.burst.end();
            blocking(move || Ok(Request::parse(encoding, &message))).await.unwrap_or_else(|error| (None, Err(error)))
        };
        let replies = Replies { id, outbox: self.outbox.clone() };
        let outcome = match request {
            Ok(request) => self.dispatch(request, &replies).await,
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            replies.fail(&error);
        }
    }

    async fn dispatch(&mut self, Request { op, action }: Request, replies: &Replies) -> Result<()> {
        if let Some(id) =
            replies.id.filter(|id| self.in_flight.borrow().values().any(|request| request.id == Some(*id)))
        {
            fail!(BadRequest, "request {id} is still in flight; give each request its own `id`");
        }
        if !matches!(action, Action::Publish(_)) {
            self.burst.end();
        }
        self.role.permit(op.needs).map_err(|refusal| self.app().err().unwrap_or(refusal))?;
        match action {
            Action::Ping => {}
            Action::Cancel(cancel) => self.cancel_where(|request| request.id == Some(cancel.target)),
            Action::Unsubscribe(request) => self.subscriptions.remove(&request.topic),
            Action::Publish(request) => self.publish(request)?,
            // Waiting here slows a camera to its disk's pace.
            Action::Frame(frame) if !self.is_changing_a_source() => {
                // Frames that had to wait go first. Their tasks may not have asked for their turns yet.
                while self.in_flight.borrow().values().any(InFlight::awaits_live_turn) {
                    tokio::task::yield_now().await;
                    drop(self.turns[Order::Live as usize].lock().await);
                }
                self.app()?.live.frame(frame).await?
            }
            _ if self.outbox.is_over_reply_budget() => {
                fail!(Overloaded, "too many replies are unread; read them first, or raise `socket_replies_mb`")
            }
            Action::Subscribe(Subscribe { topic, after }) => {
                return self.subscriptions.add(&self.node, topic, after, replies).await;
            }
            Action::Frame(frame) => return self.queue_frame(op, frame, replies.clone()),
            Action::Task(task) => return self.start(op, task, None, replies.clone()),
        }
        replies.finish(Ok(()));
        Ok(())
    }

    fn app(&self) -> Result<&Arc<App>> {
        match &self.node {
            Node::Server(app) => Ok(app),
            Node::Relay(_) => fail!(Forbidden, "a relay only carries topics to viewers; send this to the server"),
        }
    }

    fn publish(&mut self, Publish { topic, data, terminal }: Publish) -> Result<()> {
        self.node.hub().admit(&topic)?;
        if !matches!(Topic::parse(&topic), Ok(Topic::App(_))) {
            fail!(Forbidden, "clients publish only to topics named app/NAME");
        }
        let kind = if terminal == Some(true) { Kind::Done } else { Kind::Data };
        self.burst.publish(topic, kind, &Data { data }).map_err(|error| match error.code {
            Code::Internal => Code::BadRequest.because(format!("`data` must be expressible as JSON: {error}")),
            _ => error,
        })
    }

    fn queue_frame(&mut self, op: &Op, frame: LiveFrame, replies: Replies) -> Result<()> {
        let waiting_bytes: usize = self.in_flight.borrow().values().filter_map(|request| request.frame_bytes).sum();
        let frame_bytes = frame.image.0.len();
        if frame_bytes + waiting_bytes > MAX_WAITING_FRAME_BYTES {
            fail!(Overloaded, "too many frames are waiting; wait for the `done` of `live.open` or `live.update`");
        }
        let task = Task::new(Some(Order::Live), frame, async |call: Call, frame| call.app.live.frame(frame).await);
        self.start(op, task, Some(frame_bytes), replies)
    }

    fn start(&mut self, op: &Op, task: Task, frame_bytes: Option<usize>, replies: Replies) -> Result<()> {
        let (app, Task { order, slot, run }) = (self.app()?.clone(), task);
        self.cancel_where(|older| slot.is_some() && older.slot == slot);
        let limit = app.settings.max_requests_per_socket.get();
        if self.in_flight.borrow().len() >= limit {
            fail!(
                Overloaded,
                "this socket has {limit} requests in flight; wait for some to end, or raise `max_requests_per_socket`"
            );
        }
        self.started += 1;
        let (serial, cancel) = (self.started, CancellationToken::new());
        let turn = Rc::new(Turn { order: order.into(), lock: None.into() });
        let request = InFlight { id: replies.id, slot, turn: turn.clone(), frame_bytes, cancel: cancel.clone() };
        self.in_flight.borrow_mut().insert(serial, request);
        let session = self.session.clone();
        let call = Call { app, session, replies: replies.clone(), cancel: cancel.clone(), turn: turn.clone() };
        let (in_flight, lock) = (self.in_flight.clone(), order.map(|order| self.turns[order as usize].clone()));
        let (span, received) = (tracing::info_span!("op", op = op.name, id = replies.id), Instant::now());
        let task = async move {
            let _counted = Counted::new(&METRICS.tasks);
            turn.lock.replace(OptionFuture::from(lock.map(Mutex::lock_owned)).await);
            let (queue_ms, started) = (elapsed_ms(received), Instant::now());
            let outcome = tokio::select! {
                biased;
                // A change runs to its end, so that `cancelled` never hides an effect.
                () = cancel.cancelled(), if order.is_none() => None,
                outcome = AssertUnwindSafe(run(call)).catch_unwind() => Some(outcome),
            };
            let outcome = outcome.map(|outcome| outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))));
            turn.end();
            in_flight.borrow_mut().remove(&serial);
            let ending = outcome.as_ref().map_or("cancelled", |outcome| outcome.as_ref().map_or("failed", |_| "done"));
            tracing::debug!(ending, queue_ms, run_ms = elapsed_ms(started), "an op ended");
            match outcome {
                None => replies.send("cancelled", &()),
                Some(outcome) => replies.finish(outcome),
            }
        };
        actix_web::rt::spawn(task.instrument(span));
        Ok(())
    }

    /// Whether a request that can take long, as for a model's download, is ahead of the next frame.
    fn is_changing_a_source(&self) -> bool {
        self.in_flight.borrow().values().any(|request| request.awaits_live_turn() && request.frame_bytes.is_none())
    }

    fn cancel_where(&self, matches: impl Fn(&InFlight) -> bool) {
        self.in_flight.borrow().values().filter(|request| matches(request)).for_each(|request| request.cancel.cancel());
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        self.cancel_where(|_| true);
        self.session.cameras.take();
    }
}
