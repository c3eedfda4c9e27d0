//! The first pass: raw detections for a plan's frames, with decoding ahead of inference.

use std::path::Path;
use std::sync::Arc;

use image::RgbImage;

use super::plan::Plan;
use crate::error::Result;
use crate::media::{FrameReader, Index, Source};
use crate::models::detr::{Detr, Found};
use crate::nn::Precision;
use crate::runtime::{Model, Scheduler, Work};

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

#[derive(Clone, Debug)]
pub struct Detection {
    pub label: String,
    pub score: f32,
    /// In display pixels, inside the picture.
    pub bounds: [f32; 4],
}

/// The size that the detector sees, by the rule of the checkpoint's own processor.
fn input_size((width, height): (u32, u32), short_side: u32) -> (u32, u32) {
    let (short, long) = (f64::from(width.min(height)), f64::from(width.max(height)));
    let wanted = f64::from(short_side).min(f64::from(MAX_SIDE_PIXELS) * short / long);
    let (short, long) = ((wanted.round_ties_even() as u32).max(1), (wanted * long / short) as u32);
    if width <= height { (short, long) } else { (long, short) }
}

/// What is in `picture`, in the pixels of a picture of `size`.
pub fn detect(detector: &impl Detector, picture: &RgbImage, (width, height): (u32, u32)) -> Result<Vec<Detection>> {
    let scale = [width, height, width, height].map(|length| length as f32);
    let detections = detector.find(picture)?.into_iter().map(|found| Detection {
        label: detector.labels()[found.class].clone(),
        score: found.score,
        bounds: std::array::from_fn(|edge| found.bounds[edge].clamp(0.0, 1.0) * scale[edge]),
    });
    Ok(detections
        .filter(|detection| detection.bounds[0] < detection.bounds[2] && detection.bounds[1] < detection.bounds[3])
        .collect())
}

pub struct DetectionPass<'a, D> {
    pub detector: &'a D,
    pub scheduler: &'a Arc<Scheduler>,
    pub work: Work,
    pub source: Source,
    pub index: &'a Arc<Index>,
    pub plan: &'a Plan,
}

impl<D: Detector> DetectionPass<'_, D> {
    /// Calls `found` with each of the plan's detected frames that is `from` or later, in order.
    pub fn run(self, from: u32, mut found: impl FnMut(u32, Vec<Detection>) -> Result<()>) -> Result<()> {
        let size = (self.index.width(), self.index.height());
        let frames = self.plan.detected_frames(from).map(|frame| (frame, frame));
        // Each frame takes a turn of its own, so that other jobs get theirs in between.
        FrameReader::new(self.source, self.index.clone()).read_ahead(
            frames,
            input_size(size, self.plan.short_side),
            |frame, picture| {
                let (mut detections, _) =
                    self.scheduler.run_here(self.work.clone(), || detect(self.detector, &picture, size))?;
                detections.retain(|detection| {
                    self.plan.labels.as_ref().is_none_or(|labels| labels.contains(&detection.label))
                });
                found(frame, detections)
            },
        )
    }
}
