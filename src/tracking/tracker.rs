//! Gives detections stable numbers, after ByteTrack (Zhang et al., 2022): sure detections are
//! matched first, and doubtful ones then keep tracks alive through blur and occlusion.
//!
//! Detections may be a third of a second apart, so what is left is matched again with enlarged boxes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Detection;
use super::motion::Motion;

/// A track that is not seen for this long has ended, unless no detection was tried in between.
const MAX_LOST_SECS: f64 = 2.0;
const DOUBTFUL_SCORE: f32 = 0.2;
/// A second box over the same object starts no track, unless the detector is this sure of it.
const CERTAIN_SCORE: f32 = 0.9;
const DUPLICATE_OVERLAP: f32 = 0.7;

/// Which detections may go to which tracks, in one stage of matching.
struct MatchingStage {
    takes_sure: bool,
    needs_same_label: bool,
    /// Boxes grow by this share of their size on every side.
    margin: f32,
    overlap: fn([f32; 4], [f32; 4]) -> f32,
    min_overlap: f32,
}

const STAGES: [MatchingStage; 5] = [
    MatchingStage { takes_sure: true, needs_same_label: true, margin: 0.0, overlap: iou, min_overlap: 0.25 },
    MatchingStage { takes_sure: true, needs_same_label: false, margin: 0.0, overlap: iou, min_overlap: 0.6 },
    MatchingStage { takes_sure: true, needs_same_label: true, margin: 0.5, overlap: iou, min_overlap: 0.15 },
    // Something that comes into view, or leaves it, is a sliver in one frame and whole in the next.
    MatchingStage {
        takes_sure: true,
        needs_same_label: true,
        margin: 0.5,
        overlap: share_of_smaller,
        min_overlap: 0.5,
    },
    MatchingStage { takes_sure: false, needs_same_label: true, margin: 0.0, overlap: iou, min_overlap: 0.4 },
];

#[derive(Serialize, Deserialize)]
struct TrackState {
    id: u64,
    motion: Motion,
    last_seen_secs: f64,
    /// The sum of scores for each label that it has been seen as.
    votes: BTreeMap<String, f32>,
}

#[derive(Serialize, Deserialize)]
pub struct Tracker {
    pub threshold: f32,
    tracks: Vec<TrackState>,
    tracks_started: u64,
    last_step_secs: f64,
}

impl Tracker {
    pub fn new(threshold: f32) -> Self {
        Self { threshold, tracks: Vec::new(), tracks_started: 0, last_step_secs: 0.0 }
    }

    pub fn is_following(&self, id: u64) -> bool {
        self.tracks.iter().any(|track| track.id == id)
    }

    pub fn velocity(&self, id: u64) -> Option<[f32; 4]> {
        self.tracks.iter().find(|track| track.id == id).map(|track| track.motion.velocity())
    }

    /// Takes one frame's detections. Returns those at or above the threshold, each with its
    /// track's id and its track's likeliest label, in order of id.
    pub fn step(&mut self, time_secs: f64, mut detections: Vec<Detection>) -> Vec<(u64, Detection)> {
        self.tracks.retain(|track| {
            track.last_seen_secs == self.last_step_secs || time_secs - track.last_seen_secs <= MAX_LOST_SECS
        });
        self.last_step_secs = time_secs;
        detections.retain(|detection| detection.score >= least_useful_score(self.threshold));
        detections.sort_by(|a, b| b.score.total_cmp(&a.score));
        let detections = without_duplicates(detections);
        let owners = self.associate(time_secs, &detections);

        let mut reported = Vec::new();
        for (detection, owner) in detections.into_iter().zip(owners) {
            let is_sure = detection.score >= self.threshold;
            let Some(track) = owner.or_else(|| is_sure.then(|| self.start(time_secs, &detection))) else { continue };
            let track = &mut self.tracks[track];
            if owner.is_some() {
                track.motion.observe(detection.bounds, (time_secs - track.last_seen_secs) as f32);
            }
            track.last_seen_secs = time_secs;
            *track.votes.entry(detection.label.clone()).or_default() += detection.score;
            let likeliest = track.votes.iter().max_by(|a, b| a.1.total_cmp(b.1)).map(|(label, _)| label.clone());
            if is_sure {
                reported.push((track.id, Detection { label: likeliest.unwrap_or_default(), ..detection }));
            }
        }
        reported.sort_by_key(|(id, _)| *id);
        reported
    }

    fn start(&mut self, time_secs: f64, detection: &Detection) -> usize {
        self.tracks_started += 1;
        self.tracks.push(TrackState {
            id: self.tracks_started,
            motion: Motion::new(detection.bounds),
            last_seen_secs: time_secs,
            votes: BTreeMap::new(),
        });
        self.tracks.len() - 1
    }

    /// For each detection, its track's place in `tracks`. The best pairs are taken first.
    fn associate(&self, time_secs: f64, detections: &[Detection]) -> Vec<Option<usize>> {
        let mut owners = vec![None; detections.len()];
        for stage in STAGES {
            let mut pairs = Vec::new();
            for (place, track) in self.tracks.iter().enumerate().filter(|(place, _)| !owners.contains(&Some(*place))) {
                let unseen_secs = (time_secs - track.last_seen_secs) as f32;
                let expected = grown(track.motion.predict(unseen_secs), stage.margin);
                for (index, detection) in detections.iter().enumerate() {
                    let is_eligible = (detection.score >= self.threshold) == stage.takes_sure
                        && (!stage.needs_same_label || track.votes.contains_key(&detection.label));
                    let overlap = (stage.overlap)(expected, grown(detection.bounds, stage.margin));
                    if is_eligible && overlap >= stage.min_overlap {
                        // Of two tracks that fit, the one seen more lately is the likelier.
                        pairs.push((overlap * detection.score / (1.0 + unseen_secs), index, place));
                    }
                }
            }
            pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (_, index, place) in pairs {
                if owners[index].is_none() && !owners.contains(&Some(place)) {
                    owners[index] = Some(place);
                }
            }
        }
        owners
    }
}

pub fn least_useful_score(threshold: f32) -> f32 {
    DOUBTFUL_SCORE.min(threshold)
}

/// `detections` is surest first.
fn without_duplicates(detections: Vec<Detection>) -> Vec<Detection> {
    let mut kept: Vec<Detection> = Vec::new();
    for detection in detections {
        let lies_in = |other: &Detection| {
            other.label == detection.label
                && intersection(other.bounds, detection.bounds) > DUPLICATE_OVERLAP * area(detection.bounds)
        };
        if detection.score >= CERTAIN_SCORE || !kept.iter().any(lies_in) {
            kept.push(detection);
        }
    }
    kept
}

fn grown([x0, y0, x1, y1]: [f32; 4], margin: f32) -> [f32; 4] {
    let (across, down) = ((x1 - x0) * margin, (y1 - y0) * margin);
    [x0 - across, y0 - down, x1 + across, y1 + down]
}

fn area([x0, y0, x1, y1]: [f32; 4]) -> f32 {
    (x1 - x0).max(0.0) * (y1 - y0).max(0.0)
}

fn intersection(a: [f32; 4], b: [f32; 4]) -> f32 {
    area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])])
}

pub fn iou(a: [f32; 4], b: [f32; 4]) -> f32 {
    intersection(a, b) / (area(a) + area(b) - intersection(a, b)).max(f32::MIN_POSITIVE)
}

fn share_of_smaller(a: [f32; 4], b: [f32; 4]) -> f32 {
    intersection(a, b) / area(a).min(area(b)).max(f32::MIN_POSITIVE)
}
