//! The server's side of working with workers: it offers a job's parts and takes in their outputs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_nats::{Request, RequestErrorKind};
use dashmap::DashMap;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::attempts::Attempts;
use super::calls::{Assignment, PartId, Reply, Step};
use super::link::Link;
use super::queue::Queue;
use crate::error::Result;
use crate::jobs::{Run, stopped};
use crate::library::Media;
use crate::protocol::Binary;
use crate::runtime::ModelStamp;
use crate::tasks::{EncodedJob, WorkerPool};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Polls in a row that may go unanswered, as while NATS restarts, before the server works alone.
const MAX_MISSED_POLLS: u32 = 4;
const OFFER_AGAIN: Duration = Duration::from_secs(3);
const STOP_CHECK: Duration = Duration::from_millis(100);

/// A part's number, a worker and its step, and the way back.
type Asked = (u32, String, Step, oneshot::Sender<Reply>);

pub struct Dispatcher {
    link: Link,
    queue: Queue,
    runtime: Handle,
    /// Zero once no worker is there.
    patience: AtomicU32,
    runs: DashMap<String, flume::Sender<Asked>>,
}

impl Dispatcher {
    pub async fn start(link: Link) -> Result<Arc<Self>> {
        let queue = Queue::new(link.clone());
        queue.stream().await?;
        let dispatcher =
            Arc::new(Self { link, queue, runtime: Handle::current(), patience: 0.into(), runs: DashMap::new() });
        let calling = dispatcher.clone();
        tokio::spawn(async move {
            loop {
                calling.poll().await;
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        });
        Ok(dispatcher)
    }

    async fn poll(&self) {
        let asked = self.link.client.send_request(self.link.subject("roll"), Request::new().timeout(None));
        let patience = self.patience.load(Relaxed);
        let patience = match tokio::time::timeout(POLL_INTERVAL, asked).await {
            Ok(Ok(_)) => MAX_MISSED_POLLS,
            // After an outage, the server may be back before the workers are.
            Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders && patience == MAX_MISSED_POLLS => 0,
            _ => patience.saturating_sub(1),
        };
        self.patience.store(patience, Relaxed);
    }

    /// Hands a worker's step to the lane that runs its job.
    pub async fn answer(&self, part: PartId, worker: String, step: Step) -> Reply {
        let (reply, replied) = oneshot::channel();
        drop(self.runs.get(&part.run).map(|lane| lane.send((part.number, worker, step, reply))));
        replied.await.unwrap_or(Reply::Drop)
    }

    fn oversee(
        &self,
        id: &str,
        steps: flume::Receiver<Asked>,
        run: &mut Run,
        media: &Media,
        model: &ModelStamp,
        job: &mut dyn EncodedJob,
    ) -> Result<()> {
        let (mut offered, mut offered_at, mut attempts) = (BTreeSet::new(), Instant::now(), Attempts::default());
        while let pending = job.pending_parts()
            && !pending.is_empty()
            && self.is_present()
        {
            if run.stop.is_cancelled() {
                return Err(stopped());
            }
            if offered_at.elapsed() > OFFER_AGAIN {
                (offered, offered_at) = (BTreeSet::new(), Instant::now());
            }
            let new: Vec<_> = pending.iter().copied().filter(|part| offered.insert(*part)).collect();
            if !new.is_empty() {
                let (queue, kind, id) = (self.queue.clone(), run.job.kind, id.to_owned());
                self.runtime.spawn(async move {
                    queue
                        .offer(kind, &id, &new)
                        .await
                        .inspect_err(|error| tracing::warn!(%error, "work was not queued"))
                });
            }
            let Ok((part, worker, step, reply)) = steps.recv_timeout(STOP_CHECK) else { continue };
            attempts.hear(&worker, Instant::now());
            drop(reply.send(match step {
                _ if !pending.contains(&part) => Reply::Drop,
                Step::Claim => {
                    attempts.claim(part, &worker)?;
                    let task = Binary(job.packed_task(run, part)?.into());
                    Reply::Assigned(Box::new(Assignment {
                        task,
                        model: model.clone(),
                        media: media.key(),
                        media_bytes: media.bytes,
                    }))
                }
                Step::Report(output) => {
                    if job.accept_packed(run, &output.0)? {
                        attempts.progress(part);
                    }
                    Reply::GoOn
                }
                Step::StillWanted => Reply::GoOn,
                Step::Fail(cause) => {
                    attempts.fail(part, cause);
                    Reply::GoOn
                }
            }));
        }
        Ok(())
    }
}

impl WorkerPool for Dispatcher {
    fn is_present(&self) -> bool {
        self.patience.load(Relaxed) > 0
    }

    fn poll_workers(&self, stop: &CancellationToken) {
        self.runtime.block_on(stop.run_until_cancelled(self.poll()));
    }

    fn distribute(&self, run: &mut Run, media: &Media, model: &ModelStamp, job: &mut dyn EncodedJob) -> Result<()> {
        let (id, (lane, steps)) = (crate::ids::new_id(), flume::unbounded());
        self.runs.insert(id.clone(), lane);
        let outcome = self.oversee(&id, steps, run, media, model, job);
        self.runs.remove(&id);
        // A part that stays behind is dropped by the worker that claims it.
        let (queue, kind) = (self.queue.clone(), run.job.kind);
        self.runtime.spawn(async move { queue.withdraw(kind, &id).await });
        outcome
    }
}
