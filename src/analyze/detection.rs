//! The first pass: raw detections for a plan's frames, with decoding ahead of inference.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::detectors::detect;
use crate::error::Result;
use crate::tasks::{Task, TaskContext};
use crate::tracking::{Detection, least_useful_score};

/// The plan's detected frames in a range.
#[derive(Serialize, Deserialize)]
pub struct DetectionTask {
    pub(super) plan: Plan,
    pub(super) frames: RangeInclusive<u32>,
}

impl Task for DetectionTask {
    /// A frame that is damaged has `None`.
    type Output = (u32, Option<Vec<Detection>>);

    fn run(self, context: &TaskContext, mut emit: impl FnMut(Self::Output) -> Result<()>) -> Result<()> {
        let (Self { plan, frames }, detector, size) =
            (self, context.detector()?, (context.index.width(), context.index.height()));
        let frames = plan
            .detected_frames(*frames.start())
            .take_while(|frame| frames.contains(frame))
            .map(|frame| (frame, frame));
        context.frames().read_ahead(frames, detector.input_size(size, plan.short_side), |frame, picture| {
            let Some(picture) = picture else { return emit((frame, None)) };
            let mut detections = context.compute(|| detect(&*detector, &picture, size, plan.labels.as_deref()))?;
            detections.retain(|detection| detection.score >= least_useful_score(plan.threshold as f32));
            emit((frame, Some(detections)))
        })
    }
}
