//! Whether a layer has all the results that were asked for, and going on where its jobs stopped.

use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use super::state::LayerState;
use super::{Layer, Layers};
use crate::error::{Result, fail};
use crate::jobs::{Job, JobKind, Remainder};

/// Over the layer's jobs that have not reached their end.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Incomplete {
    /// In frames.
    pub done: u32,
    pub total: u32,
    /// Whether a job is still queued, running or paused. Otherwise they were cancelled or failed.
    pub active: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Continued {
    pub jobs: Vec<String>,
}

impl Incomplete {
    pub(super) fn of(db: &Connection, layer: &Layer) -> Result<Option<Self>> {
        let jobs = Job::unfinished(db, &layer.media)?.into_iter().filter(|job| job.layer.as_ref() == Some(&layer.id));
        let active = jobs.map(|job| Self { done: job.done, total: job.total, active: true });
        let stopped =
            owed(db, layer)?.into_iter().map(|rest| Self { done: rest.done, total: rest.total, active: false });
        Ok(active.chain(stopped).reduce(|all, next| Self {
            done: all.done + next.done,
            total: all.total + next.total,
            ..all
        }))
    }
}

/// A propagation is no longer owed once it is undone, or its prompts are deleted or run again.
fn owed(db: &Connection, layer: &Layer) -> Result<Vec<Remainder>> {
    let (state, mut remainders) = (LayerState { db, layer: &layer.id }, Vec::new());
    for rest in Remainder::of_layer(db, &layer.id)? {
        if rest.kind != JobKind::Propagation
            || state.has_prompts_from(rest.settings["pass"].as_i64().unwrap_or_default())?
        {
            remainders.push(rest);
        }
    }
    Ok(remainders)
}

impl Layers {
    pub fn continue_work(&self, id: &str) -> Result<Continued> {
        let (layer, media) = self.find(id)?;
        layer.check_current()?;
        let remainders = self.store.read(|db| owed(db, &layer))?;
        if remainders.is_empty() {
            fail!(Conflict, "the layer has no cancelled or failed work to continue");
        }
        let jobs = remainders.into_iter().map(|rest| Ok(self.jobs.take_up(rest, &media.id, media.version, id)?.id));
        let jobs = jobs.collect::<Result<_>>();
        self.announce(&media.id, &layer.changed());
        Ok(Continued { jobs: jobs? })
    }
}
