//! The propagation job. Each frame depends on the last, so it is one task.

use serde::{Deserialize, Serialize};

use super::Plan;
use super::follower::Follower;
use super::scene::Scene;
use super::schedule::Schedule;
use crate::error::Result;
use crate::jobs::{Run, Runner};
use crate::layers::{Followed, Layer, ModelOutput};
use crate::models::sam2::{Resolution, Sam2};
use crate::protocol::{Binary, Quality};
use crate::tasks::{Bench, Division, Subject, Task, Workshop};

/// Memories are megabytes, so they are saved only this often. A resumed job takes the steps since
/// again, which gives the same memories, and stores nothing twice.
const CHECKPOINT_RESULTS: u32 = 12;

pub struct PropagationRunner {
    pub workshop: Workshop,
    pub model_name: String,
}

impl Runner for PropagationRunner {
    fn run(&self, run: &mut Run) -> Result<()> {
        let (plan, subject): (Plan, _) =
            (serde_json::from_value(run.job.settings.clone())?, self.workshop.subject(run)?);
        let objects = self.workshop.services.layers.propagation(plan.pass)?;
        let job =
            Propagation { subject: &subject, plan: &plan, objects, results_stored: run.job.done, total: run.job.total };
        self.workshop.carry_out(run, &subject, Some(&plan.model), &self.model_name, job)
    }
}

struct Propagation<'a> {
    subject: &'a Subject,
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

impl Division for Propagation<'_> {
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
        self.subject.check_unchanged()?;
        self.results_stored = results_given;
        let is_damaged = output.objects.is_empty();
        if is_damaged {
            self.subject.report_damage(output.frame)?;
        }
        let outputs = Vec::from_iter((!is_damaged).then_some(output));
        run.commit_results(results_given, |db| {
            Ok((
                Layer::append(db, &self.subject.layer.id, self.plan.pass, &outputs)?,
                checkpoint.map(|bytes| bytes.0.into()),
            ))
        })?;
        Ok(true)
    }
}

impl Task for PropagationTask {
    type Output = Progress;

    fn run(self, bench: &Bench, mut emit: impl FnMut(Progress) -> Result<()>) -> Result<()> {
        let (Self { objects, quality, is_raw, mut follower }, model) = (self, bench.model::<Sam2>()?);
        let resolution = if quality == Quality::Full { Resolution::Full } else { Resolution::Draft };
        let (scene, side) = (
            Scene { model: &model, resolution, size: (bench.index.width(), bench.index.height()), is_raw },
            resolution.side_pixels() as u32,
        );
        let steps = Schedule::new(&objects).steps().skip(follower.steps_taken).map(|step| (step.frame, step));
        bench.frames().read_ahead(steps, (side, side), |step, picture| {
            let outputs = bench.compute(|| follower.take(&scene, &objects, &step, picture.as_ref()))?;
            if !step.gives_any_result() {
                return Ok(());
            }
            let checkpoint =
                follower.results_given.is_multiple_of(CHECKPOINT_RESULTS).then(|| rmp_serde::to_vec_named(&follower));
            emit(Progress {
                results_given: follower.results_given,
                output: ModelOutput {
                    frame: step.frame,
                    time_secs: bench.index.time_secs(step.frame),
                    objects: outputs,
                },
                checkpoint: checkpoint.transpose()?.map(|bytes| Binary(bytes.into())),
            })
        })
    }
}
