//! The analysis job. Segments are detected in any order, and tracked in frame order, so the result
//! does not depend on who detected what. Each frame's results are stored with the checkpoint after them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::detection::DetectionTask;
use super::plan::Plan;
use super::results::ResultBuilder;
use crate::error::{Code, Result, fail};
use crate::jobs::{Run, Runner, stopped};
use crate::layers::{DETECTION_PASS, Layer};
use crate::runtime::ModelStamp;
use crate::tasks::{JobExecutor, JobInput, PartitionedJob};
use crate::tracking::Detection;

/// Detections wait in memory for earlier segments', so only this many segments are open at once.
const OPEN_SEGMENTS: usize = 64;

pub struct AnalysisRunner {
    pub executor: JobExecutor,
}

impl Runner for AnalysisRunner {
    fn run(&self, run: &mut Run) -> Result<()> {
        let (plan, input): (Plan, _) = (serde_json::from_value(run.job.settings.clone())?, self.executor.input(run)?);
        let model = self.unchanged_model(plan.model.as_ref().or(input.layer.model.as_ref()), run)?;
        let mut tracking = ResultBuilder::new(plan.threshold as f32);
        match (run.checkpoint()?, run.job.done) {
            (Some(checkpoint), _) => tracking = checkpoint,
            (None, 0) => {}
            // Format 2 kept no checkpoint of a cancelled job.
            (None, done) => {
                let frame = plan.first + done - 1;
                let objects = self
                    .executor
                    .services
                    .store
                    .read(|db| Layer::outputs_on(db, &input.layer.id, DETECTION_PASS, frame))?;
                tracking.start_from(frame, input.index.time_secs(frame), objects);
            }
        }
        let job =
            Analysis { segments: plan.segments(&input.index), input: &input, plan, tracking, early: BTreeMap::new() };
        self.executor.execute_with(run, &input, &model, job)
    }
}

impl AnalysisRunner {
    /// A layer never mixes the results of two sets of weights.
    fn unchanged_model(&self, queued_with: Option<&ModelStamp>, run: &Run) -> Result<ModelStamp> {
        let Some(queued_with) = queued_with else { fail!(Conflict, "this job names no detector; queue it again") };
        let stamping = self.executor.services.detectors.stamp(Some(&queued_with.name));
        match self.executor.runtime.block_on(run.stop.run_until_cancelled(stamping)).ok_or_else(stopped)? {
            Ok(model) if model == *queued_with => Ok(model),
            Err(error) if error.code != Code::BadRequest => Err(error),
            _ => fail!(
                Conflict,
                "since this job was queued, the detector {:?} was replaced or deleted, or `precision` or `device` has changed; queue it again",
                queued_with.name
            ),
        }
    }
}

struct Analysis<'a> {
    input: &'a JobInput,
    plan: Plan,
    segments: Vec<RangeInclusive<u32>>,
    tracking: ResultBuilder,
    /// Detections whose turn has not come.
    early: BTreeMap<u32, Option<Vec<Detection>>>,
}

impl Analysis<'_> {
    fn next_frame(&self) -> u32 {
        self.tracking.next_frame().unwrap_or(self.plan.first)
    }
}

impl PartitionedJob for Analysis<'_> {
    type Task = DetectionTask;

    fn pending(&self) -> Vec<u32> {
        let first = self.segments.partition_point(|segment| *segment.end() < self.next_frame());
        let open = (first as u32..).zip(&self.segments[first..]).take(OPEN_SEGMENTS);
        open.filter(|(_, segment)| !self.early.contains_key(segment.end())).map(|(part, _)| part).collect()
    }

    fn task(&self, _: &Run, part: Option<u32>) -> Result<DetectionTask> {
        let frames = part.map_or(self.plan.first..=self.plan.last, |part| self.segments[part as usize].clone());
        Ok(DetectionTask { plan: self.plan.clone(), frames: self.next_frame().max(*frames.start())..=*frames.end() })
    }

    fn accept(&mut self, run: &mut Run, (frame, detections): (u32, Option<Vec<Detection>>)) -> Result<bool> {
        let is_new = frame >= self.next_frame() && self.early.insert(frame, detections).is_none();
        let JobInput { layer, index, .. } = self.input;
        while let Some((frame, detections)) =
            self.plan.detected_frames(self.next_frame()).next().and_then(|frame| self.early.remove_entry(&frame))
        {
            self.input.check_unchanged()?;
            if detections.is_none() {
                self.input.report_damage(frame)?;
            }
            run.commit_results(frame - self.plan.first + 1, |db| {
                let outputs = match detections {
                    Some(detections) => {
                        self.tracking.step(index, frame, detections, || Layer::new_track(db, &layer.id))?
                    }
                    None => {
                        self.tracking.skip_to(frame);
                        Vec::new()
                    }
                };
                Ok((
                    Layer::append(db, &layer.id, DETECTION_PASS, &outputs)?,
                    Some(rmp_serde::to_vec_named(&self.tracking)?),
                ))
            })?;
        }
        Ok(is_new)
    }
}
