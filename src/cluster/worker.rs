//! A worker: it takes parts from the queue, and runs the same tasks as the server's lanes.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::calls::{Assignment, Call, PartId, Reply, Step};
use super::link::{Link, other_version, unreachable};
use super::queue::Queue;
use super::remote_file::RemoteFile;
use crate::analyze::DetectionTask;
use crate::detectors::DetectorLoader;
use crate::error::{Code, Result, blocking};
use crate::hub::Hub;
use crate::jobs::{JobKind, stopped};
use crate::library::MediaKey;
use crate::media::Index;
use crate::models::detector::ARCHITECTURES;
use crate::propagate::PropagationTask;
use crate::protocol::Binary;
use crate::runtime::{Cache, ModelPool, ModelStamp, Priority, Scheduler, WeightStore};
use crate::settings::Settings;
use crate::tasks::{Task, TaskContext};

/// How often a worker renews its lease, and asks whether its part is still wanted.
const HEARTBEAT: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(500);

pub struct Worker {
    id: String,
    link: Link,
    queue: Queue,
    models: Arc<ModelPool>,
    detectors: Arc<DetectorLoader>,
    scheduler: Arc<Scheduler>,
    indexes: Cache<MediaKey, Index>,
}

impl Worker {
    /// From its return on, the server counts on this worker.
    pub async fn start(settings: &Settings, link: Link) -> Result<Self> {
        let models = Arc::new(ModelPool::new(settings, WeightStore::from_environment(), Arc::new(Hub::new(settings)))?);
        let (client, queue) = (link.client.clone(), Queue::new(link.clone()));
        let mut polls = client.subscribe(link.subject("roll")).await.map_err(unreachable)?;
        queue.stream().await?;
        tokio::spawn(async move {
            while let Some(poll) = polls.next().await {
                if let Some(inbox) = poll.reply {
                    drop(client.publish(inbox, Default::default()).await);
                }
            }
        });
        let (scheduler, indexes) =
            (Arc::new(Scheduler::new(1)), Cache::new("indexes", settings.index_cache_mb.bytes()));
        // Loading a model outlives the part that asked for it, so nothing stops these calls.
        let caller = BlockingCaller { link: link.clone(), runtime: Handle::current(), stop: CancellationToken::new() };
        let detectors =
            Arc::new(DetectorLoader::new(models.clone(), ARCHITECTURES, move |model| caller.read_detector(model)));
        Ok(Self { id: crate::ids::new_id(), link, queue, models, detectors, scheduler, indexes })
    }

    pub async fn run(&self, shutdown: &CancellationToken) {
        tokio::join!(
            self.serve::<DetectionTask>(JobKind::Analysis, shutdown),
            self.serve::<PropagationTask>(JobKind::Propagation, shutdown)
        );
    }

