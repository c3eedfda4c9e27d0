//! The second pass: detections in, a result for every frame out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::layers::{ModelOutput, OutputObject};
use crate::media::Index;
use crate::protocol::Track;
use crate::tracking::{Detection, Tracker};

/// This is a job's checkpoint, so a change to it needs a store migration.
#[derive(Serialize, Deserialize)]
pub struct ResultBuilder {
    tracker: Tracker,
    /// The layer's number for each track that is being followed.
    numbers: BTreeMap<u64, Track>,
    /// The last detected frame, and its objects.
    previous: Option<(u32, Vec<OutputObject>)>,
    /// Whether `previous` is a frame that was skipped, from which nothing can be interpolated.
    #[serde(default)]
    has_skipped: bool,
}

impl ResultBuilder {
    pub fn new(threshold: f32) -> Self {
        Self { tracker: Tracker::new(threshold), numbers: BTreeMap::new(), previous: None, has_skipped: false }
    }

    /// The first frame that has no result yet, once any has.
    pub fn next_frame(&self) -> Option<u32> {
        self.previous.as_ref().map(|(frame, _)| frame + 1)
    }

    /// Takes up the tracks of a frame's stored objects.
    pub fn start_from(&mut self, frame: u32, time_secs: f64, objects: Vec<OutputObject>) {
        let detections = objects.iter().map(|object| Detection {
            label: object.label.clone(),
            score: object.score,
            bounds: object.bounds,
        });
        for (id, detection) in self.tracker.step(time_secs, detections.collect()) {
            self.numbers.extend(
                objects.iter().find(|object| object.bounds == detection.bounds).map(|object| (id, object.track)),
            );
        }
        self.previous = Some((frame, objects));
    }

    /// The frames since the last detected one, up to and including this one, get no results.
    pub fn skip_to(&mut self, frame: u32) {
        (self.previous, self.has_skipped) = (Some((frame, Vec::new())), true);
    }

    pub fn set_threshold(&mut self, threshold: f32) {
        self.tracker.threshold = threshold;
    }

    /// Of each edge of a track's box, in pixels a second.
    pub fn velocity(&self, track: Track) -> [f32; 4] {
        self.numbers
            .iter()
            .find(|(_, number)| **number == track)
            .and_then(|(id, _)| self.tracker.velocity(*id))
            .unwrap_or_default()
    }

    /// One detected frame's objects.
    pub fn objects(
        &mut self,
        time_secs: f64,
        detections: Vec<Detection>,
        mut new_track: impl FnMut() -> Result<Track>,
    ) -> Result<Vec<OutputObject>> {
        let mut objects = Vec::new();
        for (id, Detection { label, score, bounds }) in self.tracker.step(time_secs, detections) {
            let track = self.numbers.get(&id).map_or_else(&mut new_track, |track| Ok(*track))?;
            self.numbers.insert(id, track);
            objects.push(OutputObject {
                track,
                label,
                score,
                bounds: bounds.map(to_hundredths),
                is_interpolated: false,
                rle: None,
            });
        }
        self.numbers.retain(|id, _| self.tracker.is_following(*id));

        Ok(objects)
    }

    /// Results for the frames since the last detected one, up to and including this one.
    pub fn step(
        &mut self,
        index: &Index,
        frame: u32,
        detections: Vec<Detection>,
        new_track: impl FnMut() -> Result<Track>,
    ) -> Result<Vec<ModelOutput>> {
        let time_secs = index.time_secs(frame);
        let objects = self.objects(time_secs, detections, new_track)?;
        let previous = self.previous.replace((frame, objects.clone())).filter(|_| !self.has_skipped);
        self.has_skipped = false;
        let mut outputs =
            previous.map_or_else(Vec::new, |(start, before)| interpolated(index, (start, &before), (frame, &objects)));
        outputs.push(ModelOutput { frame, time_secs, objects });
        Ok(outputs)
    }
}

/// Results for the frames between two detected ones.
pub fn interpolated(
    index: &Index,
    (start, before): (u32, &[OutputObject]),
    (end, after): (u32, &[OutputObject]),
) -> Vec<ModelOutput> {
    let between = (start + 1..end).map(|frame| {
        let time_secs = index.time_secs(frame);
        let share = (time_secs - index.time_secs(start)) / (index.time_secs(end) - index.time_secs(start));
        ModelOutput { frame, time_secs, objects: interpolate(before, after, share as f32) }
    });
    between.collect()
}

/// The objects `share` of the way from one detected frame to the next. One that is in only one of
/// them stays still for the nearer half.
fn interpolate(before: &[OutputObject], after: &[OutputObject], share: f32) -> Vec<OutputObject> {
    let (nearer, further, distance) = if share <= 0.5 { (before, after, share) } else { (after, before, 1.0 - share) };
    let between = |near: &OutputObject| {
        let far = further.iter().find(|far| far.track == near.track).unwrap_or(near);
        let mix = |near: f32, far: f32| near + (far - near) * distance;
        let bounds = std::array::from_fn(|edge| to_hundredths(mix(near.bounds[edge], far.bounds[edge])));
        OutputObject { score: mix(near.score, far.score), bounds, is_interpolated: true, rle: None, ..near.clone() }
    };
    nearer.iter().map(between).collect()
}

fn to_hundredths(pixels: f32) -> f32 {
    (pixels * 100.0).round() / 100.0
}
