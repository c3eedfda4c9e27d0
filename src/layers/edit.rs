//! One thing that a person did. It is stored as JSON, so a change to it needs a store migration.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::spans::Spans;
use super::stored::{As, DrawnObject, StoredAnnotation, StoredMask, StoredPrompt};
use crate::protocol::{AnnotationFields, FramePrompt, Object, Rle, Track};

/// Tracks are numbered as they were shown when the edit was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    UpdateTrack {
        track: Track,
        name: Option<String>,
        label: Option<String>,
    },
    MergeTracks {
        tracks: Vec<Track>,
        into: Track,
        label: String,
        /// The frames on which each track's object is the one that stays. It is kept only where an
        /// annotation is about one of the tracks, and must stay on that track's objects.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        kept: Vec<(Track, Spans)>,
        /// With `kept`, the frames on which each track's object gives way.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        dropped: Vec<(Track, Spans)>,
    },
    SplitTrack {
        track: Track,
        frame: u32,
        new_track: Track,
    },
    DeleteTrack {
        track: Track,
    },
    SetObject {
        frame: u32,
        time_secs: f64,
        #[serde(with = "As::<DrawnObject>")]
        object: Object,
        #[serde(default)]
        is_on_old_track: bool,
    },
    DeleteObject {
        frame: u32,
        track: Track,
    },
    SetAnnotation {
        id: String,
        #[serde(rename = "remark", with = "As::<StoredAnnotation>")]
        fields: AnnotationFields,
    },
    DeleteAnnotation {
        id: String,
    },
    /// Its results are stored with this edit's id as their pass.
    Propagate {
        objects: Vec<Followed>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Followed {
    pub track: Track,
    pub label: String,
    pub spans: Vec<Span>,
}

/// A prompt, and the frames around it that it decides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    #[serde(with = "As::<StoredPrompt>")]
    pub prompt: FramePrompt,
    pub first: u32,
    pub last: u32,
    /// The track's mask on the prompt's frame, before.
    #[serde(default, with = "As::<Option<StoredMask>>")]
    pub corrected: Option<Rle>,
    /// Whether its mask replaces what a person drew on the prompt's frame.
    #[serde(default)]
    pub replaces_drawn: bool,
}

impl Edit {
    /// The one frame that this edit bears on.
    pub fn only_frame(&self) -> Option<u32> {
        match self {
            Self::SetObject { frame, .. } | Self::DeleteObject { frame, .. } => Some(*frame),
            _ => None,
        }
    }

    /// The frames that viewers should read again. `None` is all of them.
    pub fn frames(&self) -> Option<RangeInclusive<u32>> {
        match self {
            Self::SetAnnotation { fields, .. } => Some(fields.first..=fields.last),
            _ => self.only_frame().map(|frame| frame..=frame),
        }
    }

    /// Every track that the edit changes or refers to.
    pub fn tracks(&self) -> Vec<Track> {
        match self {
            Self::UpdateTrack { track, .. } | Self::DeleteTrack { track } | Self::DeleteObject { track, .. } => {
                vec![*track]
            }
            Self::MergeTracks { tracks, into, .. } => [&tracks[..], &[*into]].concat(),
            Self::SplitTrack { track, new_track, .. } => vec![*track, *new_track],
            Self::SetObject { object, .. } => vec![object.track],
            Self::Propagate { objects } => objects.iter().map(|object| object.track).collect(),
            Self::SetAnnotation { fields, .. } => fields.track.into_iter().collect(),
            Self::DeleteAnnotation { .. } => Vec::new(),
        }
    }

    /// The track that the edit leaves the person working on.
    pub fn track(&self) -> Option<Track> {
        match self {
            Self::UpdateTrack { track, .. }
            | Self::MergeTracks { into: track, .. }
            | Self::SplitTrack { new_track: track, .. } => Some(*track),
            Self::SetObject { object, .. } => Some(object.track),
            _ => None,
        }
    }

    pub fn description(&self) -> String {
        match self {
            Self::UpdateTrack { track, label: Some(_), .. } => format!("Relabel track {track}"),
            Self::UpdateTrack { track, .. } => format!("Name track {track}"),
            Self::MergeTracks { into, .. } => format!("Merge into track {into}"),
            Self::SplitTrack { track, frame, .. } => format!("Split track {track} at frame {frame}"),
            Self::DeleteTrack { track } => format!("Delete track {track}"),
            Self::SetObject { frame, object, .. } => format!("Draw track {} on frame {frame}", object.track),
            Self::DeleteObject { frame, track } => format!("Remove track {track} from frame {frame}"),
            Self::SetAnnotation { fields, .. } => format!("Annotate frames {} to {}", fields.first, fields.last),
            Self::Propagate { objects } => {
                format!("Track {}", objects.iter().map(|object| &*object.label).collect::<Vec<_>>().join(", "))
            }
            Self::DeleteAnnotation { .. } => "Delete an annotation".to_owned(),
        }
    }
}
