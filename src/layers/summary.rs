//! What one pass over a layer's results says about its tracks and its counts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::spans::Spans;
use crate::error::Result;
use crate::protocol::{FrameResult, Object, Origin, Track};
use crate::runtime::Weighted;

const MAX_BUCKETS: u32 = 500;

pub struct Summary {
    /// In track order.
    pub tracks: Vec<TrackSummary>,
    pub counts: Counts,
}

#[derive(Serialize, JsonSchema)]
pub struct Counts {
    bucket_frames: u32,
    analysed: Spans,
    /// For each label, the most objects in any one frame of each bucket.
    pub labels: BTreeMap<String, Vec<u32>>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct TrackSummary {
    pub track: Track,
    /// The commonest.
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub first: u32,
    pub last: u32,
    pub first_time: f64,
    pub last_time: f64,
    pub frames: u32,
    /// The mean.
    pub score: f64,
    spans: Spans,
    /// The frame and box that show it best.
    #[serde(skip)]
    pub portrait: (u32, [f32; 4]),
    #[serde(skip)]
    portrait_merit: f32,
    #[serde(skip)]
    label_frames: BTreeMap<String, u32>,
}

impl Summary {
    pub fn of_layer(view: &super::View) -> Result<Self> {
        Self::of(|visit| view.for_each(0..=u32::MAX, visit), view.layer.frames)
    }

    /// Summarizes the results that `scan` passes, in frame order, to its argument.
    pub fn of(
        scan: impl FnOnce(&mut dyn FnMut(FrameResult) -> Result<()>) -> Result<()>,
        media_frames: u32,
    ) -> Result<Self> {
        let bucket_frames = media_frames.div_ceil(MAX_BUCKETS);
        let mut counts = Counts { bucket_frames, analysed: Spans::default(), labels: BTreeMap::new() };
        let mut tracks = BTreeMap::new();
        scan(&mut |mut result| {
            counts.analysed.add(result.frame);
            result.objects.sort_by(|a, b| a.label.cmp(&b.label));
            for alike in result.objects.chunk_by(|a, b| a.label == b.label) {
                let buckets = counts
                    .labels
                    .entry(alike[0].label.clone())
                    .or_insert_with(|| vec![0; media_frames.div_ceil(bucket_frames) as usize]);
                let most = &mut buckets[(result.frame / bucket_frames) as usize];
                *most = (alike.len() as u32).max(*most);
            }
            for object in result.objects {
                let start = || TrackSummary {
                    track: object.track,
                    first: result.frame,
                    first_time: result.time,
                    ..TrackSummary::default()
                };
                tracks.entry(object.track).or_insert_with(start).add(result.frame, result.time, object);
            }
            Ok(())
        })?;
        Ok(Self { tracks: tracks.into_values().map(TrackSummary::finish).collect(), counts })
    }
}

impl TrackSummary {
    fn add(&mut self, frame: u32, time: f64, object: Object) {
        (self.last, self.last_time, self.name) = (frame, time, object.name);
        self.frames += 1;
        self.score += f64::from(object.score);
        self.spans.add(frame);
        *self.label_frames.entry(object.label).or_default() += 1;
        let [x0, y0, x1, y1] = object.bounds;
        let merit = object.score.powi(4)
            * ((x1 - x0) * (y1 - y0)).sqrt()
            * if object.source == Origin::Interpolated { 0.1 } else { 1.0 };
        if merit >= self.portrait_merit {
            (self.portrait_merit, self.portrait) = (merit, (frame, object.bounds));
        }
    }

    fn finish(mut self) -> Self {
        self.label =
            std::mem::take(&mut self.label_frames).into_iter().max_by_key(|(_, frames)| *frames).unwrap_or_default().0;
        self.score = (self.score / f64::from(self.frames) * 1e4).round() / 1e4;
        self
    }
}

impl Weighted for Summary {
    fn size_bytes(&self) -> usize {
        let tracks = self.tracks.iter().map(|track| size_of_val(track) + track.spans.size_bytes());
        size_of::<Self>()
            + tracks.chain(self.counts.labels.values().map(|buckets| size_of_val(&buckets[..]))).sum::<usize>()
    }
}
