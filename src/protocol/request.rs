//! Requests on the socket.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_value::Value;

use super::{Encoding, Rle, Track};
use crate::error::{Code, Result, fail};

pub type RequestId = i64;

/// A request whose fields have not yet been read as those of its op.
pub struct Envelope {
    pub op: String,
    fields: BTreeMap<Value, Value>,
}

impl Envelope {
    /// The request's id, where one can be read, and the rest of it.
    pub fn parse(encoding: Encoding, message: &[u8]) -> (Option<RequestId>, Result<Self>) {
        let (id, mut fields) = match Self::split(encoding, message) {
            Ok(parts) => parts,
            Err(error) => return (None, Err(error)),
        };
        match fields.remove(&Value::String("op".into())) {
            Some(Value::String(op)) => (id, Ok(Self { op, fields })),
            _ => (id, Err(Code::BadRequest.because("a request needs `op`, a string"))),
        }
    }

    fn split(encoding: Encoding, message: &[u8]) -> Result<(Option<RequestId>, BTreeMap<Value, Value>)> {
        let Value::Map(mut fields) = encoding.decode(message)? else {
            fail!(BadRequest, "a request is a map with `id` and `op`")
        };
        let id = fields.remove(&Value::String("id".into())).unwrap_or(Value::Unit);
        Ok((id.deserialize_into().map_err(|_| Code::BadRequest.because("`id` must be an integer"))?, fields))
    }

    pub fn fields<T: DeserializeOwned>(self) -> Result<T> {
        serde_path_to_error::deserialize(Value::Map(self.fields)).map_err(|error| {
            let place = if error.path().iter().len() == 0 { String::new() } else { format!(".{}", error.path()) };
            Code::BadRequest.because(format!("{}{place}: {}", self.op, error.inner()))
        })
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoFields {}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    pub target: RequestId,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subscribe {
    pub topic: String,
    pub after: Option<Cursor>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unsubscribe {
    pub topic: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    pub topic: String,
    #[schemars(with = "Option<serde_json::Value>")]
    pub data: Option<Value>,
    pub terminal: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfJob {
    pub job: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfMedia {
    pub media: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfLayer {
    pub layer: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfSource {
    pub name: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveJob {
    pub job: String,
    pub before: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateLayer {
    pub media: String,
    pub name: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RenameLayer {
    pub layer: String,
    pub name: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteLayer {
    pub layer: String,
    pub force: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateTrack {
    pub layer: String,
    pub track: Track,
    pub name: Option<String>,
    pub label: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeTracks {
    pub layer: String,
    pub tracks: Vec<Track>,
    pub into: Track,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteTrack {
    pub layer: String,
    pub track: Track,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfObject {
    pub layer: String,
    pub frame: u32,
    pub track: Track,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UnfollowLive {
    pub name: String,
    pub track: Track,
}

/// A place in a topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cursor {
    pub epoch: String,
    pub seq: u64,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prepare {
    pub media: String,
    pub frame: u32,
    pub slot: Option<Slot>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suggest {
    pub media: String,
    pub frame: u32,
    pub points: Option<Vec<Point>>,
    #[serde(rename = "box")]
    pub bounds: Option<[f32; 4]>,
    pub candidates: Option<usize>,
    /// How far, in pixels, a polygon may stray from the mask's edge.
    pub tolerance: Option<f32>,
    pub slot: Option<Slot>,
    pub draft: Option<bool>,
    /// The model's masks as they are, with their specks and pinholes.
    pub raw: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Point {
    pub x: f32,
    pub y: f32,
    /// 1 on the object, 0 off it.
    pub label: u8,
}

/// `analyze` names the `media`, and `job.update` the `job`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Analyze {
    pub media: Option<String>,
    pub job: Option<String>,
    pub preset: Option<String>,
    /// A detector's name. By default, the preset's.
    pub model: Option<String>,
    /// In seconds, compared with frames' times. `end` is exclusive.
    pub start: Option<f64>,
    pub end: Option<f64>,
    pub stride: Option<u32>,
    pub labels: Option<Vec<String>>,
    pub threshold: Option<f64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetObject {
    pub layer: String,
    pub frame: u32,
    pub track: Option<Track>,
    pub label: Option<String>,
    #[serde(rename = "box")]
    pub bounds: Option<[f32; 4]>,
    pub rle: Option<Rle>,
}

/// A newer request with the same slot cancels the older.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a string or an integer")]
pub enum Slot {
    Name(String),
    Number(i64),
}
