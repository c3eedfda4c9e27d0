//! The durable job queue. Each kind of job has a lane of its own, so none waits behind another kind.
//!
//! One lock covers every change of state and its announcement, so a snapshot taken under it agrees
//! with the events that follow, and a job ends in exactly one terminal event. Every call blocks.

mod items;
mod lane;
mod record;
mod remainder;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};
use rusqlite::Transaction;
use serde::Serialize;

use tokio_util::sync::CancellationToken;

pub use self::items::Item;
pub use self::lane::{Run, Runner, stopped};
pub use self::record::{Cleared, Job, JobKind, JobList, JobProgress, JobState};
pub use self::remainder::Remainder;
use crate::error::{Error, Result, fail};
use crate::hub::{Hub, Kind, Snapshot};
use crate::protocol::Topic;
use crate::store::{Page, Store};

pub struct Jobs {
    store: Arc<Store>,
    hub: Arc<Hub>,
    lanes: Mutex<Lanes>,
    work_arrived: Condvar,
}

#[derive(Default)]
struct Lanes {
    /// By job id. A run counts only while its token here is not cancelled.
    running: HashMap<String, Running>,
    is_stopping: bool,
}

struct Running {
    stop: CancellationToken,
    /// Ahead of the stored count, between checkpoints.
    done: u32,
    /// Why its end cannot be stored yet.
    trouble: Option<Error>,
}

impl Jobs {
    /// Jobs that were running when the server last stopped are queued again.
    pub fn new(store: Arc<Store>, hub: Arc<Hub>) -> Result<Self> {
        store.write(|db| Ok(db.execute("UPDATE jobs SET state = 'queued' WHERE state = 'running'", [])?))?;
        Ok(Self { store, hub, lanes: Mutex::default(), work_arrived: Condvar::new() })
    }

    /// Runs `change` and queues the job that it returns, if any, in one transaction.
    pub fn submit(&self, change: impl FnOnce(&Transaction) -> Result<Option<Job>>) -> Result<Option<Job>> {
        let _lanes = self.lanes.lock();
        let job = self.store.write(|db| change(db)?.map(|job| job.insert(db)).transpose())?;
        if let Some(job) = &job {
            self.announce_change(job);
        }
        Ok(job)
    }

    pub fn list(&self, page: &Page) -> Result<Vec<Job>> {
        let lanes = self.lanes.lock();
        let (condition, parameters) = self.store.read(|db| page.condition(db, "jobs", "position"))?;
        self.select(&lanes, &condition, parameters)
    }

    pub fn get(&self, id: &str) -> Result<Job> {
        self.find(&self.lanes.lock(), id)
    }

    pub fn pause(&self, id: &str) -> Result<()> {
        self.change_state(id, JobState::Paused)
    }

    pub fn resume(&self, id: &str) -> Result<()> {
        self.change_state(id, JobState::Queued)
    }

    pub fn cancel(&self, id: &str) -> Result<()> {
        self.change_state(id, JobState::Cancelled)
    }

    fn change_state(&self, id: &str, state: JobState) -> Result<()> {
        let mut lanes = self.lanes.lock();
        let job = self.find(&lanes, id)?;
        match (job.state, state) {
            (JobState::Running, JobState::Queued) => Ok(()),
            (current, _) if current == state => Ok(()),
            (current, _) if current.has_ended() => fail!(Conflict, "job {id} has ended already"),
            _ => self.set_state(&mut lanes, job, state, None),
        }
    }

    /// Puts a job ahead of `before`, or else last.
    pub fn move_before(&self, id: &str, before: Option<&str>) -> Result<()> {
        let lanes = self.lanes.lock();
        let (moved, mut jobs) =
            (self.find(&lanes, id)?, self.select(&lanes, "state IN ('queued', 'running', 'paused')", [])?);
        let positions: Vec<_> = jobs.iter().map(|job| job.position).collect();
        let rank = |id: &str| self.find(&lanes, id).map(|job| job.position);
        let target = before.map_or(Ok(i64::MAX), rank)?;
        if moved.state.has_ended() {
            fail!(Conflict, "job {id} has ended already");
        }
        jobs.sort_by_key(|job| if job.id == id { (target, 0) } else { (job.position, 1) });
        let shifted = jobs.into_iter().zip(positions).filter(|(job, position)| job.position != *position);
        let shifted: Vec<_> = shifted.map(|(job, position)| Job { position, ..job }).collect();
        self.store.write(|db| shifted.iter().try_for_each(|job| job.save(db)))?;
        shifted.iter().for_each(|job| self.announce(&job.id, Kind::Changed, &job.as_event_fields()));
        Ok(())
    }

