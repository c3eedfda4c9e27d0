//! Everything that decides an analysis's results, fixed when it is queued.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::presets::{MAX_STRIDE, Preset};
use crate::error::{Result, fail};
use crate::media::Index;
use crate::protocol::Analyze;
use crate::runtime::ModelStamp;

/// A segment has at least this many detections, so that it outweighs its seek.
const MIN_SEGMENT_DETECTIONS: usize = 8;
/// With keyframes further apart, decoding some frames twice costs less than leaving workers idle.
const MAX_SEGMENT_DETECTIONS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub preset: String,
    /// Plans from before detectors could be chosen have it only in their layers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelStamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<f64>,
    pub first: u32,
    pub last: u32,
    pub short_side: u32,
    pub stride: u32,
    pub threshold: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Vec<String>>,
}

impl Plan {
    /// `preset` has the request's options in it already.
    pub fn new(
        name: String,
        preset: Preset,
        model: ModelStamp,
        threshold: f64,
        request: &Analyze,
        index: &Index,
    ) -> Result<Self> {
        if [request.start, request.end].into_iter().flatten().any(|secs| !(0.0..f64::INFINITY).contains(&secs)) {
            fail!(BadRequest, "`start` and `end` must be times in seconds, zero or more");
        }
        let first = request.start.map_or(0, |start| index.frames_before(start));
        let end = request.end.map_or(index.frame_count(), |end| index.frames_before(end));
        if first >= end {
            let (from, to) = (index.time_secs(0), index.time_secs(index.frame_count() - 1));
            fail!(
                BadRequest,
                "no frame lies from `start` up to `end`; this media's frames have times from {from} to {to}"
            );
        }
        let frames_per_sec = f64::from(index.frame_count()) / index.duration_secs().max(1e-3);
        // The slack keeps a rate that is whole but for rounding from losing a frame of stride.
        let for_rate = |rate: f64| ((frames_per_sec / rate + 1e-6) as u32).clamp(1, MAX_STRIDE);
        let stride =
            preset.stride.or(preset.detections_per_sec.filter(|_| index.is_video()).map(for_rate)).unwrap_or(1);
        let Preset { short_side, labels, .. } = preset;
        Ok(Self {
            preset: name,
            model: Some(model),
            start: request.start,
            end: request.end,
            first,
            last: end - 1,
            short_side,
            stride,
            threshold,
            labels,
        })
    }

    pub fn title(&self) -> String {
        format!("Analysis ({})", self.preset)
    }

    pub fn frame_count(&self) -> u32 {
        self.last - self.first + 1
    }

    /// The frames to detect that are `from` or later: every `stride` from the first, and the last.
    pub fn detected_frames(&self, from: u32) -> impl Iterator<Item = u32> + use<> {
        let start = self.first + from.saturating_sub(self.first).next_multiple_of(self.stride);
        (start..self.last).step_by(self.stride as usize).chain((from <= self.last).then_some(self.last))
    }

    /// Runs of detected frames that can be decoded apart, since a keyframe lies between each and the next.
    pub fn segments(&self, index: &Index) -> Vec<RangeInclusive<u32>> {
        let (mut segments, mut detections) = (Vec::<RangeInclusive<u32>>::new(), 0);
        for frame in self.detected_frames(self.first) {
            let goes_on = |open: &&mut RangeInclusive<u32>| {
                detections
                    < if index.keyframe_at_or_before(frame) > *open.end() {
                        MIN_SEGMENT_DETECTIONS
                    } else {
                        MAX_SEGMENT_DETECTIONS
                    }
            };
            match segments.last_mut().filter(goes_on) {
                Some(open) => (*open, detections) = (*open.start()..=frame, detections + 1),
                None => {
                    segments.push(frame..=frame);
                    detections = 1;
                }
            }
        }
        segments
    }
}
