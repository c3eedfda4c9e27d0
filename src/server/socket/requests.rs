//! The requests in flight on one socket. Dropping this cancels them all.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::operations;
use super::replies::Replies;
use super::subscriptions::Subscriptions;
use crate::app::App;
use crate::error::{Error, Result, blocking, fail};
use crate::hub::{Burst, Outbox};
use crate::live::Sender;
use crate::metrics::{Counted, METRICS};
use crate::protocol::{Encoding, Request, RequestId, Role, Slot};
use crate::server::Node;

/// A larger message is parsed off the async thread.
const INLINE_PARSE_BYTES: usize = 64 << 10;

pub struct Requests {
    node: Node,
    role: Role,
    outbox: Arc<Outbox>,
    subscriptions: Subscriptions,
    /// End it before any wait.
    pub burst: Burst,
    /// The camera sources that this socket opened.
    cameras: Vec<Sender>,
    /// By a serial number, since a request need not have an id.
    in_flight: Rc<RefCell<HashMap<u64, InFlight>>>,
    started: u64,
    /// Fair, so that changes take effect in the order sent.
    changing: Rc<Mutex<()>>,
}

struct InFlight {
    id: Option<RequestId>,
    slot: Option<Slot>,
    cancel: CancellationToken,
}

impl Requests {
    pub fn new(node: Node, role: Role, outbox: Arc<Outbox>) -> Self {
        Self {
            burst: Burst::new(node.hub().clone()),
            node,
            role,
            cameras: Vec::new(),
            outbox,
            subscriptions: Subscriptions::default(),
            in_flight: Rc::default(),
            started: 0,
            changing: Rc::default(),
        }
    }

    /// Topic operations and a camera's take effect here, in the order sent. The rest run concurrently.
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
            (Request::LiveFrame(frame), Some(app)) => app.live.frame(frame).await?,
            _ if self.outbox.is_over_reply_budget() => {
                fail!(Overloaded, "too many replies are unread; read them first, or raise `socket_replies_mb`")
            }
            (Request::Subscribe { topic, after }, _) => {
                return self.subscriptions.add(&self.node, topic, after, replies).await;
            }
            (Request::OpenLive(request), Some(app)) => {
                let (source, camera) = Box::pin(app.live.open(request)).await?;
                self.cameras.retain(|camera| !camera.has_ended());
                self.cameras.extend(camera);
                replies.finish(Ok(source));
                return Ok(());
            }
            (Request::UpdateLive(request), Some(app)) => {
                replies.finish(Box::pin(app.live.update(request)).await);
                return Ok(());
            }
            (Request::CloseLive { name }, Some(app)) => {
                let (closed, replies) = (app.live.close(&name).await?, replies.clone());
                actix_web::rt::spawn(async move { replies.finish(closed.await) });
                return Ok(());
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
        self.started += 1;
        let (serial, cancel) = (self.started, CancellationToken::new());
        self.in_flight.borrow_mut().insert(serial, InFlight { id: replies.id, slot, cancel: cancel.clone() });
        let (in_flight, changing) = (self.in_flight.clone(), self.changing.clone());
        actix_web::rt::spawn(async move {
            let _counted = Counted::new(&METRICS.tasks);
            // A change to the store runs to its end, so that `cancelled` never hides an effect.
            let can_stop = operations::changes_nothing(&request);
            let _turn = if can_stop { None } else { Some(changing.lock().await) };
            let outcome = tokio::select! {
                biased;
                () = cancel.cancelled(), if can_stop => None,
                outcome = AssertUnwindSafe(operations::run(&app, request, &replies, &cancel)).catch_unwind() => Some(outcome),
            };
            in_flight.borrow_mut().remove(&serial);
            match outcome {
                None => replies.send("cancelled", &()),
                Some(outcome) => replies.finish(outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic)))),
            }
        });
        Ok(())
    }

    fn cancel_where(&self, matches: impl Fn(&InFlight) -> bool) {
        self.in_flight.borrow().values().filter(|request| matches(request)).for_each(|request| request.cancel.cancel());
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        self.cancel_where(|_| true);
    }
}
