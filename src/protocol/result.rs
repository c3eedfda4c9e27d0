//! The one shape that all results have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::Rle;

/// An object's number. It is never reused within a layer.
pub type Track = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FrameResult {
    pub frame: u32,
    /// In seconds.
    pub time: f64,
    pub objects: Vec<Object>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Object {
    pub track: Track,
    pub label: String,
    #[serde(serialize_with = "as_decimal")]
    pub score: f32,
    #[serde(rename = "box", serialize_with = "as_decimals")]
    pub bounds: [f32; 4],
    pub source: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rle: Option<Rle>,
    /// The name that a person gave the track.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Model,
    Interpolated,
    Human,
}

/// What a person says of a range of frames.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnnotationFields {
    pub kind: AnnotationKind,
    #[serde(default)]
    pub label: String,
    pub first: u32,
    pub last: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub track: Option<Track>,
    /// The layer that `track` is in. By default, the media's newest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AnnotationKind {
    Event,
    /// Leaves the frames, or one track in them, out of exports.
    Exclude,
    Custom,
}

/// The double with the float's shortest digits, so that MessagePack and JSON give the same number.
fn decimal(value: f32) -> f64 {
    value.to_string().parse().unwrap_or_default()
}

fn as_decimal<S: Serializer>(value: &f32, serializer: S) -> Result<S::Ok, S::Error> {
    decimal(*value).serialize(serializer)
}

fn as_decimals<S: Serializer>(values: &[f32; 4], serializer: S) -> Result<S::Ok, S::Error> {
    values.map(decimal).serialize(serializer)
}
