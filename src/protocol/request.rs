//! Requests on the socket.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_value::Value;

use super::{ChatRequest, Encoding, FollowLive, LiveFrame, OpenLive, Propagate, Rle, Role, Track, UpdateLive};
use crate::error::{Code, Result, fail};

pub type RequestId = i64;

/// The variant is the request's `op`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[schemars(tag = "op")]
pub enum Request {
    Ping {},
    Cancel {
        target: RequestId,
    },
    Subscribe {
        topic: String,
        after: Option<Cursor>,
    },
    Unsubscribe {
        topic: String,
    },
    Publish {
        topic: String,
        #[schemars(with = "Option<serde_json::Value>")]
        data: Option<Value>,
        terminal: Option<bool>,
    },
    Prepare(Prepare),
    Suggest(Suggest),
    Chat(Box<ChatRequest>),
    #[serde(rename = "job.pause")]
    PauseJob {
        job: String,
    },
    #[serde(rename = "job.resume")]
    ResumeJob {
        job: String,
    },
    #[serde(rename = "job.cancel")]
    CancelJob {
        job: String,
    },
    #[serde(rename = "job.move")]
    MoveJob {
        job: String,
        before: Option<String>,
    },
    #[serde(rename = "job.update")]
    UpdateJob(Analyze),
    #[serde(rename = "jobs.clear")]
    ClearJobs {},
    Analyze(Analyze),
    Propagate(Propagate),
    #[serde(rename = "layer.create")]
    CreateLayer {
        media: String,
        name: String,
    },
    #[serde(rename = "layer.rename")]
    RenameLayer {
        layer: String,
        name: String,
    },
    #[serde(rename = "layer.continue")]
    ContinueLayer {
        layer: String,
    },
    #[serde(rename = "layer.delete")]
    DeleteLayer {
        layer: String,
        force: Option<bool>,
    },
    #[serde(rename = "track.update")]
    UpdateTrack {
        layer: String,
        track: Track,
        name: Option<String>,
        label: Option<String>,
    },
    #[serde(rename = "track.merge")]
    MergeTracks {
        layer: String,
        tracks: Vec<Track>,
        into: Track,
    },
    #[serde(rename = "track.split")]
    SplitTrack {
        layer: String,
        track: Track,
        frame: u32,
    },
    #[serde(rename = "track.delete")]
    DeleteTrack {
        layer: String,
        track: Track,
    },
    #[serde(rename = "object.set")]
    SetObject(SetObject),
    #[serde(rename = "object.delete")]
    DeleteObject {
        layer: String,
        frame: u32,
        track: Track,
    },
    Undo {
        media: String,
    },
    Redo {
        media: String,
    },
    #[serde(rename = "live.open")]
    OpenLive(OpenLive),
    #[serde(rename = "live.frame")]
    LiveFrame(LiveFrame),
    #[serde(rename = "live.update")]
    UpdateLive(UpdateLive),
    #[serde(rename = "live.follow")]
    FollowLive(FollowLive),
    #[serde(rename = "live.unfollow")]
    UnfollowLive {
        name: String,
        track: Track,
    },
    #[serde(rename = "live.close")]
    CloseLive {
        name: String,
    },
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

impl Request {
    /// The request's id, where one can be read, and the request.
    pub fn parse(encoding: Encoding, message: &[u8]) -> (Option<RequestId>, Result<Self>) {
        match Self::split(encoding, message) {
            Ok((id, fields)) => (id, Self::from_fields(fields)),
            Err(error) => (None, Err(error)),
        }
    }

    fn split(encoding: Encoding, message: &[u8]) -> Result<(Option<RequestId>, BTreeMap<Value, Value>)> {
        let Value::Map(mut fields) = encoding.decode(message)? else {
            fail!(BadRequest, "a request is a map with `id` and `op`")
        };
        let id = fields.remove(&Value::String("id".into())).unwrap_or(Value::Unit);
        Ok((id.deserialize_into().map_err(|_| Code::BadRequest.because("`id` must be an integer"))?, fields))
    }

    fn from_fields(mut fields: BTreeMap<Value, Value>) -> Result<Self> {
        let Some(op @ Value::String(_)) = fields.remove(&Value::String("op".into())) else {
            fail!(BadRequest, "a request needs `op`, a string")
        };
        // Serde's own `tag` would buffer the fields, and lose the name of the one that is wrong.
        serde_path_to_error::deserialize(Value::Map(BTreeMap::from([(op, Value::Map(fields))]))).map_err(|error| {
            let cause = error.inner().to_string();
            Code::BadRequest.because(match cause.strip_prefix("Unknown variant") {
                Some(rest) if error.path().iter().len() == 0 => format!("unknown op{rest}"),
                _ => format!("{}: {cause}", error.path()),
            })
        })
    }

    pub fn needs(&self) -> Role {
        match self {
            Self::Ping {} | Self::Cancel { .. } | Self::Subscribe { .. } | Self::Unsubscribe { .. } => Role::View,
            _ => Role::Full,
        }
    }

    pub fn slot(&self) -> Option<&Slot> {
        match self {
            Self::Prepare(Prepare { slot, .. }) | Self::Suggest(Suggest { slot, .. }) => slot.as_ref(),
            _ => None,
        }
    }
}