    async fn serve<T: Task>(&self, kind: JobKind, shutdown: &CancellationToken) {
        while let Some(taken) = shutdown.run_until_cancelled(self.queue.take(kind)).await {
            match taken {
                Ok(Some(message)) => {
                    let verdict = shutdown.run_until_cancelled(self.work::<T>(&message)).await;
                    // One that is lost only means that the part comes again, and is then dropped.
                    let sent = async {
                        message
                            .ack_with(verdict.unwrap_or(AckKind::Nak(None)))
                            .await
                            .ok()
                            .zip(self.link.client.flush().await.ok())
                    };
                    drop(tokio::time::timeout(HEARTBEAT, sent).await);
                }
                Ok(None) => {}
                Err(error) => {
                    tracing::debug!(%error, "no work could be taken");
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    }

    async fn work<T: Task>(&self, message: &Message) -> AckKind {
        let (Ok(part), Ok(info)) = (rmp_serde::from_slice::<PartId>(&message.payload), message.info()) else {
            return AckKind::Ack;
        };
        let lease = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                drop(message.ack_with(AckKind::Progress).await);
            }
        };
        let unwanted = async {
            while {
                tokio::time::sleep(HEARTBEAT).await;
                !matches!(self.link.call(&about(&part, &self.id, Step::StillWanted)).await, Ok(Reply::Drop))
            } {}
        };
        let outcome = tokio::select! {
            outcome = self.execute::<T>(&part, info.delivered) => outcome,
            () = unwanted => Err(stopped()),
            never = lease => never,
        };
        let Err(error) = outcome else { return AckKind::Ack };
        match self.link.call(&about(&part, &self.id, Step::Fail(error.clone()))).await {
            Ok(Reply::Drop) => {
                tracing::info!(run = part.run, part = part.number, "dropped a part that is no longer wanted");
                AckKind::Ack
            }
            _ => {
                tracing::warn!(run = part.run, part = part.number, %error, "a part failed");
                // Resting first lets another worker be the one that is waiting.
                tokio::time::sleep(RETRY).await;
                AckKind::Nak(None)
            }
        }
    }

    /// Dropping the future stops the task.
    async fn execute<T: Task>(&self, part: &PartId, attempt: i64) -> Result<()> {
        let Reply::Assigned(assignment) = insist(&self.link, &about(part, &self.id, Step::Claim)).await? else {
            return Ok(());
        };
        tracing::info!(run = part.run, part = part.number, attempt, "took a part");
        let (Assignment { task, model, media, media_bytes }, stop) = (*assignment, CancellationToken::new());
        let _stops_on_drop = stop.clone().drop_guard();
        let (link, call) = (self.link.clone(), Call::Index(media.clone()));
        let index =
            self.indexes.get(media.clone(), Priority::Job, |_| async move { insist(&link, &call).await }).await?;
        let caller = BlockingCaller { link: self.link.clone(), runtime: Handle::current(), stop: stop.clone() };
        let locating = caller.clone();
        let file =
            RemoteFile::new(media_bytes, move || locating.link.reachable(locating.call(&Call::Locate(media.clone()))?));
        let (models, scheduler, part, id) =
            (self.models.clone(), self.scheduler.clone(), part.clone(), self.id.clone());
        let context = TaskContext {
            detectors: self.detectors.clone(),
            models,
            scheduler,
            runtime: Handle::current(),
            stop,
            model,
            file: Arc::new(file.clone()),
            index,
        };
        blocking(move || {
            let outcome = rmp_serde::from_slice::<T>(&task.0).map_err(other_version)?.run(&context, |output| {
                file.check()?;
                match caller.call(&about(&part, &id, Step::Report(Binary(rmp_serde::to_vec_named(&output)?.into()))))? {
                    Reply::Drop => Err(stopped()),
                    _ => Ok(()),
                }
            });
            outcome.or_else(|error| file.check().and(Err(error)))
        })
        .await
    }
}

fn about(part: &PartId, worker: &str, step: Step) -> Call {
    Call::Part { part: part.clone(), worker: worker.to_owned(), step }
}

/// Calls until the server can be reached, so that a restart of NATS costs no work.
async fn insist<T: DeserializeOwned>(link: &Link, call: &Call) -> Result<T> {
    loop {
        match link.call(call).await {
            Err(error) if error.code == Code::Overloaded => tokio::time::sleep(RETRY).await,
            outcome => return outcome,
        }
    }
}

#[derive(Clone)]
struct BlockingCaller {
    link: Link,
    runtime: Handle,
    stop: CancellationToken,
}

impl BlockingCaller {
    /// The stored file of an uploaded detector.
    fn read_detector(&self, model: &ModelStamp) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        loop {
            let block: Binary =
                self.call(&Call::ReadDetector { model: model.clone(), first_byte: file.len() as u64 })?;
            if block.0.is_empty() {
                return Ok(file);
            }
            file.extend_from_slice(&block.0);
        }
    }

    fn call<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        self.runtime.block_on(self.stop.run_until_cancelled(insist(&self.link, call))).unwrap_or_else(|| Err(stopped()))
    }
}
