//! The requests in flight on one socket. Dropping this cancels them all.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::operations::{self, Order, Session};
use super::replies::Replies;
use super::subscriptions::Subscriptions;
use crate::app::App;
use crate::error::{Error, Result, blocking, fail};
use crate::hub::{Burst, Outbox};
use crate::layers::Author;
use crate::metrics::{Counted, METRICS};
use crate::protocol::{Encoding, Request, RequestId, Role, Slot};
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
    turns: Rc<[Mutex<()>; 2]>,
}

struct InFlight {
    id: Option<RequestId>,
    slot: Option<Slot>,
    order: Option<Order>,
    /// Of a `live.frame`.
    frame_bytes: Option<usize>,
    cancel: CancellationToken,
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
            turns: Rc::default(),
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

    async fn dispatch(&mut self, request: Request, replies: &Replies) -> Result<()> {
        if let Some(id) =
            replies.id.filter(|id| self.in_flight.borrow().values().any(|request| request.id == Some(*id)))
        {
            fail!(BadRequest, "request {id} is still in flight; give each request its own `id`");
        }
        if !matches!(request, Request::Publish { .. }) {
            self.burst.end();
        }
        let app = match &self.node {
            Node::Server(app) => Some(app.clone()),
            Node::Relay(_) => None,
        };
        self.role.permit(request.needs()).map_err(|refusal| match app {
            Some(_) => refusal,
            None => refusal.code.because("a relay only carries topics to viewers; send this to the server"),
        })?;
        match (request, app) {
            (Request::Ping {}, _) => {}
            (Request::Cancel { target }, _) => self.cancel_where(|request| request.id == Some(target)),
            (Request::Unsubscribe { topic }, _) => self.subscriptions.remove(&topic),
            (Request::Publish { topic, data, terminal }, Some(app)) => {
                operations::publish(&app.hub, &mut self.burst, topic, data, terminal == Some(true))?
            }
            // Waiting here slows a camera to its disk's pace.
            (Request::LiveFrame(frame), Some(app)) if !self.is_changing_a_source() => {
                // Frames that had to wait go first. Their tasks may not have asked for their turns yet.
                while self.in_flight.borrow().values().any(|request| request.order == Some(Order::Live)) {
                    tokio::task::yield_now().await;
                    drop(self.turns[Order::Live as usize].lock().await);
                }
                app.live.frame(frame).await?
            }
            _ if self.outbox.is_over_reply_budget() => {
                fail!(Overloaded, "too many replies are unread; read them first, or raise `socket_replies_mb`")
            }
            (Request::Subscribe { topic, after }, _) => {
                return self.subscriptions.add(&self.node, topic, after, replies).await;
            }
            (request, Some(app)) => return self.start(app, request, replies.clone()),
            (_, None) => unreachable!("a relay's sockets have the view role"),
        }
        replies.finish(Ok(()));
        Ok(())
    }

    fn start(&mut self, app: Arc<App>, request: Request, replies: Replies) -> Result<()> {
        let slot = request.slot().cloned();
        self.cancel_where(|older| slot.is_some() && older.slot == slot);
        let limit = app.settings.max_requests_per_socket.get();
        if self.in_flight.borrow().len() >= limit {
            fail!(
                Overloaded,
                "this socket has {limit} requests in flight; wait for some to end, or raise `max_requests_per_socket`"
            );
        }
        let frame_bytes = if let Request::LiveFrame(frame) = &request { Some(frame.image.0.len()) } else { None };
        let waiting_bytes =
            || self.in_flight.borrow().values().filter_map(|request| request.frame_bytes).sum::<usize>();
        if frame_bytes.is_some_and(|bytes| bytes + waiting_bytes() > MAX_WAITING_FRAME_BYTES) {
            fail!(Overloaded, "too many frames are waiting; wait for the `done` of `live.open` or `live.update`");
        }
        self.started += 1;
        let (serial, order, cancel) = (self.started, Order::of(&request), CancellationToken::new());
        self.in_flight
            .borrow_mut()
            .insert(serial, InFlight { id: replies.id, slot, order, frame_bytes, cancel: cancel.clone() });
        let (in_flight, turns, session) = (self.in_flight.clone(), self.turns.clone(), self.session.clone());
        actix_web::rt::spawn(async move {
            let _counted = Counted::new(&METRICS.tasks);
            let turn = OptionFuture::from(order.map(|order| turns[order as usize].lock())).await;
            let end_turn = || {
                drop(turn);
                in_flight.borrow_mut().entry(serial).and_modify(|request| request.order = None);
            };
            let run = operations::run(&app, request, &session, &replies, &cancel, end_turn);
            let outcome = tokio::select! {
                biased;
                // A change runs to its end, so that `cancelled` never hides an effect.
                () = cancel.cancelled(), if order.is_none() => None,
                outcome = AssertUnwindSafe(run).catch_unwind() => Some(outcome),
            };
            in_flight.borrow_mut().remove(&serial);
            match outcome {
                None => replies.send("cancelled", &()),
                Some(outcome) => replies.finish(outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic)))),
            }
        });
        Ok(())
    }

    /// Whether a request that can take long, as for a model's download, is ahead of the next frame.
    fn is_changing_a_source(&self) -> bool {
        self.in_flight
            .borrow()
            .values()
            .any(|request| request.order == Some(Order::Live) && request.frame_bytes.is_none())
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
