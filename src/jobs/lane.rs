//! A lane: one thread that runs one kind of job, in order.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use rusqlite::{OptionalExtension, Transaction, params};
use serde::de::DeserializeOwned;

use tokio_util::sync::CancellationToken;

use super::{Job, JobKind, JobProgress, JobState, Jobs, Lanes, Running};
use crate::error::{Code, Error, Result};
use crate::hub::Kind;
use crate::protocol::FrameResult;
use crate::store::Name;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// How long a lane waits before it tries a failing store again.
const STORE_RETRY: Duration = Duration::from_secs(1);

pub trait Runner: Send + 'static {
    fn run(&self, run: &mut Run) -> Result<()>;
}

/// One attempt at a job. Once `stop` is cancelled, nothing that it does is stored or announced.
pub struct Run<'a> {
    pub(super) jobs: &'a Jobs,
    pub job: Job,
    pub stop: CancellationToken,
    last_announced: Option<Instant>,
}

impl<'a> Run<'a> {
    fn while_current(&self) -> Result<MutexGuard<'a, Lanes>> {
        let lanes = self.jobs.lanes.lock();
        if self.stop.is_cancelled() {
            return Err(stopped());
        }
        Ok(lanes)
    }

    /// Notes that `done` frames are finished. Fails if the run should stop.
    pub fn progress(&mut self, done: u32) -> Result<()> {
        let mut lanes = self.while_current()?;

        lanes.running.entry(self.job.id.clone()).and_modify(|running| running.done = done);
        if done == self.job.total || self.last_announced.is_none_or(|last| last.elapsed() >= PROGRESS_INTERVAL) {
            self.last_announced = Some(Instant::now());
            self.jobs.store.check_space(0)?;
            self.jobs.announce(
                &self.job.id,
                Kind::Progress,
                &JobProgress { job: self.job.id.clone(), done, total: self.job.total },
            );
        }
        Ok(())
    }

    /// Stores `change` together with `done`, unless the run has been stopped.
    pub fn commit<T>(&mut self, done: u32, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.commit_then(done, change, |_| {})
    }

    /// Stores the results and any checkpoint that `change` returns, and only then announces the results.
    pub fn commit_results(
        &mut self,
        done: u32,
        change: impl FnOnce(&Transaction) -> Result<(Vec<FrameResult>, Option<Vec<u8>>)>,
    ) -> Result<()> {
        let (jobs, id) = (self.jobs, self.job.id.clone());
        let store = |db: &Transaction| {
            let (results, checkpoint) = change(db)?;
            if let Some(checkpoint) = checkpoint {
                db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)", params![id, checkpoint])?;
            }
            Ok(results)
        };
        self.commit_then(done, store, |results| {
            results.iter().for_each(|result| jobs.announce_to_followers(&id, Kind::Result, result))
        })?;
        self.progress(done)
    }

    pub(super) fn commit_then<T>(
        &mut self,
        done: u32,
        change: impl FnOnce(&Transaction) -> Result<T>,
        announce: impl FnOnce(&T),
    ) -> Result<T> {
        let mut lanes = self.while_current()?;
        let store = |db: &Transaction| {
            db.execute("UPDATE jobs SET done = ? WHERE id = ?", params![done, self.job.id])?;
            change(db)
        };
        let value = self.jobs.store.write_then(store, announce)?;
        lanes.running.entry(self.job.id.clone()).and_modify(|running| running.done = done);
        Ok(value)
    }

    /// The last checkpoint that this job stored, in this run or an earlier one.
    pub fn checkpoint<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let stored: Option<Vec<u8>> = self.jobs.store.read(|db| {
            Ok(db
                .query_one("SELECT msgpack FROM checkpoints WHERE job = ?", [&self.job.id], |row| row.get(0))
                .optional()?)
        })?;
        Ok(stored.map(|bytes| rmp_serde::from_slice(&bytes)).transpose()?)
    }
}

pub fn stopped() -> Error {
    Code::Conflict.because("the job was stopped")
}

impl Jobs {
    pub fn start_lane(self: &Arc<Self>, kind: JobKind, runner: impl Runner) -> Result<JoinHandle<()>> {
        let jobs = self.clone();
        let lane = move || {
            while let Some(mut run) = jobs.claim(kind) {
                let _span = tracing::info_span!("job", id = run.job.id, ?kind).entered();
                let outcome = catch_unwind(AssertUnwindSafe(|| runner.run(&mut run)));
                jobs.finish(&run, outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))));
            }
        };
        Ok(std::thread::Builder::new().name(format!("{kind:?} lane")).spawn(lane)?)
    }

    /// Stops every lane. Running jobs resume from their checkpoints at the next start.
    pub fn stop_lanes(&self) {
        let mut lanes = self.lanes.lock();
        lanes.is_stopping = true;
        lanes.running.values().for_each(|running| running.stop.cancel());
        self.work_arrived.notify_all();
    }

    fn claim(&self, kind: JobKind) -> Option<Run<'_>> {
        let mut lanes = self.lanes.lock();
        while !lanes.is_stopping {
            match self.start_next(&mut lanes, kind) {
                Ok(Some(run)) => return Some(run),
                Ok(None) => self.work_arrived.wait(&mut lanes),
                Err(error) => self.wait_for_store(&mut lanes, &error),
            }
        }
        None
    }

    fn start_next(&self, lanes: &mut MutexGuard<Lanes>, kind: JobKind) -> Result<Option<Run<'_>>> {
        let first_queued = "id = (SELECT id FROM jobs WHERE kind = ? AND state = 'queued' ORDER BY position LIMIT 1)";
        let Some(job) = self.select(lanes, first_queued, [Name(kind)])?.pop() else { return Ok(None) };
        self.set_state(lanes, job.clone(), JobState::Running, None)?;
        let stop = CancellationToken::new();
        lanes.running.insert(job.id.clone(), Running { stop: stop.clone(), done: job.done, trouble: None });
        Ok(Some(Run { jobs: self, job, stop, last_announced: None }))
    }

    fn finish(&self, run: &Run, outcome: Result<()>) {
        let state = if outcome.is_ok() { JobState::Done } else { JobState::Failed };
        let mut lanes = self.lanes.lock();
        while !run.stop.is_cancelled() {
            tracing::info!(?state, error = outcome.as_ref().err().map(|error| &error.message), "a job ended");
            let ended = self
                .find(&lanes, &run.job.id)
                .and_then(|job| self.set_state(&mut lanes, job, state, outcome.clone().err()));
            if let Err(error) = ended {
                let is_news = lanes
                    .running
                    .get_mut(&run.job.id)
                    .is_some_and(|running| running.trouble.replace(error.clone()).is_none());
                if let (true, Ok(job)) = (is_news, self.find(&lanes, &run.job.id)) {
                    self.announce(&job.id, Kind::Changed, &job.as_event_fields());
                }
                self.wait_for_store(&mut lanes, &error);
            }
        }
    }

    fn wait_for_store(&self, lanes: &mut MutexGuard<Lanes>, error: &Error) {
        tracing::error!(%error, "a lane is waiting for the store");
        self.work_arrived.wait_for(lanes, STORE_RETRY);
    }
}
