//! One op: how its request is read, who may send it, and how it is run.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use super::ops::OPS;
use super::replies::Replies;
use crate::app::App;
use crate::error::{Result, blocking, fail};
use crate::layers::Author;
use crate::live::Sender;
use crate::protocol::{
    Cancel, Encoding, Envelope, LiveFrame, Nothing, Publish, RequestId, Role, Slot, Subscribe, Unsubscribe,
};
use crate::server::routes::route::Describe;

pub struct Op {
    pub name: &'static str,
    pub needs: Role,
    pub request: Describe,
    /// What its `done` holds.
    pub done: Describe,
    read: Box<dyn Fn(Envelope) -> Result<Action> + Send + Sync>,
}

/// A message that has been read, and that its op accepts.
pub struct Request {
    pub op: &'static Op,
    pub action: Action,
}

/// All but a `Task` take effect as the socket is read.
pub enum Action {
    Ping,
    Cancel(Cancel),
    Subscribe(Subscribe),
    Unsubscribe(Unsubscribe),
    Publish(Publish),
    Frame(LiveFrame),
    Task(Task),
}

pub struct Task {
    /// `None` for a task that changes nothing, and so can be cancelled.
    pub order: Option<Order>,
    pub slot: Option<Slot>,
    /// Returns the fields of the request's `done`.
    pub run: Box<dyn FnOnce(Call) -> LocalBoxFuture<'static, Result<Value>> + Send>,
}

/// One socket's requests of the same order take effect in the order sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Store,
    Live,
}

/// What a task is given besides its request.
pub struct Call {
    pub app: Arc<App>,
    pub session: Rc<Session>,
    pub replies: Replies,
    pub cancel: CancellationToken,
    pub turn: Rc<Turn>,
}

/// What a socket's requests share.
pub struct Session {
    pub author: Author,
    /// The camera sources that it opened. `None` once it has closed.
    pub cameras: RefCell<Option<Vec<Sender>>>,
}

/// A task's place in its order. The next task starts when this one ends, or calls `end`.
pub struct Turn {
    pub order: std::cell::Cell<Option<Order>>,
    pub lock: RefCell<Option<OwnedMutexGuard<()>>>,
}

impl Turn {
    pub fn end(&self) {
        self.order.take();
        self.lock.take();
    }
}

pub trait Fields: DeserializeOwned + JsonSchema + Send + 'static {}
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Fields for T {}

impl Op {
    /// An op that the socket's reader carries out itself. Every op needs the full role unless it says otherwise.
    pub fn inline<F: Fields>(name: &'static str, action: impl Fn(F) -> Action + Send + Sync + 'static) -> Self {
        Self {
            name,
            needs: Role::Full,
            request: F::json_schema,
            done: SchemaGenerator::subschema_for::<Nothing>,
            read: Box::new(move |envelope| envelope.fields().map(&action)),
        }
    }

    /// An op that changes nothing. It runs beside others, and a newer request with its slot cancels it.
    pub fn query<F: Fields, Done: Serialize + JsonSchema, Run: Future<Output = Result<Done>> + 'static>(
        name: &'static str,
        slot: fn(&F) -> Option<Slot>,
        run: impl Fn(Call, F) -> Run + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::inline(name, move |fields| Action::Task(Task { slot: slot(&fields), ..Task::new(None, fields, run) }))
            .gives::<Done>()
    }

    /// An op that changes something. It waits for earlier requests of its order, and runs to its end.
    pub fn ordered<F: Fields, Done: Serialize + JsonSchema, Run: Future<Output = Result<Done>> + 'static>(
        name: &'static str,
        order: Order,
        run: impl Fn(Call, F) -> Run + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::inline(name, move |fields| Action::Task(Task::new(Some(order), fields, run))).gives::<Done>()
    }

    /// An ordered op that changes the store, on a thread that may block.
    pub fn change<F: Fields, Done: Serialize + JsonSchema + Send + 'static>(
        name: &'static str,
        change: fn(&App, &Author, F) -> Result<Done>,
    ) -> Self {
        Self::ordered(name, Order::Store, move |call: Call, fields| {
            let (app, author) = (call.app, call.session.author.clone());
            blocking(move || change(&app, &author, fields))
        })
    }

    pub fn needs(self, needs: Role) -> Self {
        Self { needs, ..self }
    }

    pub fn gives<Done: JsonSchema>(self) -> Self {
        // A `done` without fields is still an object.
        let is_unit = Done::schema_id() == <()>::schema_id();
        Self { done: if is_unit { self.done } else { SchemaGenerator::subschema_for::<Done> }, ..self }
    }
}

impl Task {
    pub fn new<F: Fields, Done: Serialize, Run: Future<Output = Result<Done>> + 'static>(
        order: Option<Order>,
        fields: F,
        run: impl FnOnce(Call, F) -> Run + Send + 'static,
    ) -> Self {
        Self { order, slot: None, run: Box::new(|call| run(call, fields).map(|done| Ok(json!(done?))).boxed_local()) }
    }
}

impl Request {
    /// The request's id, where one can be read, and the request.
    pub fn parse(encoding: Encoding, message: &[u8]) -> (Option<RequestId>, Result<Self>) {
        let (id, envelope) = Envelope::parse(encoding, message);
        (id, envelope.and_then(Self::read))
    }

    fn read(envelope: Envelope) -> Result<Self> {
        let Some(op) = OPS.iter().find(|op| op.name == envelope.op) else {
            let names = Vec::from_iter(OPS.iter().map(|op| op.name)).join(", ");
            fail!(BadRequest, "unknown op {}. Expected {names}", envelope.op)
        };
        Ok(Self { op, action: (op.read)(envelope)? })
    }
}
