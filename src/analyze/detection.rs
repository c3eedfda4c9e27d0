//! The first pass: raw detections for a plan's frames, with decoding ahead of inference.

use std::ops::RangeInclusive;
use std::path::Path;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::error::Result;
use crate::metrics::METRICS;
use crate::models::detr::{Detr, Found};
use crate::nn::Precision;
use crate::runtime::Model;
use crate::tasks::{Task, TaskContext};
use crate::tracking::{Detection, least_useful_score};

pub const MAX_SIDE_PIXELS: u32 = 1333;

/// An object detection network.
pub trait Detector: Model {
    fn labels(&self) -> &[String];
    fn find(&self, picture: &RgbImage) -> candle_core::Result<Vec<Found>>;
}

impl Model for Detr {
    fn load(folder: &Path, precision: Precision) -> candle_core::Result<Self> {
        Detr::load(folder, precision)
    }
}

impl Detector for Detr {
    fn labels(&self) -> &[String] {
        &self.labels
    }

    fn find(&self, picture: &RgbImage) -> candle_core::Result<Vec<Found>> {
        self.detect(picture)
    }
}

/// The size that the detector sees, by the rule of the checkpoint's own processor.
pub fn input_size((width, height): (u32, u32), short_side: u32) -> (u32, u32) {
    let (short, long) = (f64::from(width.min(height)), f64::from(width.max(height)));
    let wanted = f64::from(short_side).min(f64::from(MAX_SIDE_PIXELS) * short / long);
    let (short, long) = ((wanted.round_ties_even() as u32).max(1), (wanted * long / short) as u32);
    if width <= height { (short, long) } else { (long, short) }
}

/// What is in `picture`, in the pixels of a picture of `size`.
pub fn detect(
    detector: &impl Detector,
    picture: &RgbImage,
    (width, height): (u32, u32),
    labels: Option<&[String]>,
) -> Result<Vec<Detection>> {
    METRICS.detections.inc();
    let scale = [width, height, width, height].map(|length| length as f32);
    let detections = detector.find(picture)?.into_iter().map(|found| Detection {
        label: detector.labels()[found.class].clone(),
        score: found.score,
        bounds: std::array::from_fn(|edge| found.bounds[edge].clamp(0.0, 1.0) * scale[edge]),
    });
    Ok(detections
        .filter(|detection| labels.is_none_or(|labels| labels.contains(&detection.label)))
        .filter(|detection| detection.bounds[0] < detection.bounds[2] && detection.bounds[1] < detection.bounds[3])
        .collect())
}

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
            (self, context.model::<Detr>()?, (context.index.width(), context.index.height()));
        let frames = plan
            .detected_frames(*frames.start())
            .take_while(|frame| frames.contains(frame))
            .map(|frame| (frame, frame));
        context.frames().read_ahead(frames, input_size(size, plan.short_side), |frame, picture| {
            let Some(picture) = picture else { return emit((frame, None)) };
            let mut detections = context.compute(|| detect(&*detector, &picture, size, plan.labels.as_deref()))?;
            detections.retain(|detection| detection.score >= least_useful_score(plan.threshold as f32));
            emit((frame, Some(detections)))
        })
    }
}
