//! Gives detections lasting identities. It has no I/O and no clock: time comes with each frame.

mod motion;
mod tracker;

use serde::{Deserialize, Serialize};

pub use self::tracker::{Tracker, iou, least_useful_score};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detection {
    pub label: String,
    pub score: f32,
    /// In display pixels, inside the picture.
    pub bounds: [f32; 4],
}
