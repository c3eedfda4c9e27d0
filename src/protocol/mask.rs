//! Masks on the wire.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// COCO's compressed run-length encoding, as pycocotools reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rle {
    /// Height, then width.
    pub size: [u32; 2],
    pub counts: String,
}

/// One piece of a mask. Rings are `x, y` pairs, and do not repeat their first point.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Polygon {
    pub outer: Vec<u32>,
    pub holes: Vec<Vec<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Draft,
    Final,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Mask {
    pub stage: Stage,
    /// 0 is the best candidate.
    pub rank: usize,
    /// The model's estimate of the mask's IoU with the object.
    pub score: f32,
    /// All zero for an empty mask.
    #[serde(rename = "box")]
    pub bounds: [u32; 4],
    pub area: u64,
    pub rle: Rle,
    pub polygons: Vec<Polygon>,
}
