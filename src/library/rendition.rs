//! The job that makes media playable.

use std::sync::Arc;
use std::time::Instant;

use rusqlite::params;

use super::{Library, Media};
use crate::error::{Result, fail};
use crate::jobs::{Job, JobKind, Run, Runner};
use crate::media::rendition;

use crate::runtime::{Priority, Scheduler, Work};
use crate::store::Folder;

pub struct RenditionRunner {
    pub library: Arc<Library>,
    pub scheduler: Arc<Scheduler>,
}

impl Runner for RenditionRunner {
    fn run(&self, run: &mut Run) -> Result<()> {
        let (library, store) = (&self.library, &self.library.store);
        let media = library.find(run.job.only_media()?)?;
        let (source, index) = (library.source(&media)?, library.index_now(&media)?);
        let staged = store.stage()?;
        // Someone is waiting to watch, so this gives way to clicks and chat, but not to other jobs.
        let (work, mut resumed) = (Work::new(Priority::Prefetch, run.stop.clone()), Instant::now());
        rendition::write(&source, &index, staged.path(), |done| {
            self.scheduler.give_way(&work, resumed.elapsed());
            resumed = Instant::now();
            run.progress(done)
        })?;
        source.open()?;
        staged.as_file().sync_all()?;
        run.commit(media.frames, |db| {
            store.keep(staged, Folder::Renditions, &media.id)?;
            Ok(db.execute(
                "UPDATE media SET rendition_type = ? WHERE id = ?",
                params![rendition::content_type(&index), media.id],
            )?)
        })?;
        library.announce(&media.id);
        Ok(())
    }
}

impl Library {
    pub(super) fn replace_lost_rendition(&self, media: &Media) -> Result<Media> {
        self.jobs.submit(|db| {
            let is_lost = !self.store.path(Folder::Renditions, &media.id).exists();
            let forget = "UPDATE media SET rendition_type = NULL WHERE id = ? AND rendition_type IS NOT NULL";
            let was_stored = is_lost && db.execute(forget, [&media.id])? > 0;
            Ok(was_stored.then(|| Job::new(JobKind::Rendition, &media.id, media.version, media.frames)))
        })?;
        self.announce(&media.id);
        self.stored(&media.id)
    }

    /// Queues another attempt after a rendition failed or was cancelled. It blocks.
    pub fn retry_rendition(&self, id: &str) -> Result<Job> {
        self.source(&self.find(id)?)?;
        let mut unfinished = None;
        let queued = self.jobs.submit(|db| {
            let media = Media::find(db, id)?;
            if media.playable {
                fail!(Conflict, "the media is playable already");
            }
            unfinished = Job::unfinished(db, id)?.into_iter().find(|job| job.kind == JobKind::Rendition);
            Ok(unfinished.is_none().then(|| Job::new(JobKind::Rendition, id, media.version, media.frames)))
        })?;
        self.announce(id);
        Ok(queued.or(unfinished).expect("a job was found or queued"))
    }
}
