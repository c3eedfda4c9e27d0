//! The first pass: raw detections for a plan's frames, with decoding ahead of inference.

use std::ops::RangeInclusive;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::detectors::detect_in_each;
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
        let mut flush = |batch: Vec<(u32, Option<RgbImage>)>| {
            let pictures = Vec::from_iter(batch.iter().filter_map(|(_, picture)| picture.as_ref()));
            let detect = || detect_in_each(&*detector, &pictures, size, plan.labels.as_deref());
            let mut found = if pictures.is_empty() { Vec::new() } else { context.compute(detect)? };
            for detections in &mut found {
                detections.retain(|detection| detection.score >= least_useful_score(plan.threshold as f32));
            }
            let mut found = found.into_iter();
            batch.into_iter().try_for_each(|(frame, picture)| emit((frame, picture.and_then(|_| found.next()))))
        };
        let mut batch = Vec::new();
        context.frames().read_ahead(frames, detector.input_size(size, plan.short_side), |frame, picture| {
            batch.push((frame, picture));
            if batch.len() < detector.batch_size() { Ok(()) } else { flush(std::mem::take(&mut batch)) }
        })?;
        flush(batch)
    }
}
