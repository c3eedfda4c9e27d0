//! Model output as it is stored: one row for each frame that was analysed.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Layer, View};
use crate::error::Result;
use crate::protocol::{FrameResult, Object, Origin, Rle, Track};

pub struct ModelOutput {
    pub frame: u32,
    pub time_secs: f64,
    pub objects: Vec<OutputObject>,
}

/// Stored by position, so a change to it needs a store migration.
#[derive(Clone, Serialize, Deserialize)]
pub struct OutputObject {
    pub track: Track,
    pub label: String,
    pub score: f32,
    pub bounds: [f32; 4],
    pub is_interpolated: bool,
    pub rle: Option<Rle>,
}

impl From<OutputObject> for Object {
    fn from(object: OutputObject) -> Self {
        let OutputObject { track, label, score, bounds, is_interpolated, rle } = object;
        Self {
            track,
            label,
            score,
            bounds,
            source: if is_interpolated { Origin::Interpolated } else { Origin::Model },
            rle,
            name: None,
        }
    }
}

impl Layer {
    /// Stores a run of frames, and returns them as readers will see them, with edits applied.
    pub fn append(db: &Connection, id: &str, outputs: &[ModelOutput]) -> Result<Vec<FrameResult>> {
        let mut statement =
            db.prepare_cached("INSERT INTO results (layer, frame, time_secs, objects) VALUES (?, ?, ?, ?)")?;
        for output in outputs {
            statement.execute(params![id, output.frame, output.time_secs, rmp_serde::to_vec(&output.objects)?])?;
        }
        Self::touch(db, id)?;
        match (outputs.first(), outputs.last()) {
            (Some(first), Some(last)) => View::new(db, Self::find(db, id)?).collect(first.frame..=last.frame),
            _ => Ok(Vec::new()),
        }
    }
}
