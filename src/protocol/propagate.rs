//! The `propagate` request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Point, Rle, Track};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Propagate {
    pub media: String,
    pub objects: Vec<PropagatedObject>,
    pub layer: Option<String>,
    pub first: Option<u32>,
    pub last: Option<u32>,
    pub quality: Option<Quality>,
    /// The model's masks as they are, with their specks and pinholes.
    pub raw: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PropagatedObject {
    /// For a new object. A `track` keeps its own.
    pub label: Option<String>,
    pub track: Option<Track>,
    /// With a `track` and none of these, the track's own objects are the prompts.
    #[serde(default)]
    pub prompts: Vec<FramePrompt>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FramePrompt {
    pub frame: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<Vec<Point>>,
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[f32; 4]>,
    /// Alone, the mask itself. With points or a box, a mask for them to refine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rle: Option<Rle>,
}

impl FramePrompt {
    pub fn has_marks(&self) -> bool {
        self.bounds.is_some() || self.points.as_ref().is_some_and(|points| !points.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    Draft,
    Full,
}
