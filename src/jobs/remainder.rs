//! What a cancelled or failed job left undone in its layer. A job ends once, so a new one takes it up.

use rusqlite::{Connection, params};
use serde_json::Value;

use super::{Job, JobKind, Jobs};
use crate::error::{Result, fail};
use crate::store::{Json, Name};

pub struct Remainder {
    job: String,
    pub kind: JobKind,
    /// In frames.
    pub done: u32,
    pub total: u32,
    pub settings: Value,
}

impl Remainder {
    /// Call it before the job's checkpoint is deleted.
    pub(super) fn keep(db: &Connection, job: &str) -> Result<()> {
        db.execute(
            "INSERT INTO remainders
             SELECT id, layer, kind, done, total, settings, (SELECT msgpack FROM checkpoints WHERE job = jobs.id)
             FROM jobs WHERE id = ? AND done < total AND state != 'done' AND layer IN (SELECT id FROM layers)",
            [job],
        )?;
        Ok(())
    }

    pub fn of_layer(db: &Connection, layer: &str) -> Result<Vec<Self>> {
        let mut statement = db
            .prepare_cached("SELECT job, kind, done, total, settings FROM remainders WHERE layer = ? ORDER BY rowid")?;
        let remainders = statement.query_map([layer], |row| {
            let (job, Name(kind), done, total, Json(settings)) = row.try_into()?;
            Ok(Self { job, kind, done, total, settings })
        })?;
        Ok(remainders.collect::<Result<_, _>>()?)
    }
}

impl Jobs {
    /// Queues a job that starts where the remainder's stopped.
    pub fn take_up(&self, remainder: Remainder, media: &str, media_version: u32, layer: &str) -> Result<Job> {
        let Remainder { job: ended, kind, done, total, settings } = remainder;
        let job = Job { layer: Some(layer.to_owned()), done, settings, ..Job::new(kind, media, media_version, total) };
        let _lanes = self.lanes.lock();
        let job = self.store.write(|db| {
            let job = job.insert(db)?;
            let hand_on =
                "INSERT INTO checkpoints SELECT ?, checkpoint FROM remainders WHERE job = ? AND checkpoint IS NOT NULL";
            db.execute(hand_on, params![job.id, ended])?;
            if db.execute("DELETE FROM remainders WHERE job = ?", [&ended])? == 0 {
                fail!(Conflict, "someone has just continued this work");
            }
            Ok(job)
        })?;
        self.announce_change(&job);
        Ok(job)
    }
}
