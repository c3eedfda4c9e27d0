//! Requests and events of live sources.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Binary, Object, Point, Track};
use crate::error::Error;

/// With neither `url` nor `media`, the source is a camera whose frames come by `live.frame`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenLive {
    pub name: String,
    /// An RTSP stream to pull.
    pub url: Option<Secret>,
    /// A video to replay.
    pub media: Option<String>,
    #[serde(rename = "loop")]
    pub repeats: Option<bool>,
    pub preset: Option<String>,
    /// A detector's name. By default, the preset's.
    pub model: Option<String>,
    pub threshold: Option<f64>,
    pub labels: Option<Vec<String>>,
    pub record: Option<bool>,
    pub question: Option<String>,
}

/// Text that may hold a password.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("(hidden)")
    }
}

/// What is left out stays as it is. A `preset` changes only the model, threshold and labels that came from the last one.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateLive {
    pub name: String,
    pub preset: Option<String>,
    /// A detector's name. Empty for the server's default.
    pub model: Option<String>,
    pub threshold: Option<f64>,
    /// Empty for all.
    pub labels: Option<Vec<String>>,
    pub record: Option<bool>,
    /// Empty for none.
    pub question: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LiveFrame {
    pub name: String,
    /// The sender's counter.
    pub frame: u32,
    /// Seconds since the source opened, at capture.
    pub time: f64,
    /// A JPEG.
    pub image: Binary,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FollowLive {
    pub name: String,
    pub points: Option<Vec<Point>>,
    #[serde(rename = "box")]
    pub bounds: Option<[f32; 4]>,
    pub label: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Following {
    pub track: Track,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    Camera,
    Stream,
    Replay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceState {
    Connecting,
    Online,
    Offline,
    Closing,
}

/// What can change while a source runs. It is stored for streams, so a change to it needs a store migration.
/// Who set a source's threshold, which decides what a new preset or detector does to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ThresholdFrom {
    User,
    #[default]
    Preset,
    Detector,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LiveSettings {
    pub preset: String,
    /// Absent for the server's default detector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub short_side: u32,
    pub threshold: f64,
    #[serde(default)]
    pub threshold_from: ThresholdFrom,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Vec<String>>,
    pub record: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LiveSource {
    pub name: String,
    pub kind: SourceKind,
    pub state: SourceState,
    /// Without its credentials, path or query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media: Option<String>,
    #[serde(flatten)]
    pub settings: LiveSettings,
    pub following: Vec<Track>,
    pub opened_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub height: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_frame_age_secs: Option<f64>,
    /// Why it is offline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LiveSources {
    pub sources: Vec<LiveSource>,
}

#[derive(Serialize, JsonSchema)]
pub struct SourceChanged {
    pub name: String,
}

#[derive(Serialize, JsonSchema)]
pub struct LiveResult {
    pub frame: u32,
    pub time: f64,
    pub width: u32,
    pub height: u32,
    pub captured_at: String,
    /// From the frame's arrival to this result.
    pub latency_ms: f64,
    pub objects: Vec<MovingObject>,
}

#[derive(Serialize, JsonSchema)]
pub struct MovingObject {
    #[serde(flatten)]
    pub object: Object,
    /// Of each edge of the box, in pixels a second.
    pub velocity: [f64; 4],
}

/// Rates and times are over the last few seconds, and counts since the source opened.
#[derive(Serialize, JsonSchema)]
pub struct LiveStats {
    pub input_fps: f64,
    pub analysed_fps: f64,
    pub received: u64,
    pub analysed: u64,
    /// Replaced by a newer frame before their turn.
    pub dropped: u64,
    pub failed: u64,
    /// The median.
    pub latency_ms: f64,
    pub latency_p95_ms: f64,
    /// The median time that one frame had the cores.
    pub detection_ms: f64,
}

#[derive(Serialize, JsonSchema)]
pub struct Offline {
    pub message: String,
    /// Zero for a camera, which is not asked again.
    pub retry_in_secs: f64,
}

/// Something failed, and the source goes on.
#[derive(Serialize, JsonSchema)]
pub struct Warning {
    #[serde(flatten)]
    pub error: Error,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct LivePicture {
    pub frame: u32,
    pub time: f64,
    pub image: Binary,
}

#[derive(Serialize, JsonSchema)]
pub struct LiveToken {
    pub frame: u32,
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct LiveAnswer {
    pub frame: u32,
    pub question: String,
    pub text: String,
}

/// A recorded segment. Both fields are absent where nothing was recorded.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Recorded {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
}
