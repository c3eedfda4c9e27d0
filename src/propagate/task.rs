//! The propagation job. Each frame depends on the last, so it is one task.

use serde::{Deserialize, Serialize};

use super::Plan;
use super::follower::Follower;
use super::mask_tracker::MaskTracker;
use super::schedule::Schedule;
use crate::error::Result;
use crate::jobs::{Run, Runner};
use crate::layers::{Followed, Layer, ModelOutput};
use crate::models::sam2::{Resolution, Sam2};
use crate::protocol::{Binary, Quality};
use crate::tasks::{JobExecutor, JobInput, PartitionedJob, Task, TaskContext};

/// Memories are megabytes, so they are saved only this often. A resumed job takes the steps since
/// again, which gives the same memories, and stores nothing twice.
const CHECKPOINT_RESULTS: u32 = 12;

pub struct PropagationRunner {
    pub executor: JobExecutor,
    pub model_name: String,
}

impl Runner for PropagationRunner {
    fn run(&self, run: &mut Run) -> Result<()> {
        let (plan, input): (Plan, _) = (serde_json::from_value(run.job.settings.clone())?, self.executor.input(run)?);
        let objects = self.executor.services.layers.propagation(plan.pass)?;
        let job =
            Propagation { input: &input, plan: &plan, objects, results_stored: run.job.done, total: run.job.total };
        self.executor.execute(run, &input, Some(&plan.model), &self.model_name, job)
    }
}

struct Propagation<'a> {
    input: &'a JobInput,
    plan: &'a Plan,
    objects: Vec<Followed>,
    results_stored: u32,
    total: u32,
}

#[derive(Serialize, Deserialize)]
pub struct PropagationTask {
    objects: Vec<Followed>,
    quality: Quality,
    is_raw: bool,
    follower: Follower,
}

#[derive(Serialize, Deserialize)]
pub struct Progress {
    /// This one included.
    results_given: u32,
    /// It has no objects if its frame is damaged.
    output: ModelOutput,
    checkpoint: Option<Binary>,
}

impl PartitionedJob for Propagation<'_> {
    type Task = PropagationTask;

    fn pending(&self) -> Vec<u32> {
        (self.results_stored < self.total).then_some(0).into_iter().collect()
    }

    fn task(&self, run: &Run, _: Option<u32>) -> Result<PropagationTask> {
        Ok(PropagationTask {
            objects: self.objects.clone(),
            quality: self.plan.quality,
            is_raw: self.plan.raw,
            follower: run.checkpoint()?.unwrap_or_default(),
        })
    }

    fn accept(&mut self, run: &mut Run, Progress { results_given, output, checkpoint }: Progress) -> Result<bool> {
        if results_given != self.results_stored + 1 {
            return Ok(false);
        }
        self.input.check_unchanged()?;
        self.results_stored = results_given;
        let is_damaged = output.objects.is_empty();
        if is_damaged {
            self.input.report_damage(output.frame)?;
        }
        let outputs = Vec::from_iter((!is_damaged).then_some(output));
        run.commit_results(results_given, |db| {
            Ok((
                Layer::append(db, &self.input.layer.id, self.plan.pass, &outputs)?,
                checkpoint.map(|bytes| bytes.0.into()),
            ))
        })?;
        Ok(true)
    }
}

impl Task for PropagationTask {
    type Output = Progress;

    fn run(self, context: &TaskContext, mut emit: impl FnMut(Progress) -> Result<()>) -> Result<()> {
        let (Self { objects, quality, is_raw, mut follower }, model) = (self, context.model::<Sam2>()?);
        let resolution = if quality == Quality::Full { Resolution::Full } else { Resolution::Draft };
        let (tracker, side) = (
            MaskTracker { model: &model, resolution, size: (context.index.width(), context.index.height()), is_raw },
            resolution.side_pixels() as u32,
        );
        let steps = Schedule::new(&objects).steps().skip(follower.steps_taken).map(|step| (step.frame, step));
        context.frames().read_ahead(steps, (side, side), |step, picture| {
            let outputs = context.compute(|| follower.take(&tracker, &objects, &step, picture.as_ref()))?;
            if !step.gives_any_result() {
                return Ok(());
            }
            let checkpoint =
                follower.results_given.is_multiple_of(CHECKPOINT_RESULTS).then(|| rmp_serde::to_vec_named(&follower));
            emit(Progress {
                results_given: follower.results_given,
                output: ModelOutput {
                    frame: step.frame,
                    time_secs: context.index.time_secs(step.frame),
                    objects: outputs,
                },
                checkpoint: checkpoint.transpose()?.map(|bytes| Binary(bytes.into())),
            })
        })
    }
}
