//! Jobs on many media items, or on none. They count items, and outlive the deletion of any of them.

use rusqlite::{OptionalExtension, Transaction, params};

use super::{Job, Jobs, Run};
use crate::error::Result;

/// One media item of a job.
pub struct Item {
    pub media: String,
    position: u32,
}

impl Jobs {
    /// Queues a job that `Job::without_media` made, with these items to work through.
    pub fn submit_for_items(&self, job: Job, media: &[String]) -> Result<Job> {
        let _lanes = self.lanes.lock();
        let job = self.store.write(|db| {
            let job = Job { total: media.len() as u32, ..job }.insert(db)?;
            let mut add = db.prepare("INSERT INTO job_items VALUES (?, ?, ?)")?;
            (0u32..).zip(media).try_for_each(|(position, id)| add.execute(params![job.id, position, id]).map(drop))?;
            Ok(job)
        })?;
        self.announce_change(&job);
        Ok(job)
    }
}

impl Run<'_> {
    /// The first item that is neither finished nor deleted.
    pub fn next_item(&self) -> Result<Option<Item>> {
        let first = "SELECT media, position FROM job_items WHERE job = ? ORDER BY position LIMIT 1";
        self.jobs.store.read(|db| {
            let item =
                db.query_one(first, [&self.job.id], |row| Ok(Item { media: row.get(0)?, position: row.get(1)? }));
            Ok(item.optional()?)
        })
    }

    /// Stores an item's outcome and ticks it off in one transaction, so that a restart does not repeat it.
    pub fn finish_item(&mut self, item: &Item, change: impl FnOnce(&Transaction) -> Result<()>) -> Result<()> {
        let (id, done) = (self.job.id.clone(), item.position + 1);
        let finish = |db: &Transaction| {
            let was_listed =
                db.execute("DELETE FROM job_items WHERE job = ? AND position = ?", params![id, item.position])? > 0;
            if was_listed { change(db) } else { Ok(()) }
        };
        self.commit_then(done, finish, |()| {})?;
        self.progress(done)
    }
}
