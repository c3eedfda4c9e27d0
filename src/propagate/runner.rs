//! The propagation job.

use std::sync::Arc;

use tokio::runtime::Handle;

use super::follower::{Follower, Scene};
use super::schedule::Schedule;
use super::{Plan, Propagator};
use crate::error::{Result, fail};
use crate::jobs::{Run, Runner};
use crate::layers::{Layer, ModelOutput};
use crate::media::FrameReader;
use crate::models::sam2::{Resolution, Sam2};
use crate::protocol::Quality;
use crate::runtime::{Priority, Work};

/// Memories are megabytes, so they are saved only this often. A resumed job takes the steps since
/// again, which gives the same memories, and stores nothing twice.
const CHECKPOINT_RESULTS: u32 = 12;

pub struct PropagationRunner {
    pub propagator: Arc<Propagator>,
    pub runtime: Handle,
}

impl Runner for PropagationRunner {
    fn run(&self, run: &mut Run) -> Result<()> {
        let Propagator { library, layers, models, scheduler, model_name, .. } = &*self.propagator;
        let plan: Plan = serde_json::from_value(run.job.settings.clone())?;
        let (layer, media) = layers.find(run.job.layer.as_deref().unwrap_or_default())?;
        let source = library.source(&media)?;
        layer.check_current()?;
        if plan.model != models.stamp(model_name) {
            fail!(Conflict, "`segment_model` or `precision` has changed since this job was queued; queue it again");
        }
        let (objects, index) = (layers.propagation(plan.pass)?, library.index_now(&media)?);
        let model = run.wait_for(&self.runtime, models.get::<Sam2>(model_name))?;
        let resolution = if plan.quality == Quality::Full { Resolution::Full } else { Resolution::Draft };
        let (scene, side) = (
            Scene { model: &model, resolution, size: (media.width, media.height), objects: &objects },
            resolution.side_pixels() as u32,
        );

        let mut follower: Follower = run.checkpoint()?.unwrap_or_default();
        let steps = Schedule::new(&objects).steps().skip(follower.steps_taken).map(|step| (step.frame, step));
        let (work, stored_results) = (Work::new(Priority::Job, run.stop.clone()), run.job.done);
        FrameReader::new(source.clone(), index.clone()).read_ahead(steps, (side, side), |step, picture| {
            let (outputs, _) = scheduler.run_here(work.clone(), || follower.take(&scene, &step, &picture))?;
            if outputs.is_empty() || follower.results_given <= stored_results {
                return Ok(());
            }
            source.open()?;
            let output = ModelOutput { frame: step.frame, time_secs: index.time_secs(step.frame), objects: outputs };
            let checkpoint = follower
                .results_given
                .is_multiple_of(CHECKPOINT_RESULTS)
                .then(|| rmp_serde::to_vec_named(&follower))
                .transpose()?;
            run.commit_results(follower.results_given, |db| {
                Ok((Layer::append(db, &layer.id, plan.pass, &[output])?, checkpoint))
            })
        })
    }
}