    /// Changes a job's settings in one transaction with whatever else `change` does.
    pub fn amend<T>(&self, id: &str, change: impl FnOnce(&Transaction, &mut Job) -> Result<T>) -> Result<T> {
        let lanes = self.lanes.lock();
        let mut job = self.find(&lanes, id)?;
        let value = self.store.write(|db| {
            let value = change(db, &mut job)?;
            job.save(db).map(|()| value)
        })?;
        self.announce_change(&job);
        Ok(value)
    }

    /// Forgets the jobs that have ended. Their results stay in their layers.
    pub fn clear_ended(&self) -> Result<Cleared> {
        let _lanes = self.lanes.lock();
        let cleared: Vec<String> = self.store.write(|db| {
            let mut statement =
                db.prepare("DELETE FROM jobs WHERE state IN ('done', 'failed', 'cancelled') RETURNING id")?;
            Ok(statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })?;
        let fields = Cleared { jobs: cleared };
        self.hub.publish(Topic::Jobs, Kind::Cleared, &fields);
        Ok(fields)
    }

    /// Ends the media's jobs that match, as failed with `cause` or else as cancelled, in one transaction
    /// with `change`, which is shown those jobs. If that fails, they go on.
    pub fn end_where<T>(
        &self,
        media: &str,
        matches: impl Fn(&Job) -> bool,
        cause: Option<&Error>,
        change: impl FnOnce(&Transaction, &[Job]) -> Result<T>,
    ) -> Result<T> {
        let mut lanes = self.lanes.lock();
        let state = if cause.is_some() { JobState::Failed } else { JobState::Cancelled };
        let (value, ended) = self.store.write(|db| {
            let matching: Vec<_> = Job::unfinished(db, media)?.into_iter().filter(matches).collect();
            let value = change(db, &matching)?;
            let ended: Vec<_> = matching.into_iter().map(|job| Job { state, error: cause.cloned(), ..job }).collect();
            ended.iter().try_for_each(|job| job.save(db)).map(|()| (value, ended))
        })?;
        ended.iter().for_each(|job| self.apply_state(&mut lanes, job));
        Ok(value)
    }

    /// Calls `subscribe` with the state of one job's topic, or of all jobs', which cannot change meanwhile.
    pub fn with_snapshot<T>(&self, id: Option<&str>, subscribe: impl FnOnce(Snapshot) -> Result<T>) -> Result<T> {
        let lanes = self.lanes.lock();
        subscribe(match id {
            None => Snapshot::of(JobList { jobs: self.select(&lanes, "TRUE", [])? }),
            Some(id) => {
                let job = self.find(&lanes, id)?;
                Snapshot { ending: job.ending(), state: job.as_event_fields() }
            }
        })
    }

    fn select(&self, lanes: &Lanes, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Job>> {
        let mut jobs = self.store.read(|db| Job::select(db, condition, parameters))?;
        for job in &mut jobs {
            if let Some(running) = lanes.running.get(&job.id) {
                (job.done, job.error) = (running.done, running.trouble.clone());
            }
        }
        Ok(jobs)
    }

    fn find(&self, lanes: &Lanes, id: &str) -> Result<Job> {
        match self.select(lanes, "id = ?", [id])?.pop() {
            Some(job) => Ok(job),
            None => fail!(NotFound, "there is no job {id:?}; GET /v1/jobs lists them"),
        }
    }

    /// Stores the state, stops the job's run unless the state is `Running`, and announces it.
    fn set_state(&self, lanes: &mut MutexGuard<Lanes>, job: Job, state: JobState, error: Option<Error>) -> Result<()> {
        let job = Job { state, error, ..job };
        self.store.write(|db| job.save(db)).map(|()| self.apply_state(lanes, &job))
    }

    fn apply_state(&self, lanes: &mut Lanes, job: &Job) {
        if let Some(running) = lanes.running.remove(&job.id) {
            running.stop.cancel();
        }
        self.announce_change(job);
        // The layer is complete now, or will stay incomplete.
        if let (Some(media), Some(layer), true) = (&job.media, &job.layer, job.state.has_ended()) {
            self.hub.publish(Topic::Media(media), Kind::Changed, &serde_json::json!({ "layer": layer }));
        }
    }

    fn announce_change(&self, job: &Job) {
        let kind = if job.state == JobState::Running { Kind::Started } else { Kind::Changed };
        let (kind, fields) = job.ending().unwrap_or_else(|| (kind, job.as_event_fields()));
        self.announce(&job.id, kind, &fields);
        self.work_arrived.notify_all();
    }

    fn announce(&self, id: &str, kind: Kind, fields: &impl Serialize) {
        self.announce_to_followers(id, kind, fields);
        self.hub.publish(Topic::Jobs, kind, fields);
    }

    fn announce_to_followers(&self, id: &str, kind: Kind, fields: &impl Serialize) {
        self.hub.publish(Topic::Job(id), kind, fields);
    }
}
