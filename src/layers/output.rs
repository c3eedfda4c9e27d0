//! Model output as it is stored: one row for each frame of each pass.

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::state::LayerState;
use super::stored::{As, StoredMask};
use super::{Layer, View, history};
use crate::error::Result;
use crate::protocol::{FrameResult, Object, Origin, Rle, Track};

/// Other passes are propagations, whose objects are numbered by their place in the request.
pub const DETECTION_PASS: i64 = 0;

#[derive(Serialize, Deserialize)]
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
    /// Empty where a propagation found its object hidden.
    pub bounds: [f32; 4],
    pub is_interpolated: bool,
    #[serde(default, with = "As::<Option<StoredMask>>")]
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
    pub fn append(db: &Connection, id: &str, pass: i64, outputs: &[ModelOutput]) -> Result<Vec<FrameResult>> {
        if pass != DETECTION_PASS {
            history::check_kept(db, pass)?;
        }
        Self::store_outputs(db, id, pass, outputs)?;
        Self::touch(db, id)?;
        match (outputs.first(), outputs.last()) {
            (Some(first), Some(last)) => View::new(db, Self::find(db, id)?).collect(first.frame..=last.frame),
            _ => Ok(Vec::new()),
        }
    }

    /// One pass's objects on a frame, without edits.
    pub fn outputs_on(db: &Connection, id: &str, pass: i64, frame: u32) -> Result<Vec<OutputObject>> {
        Ok(Self::stored_output(db, id, pass, frame)?.map(|output| output.objects).unwrap_or_default())
    }

    pub(super) fn stored_output(db: &Connection, id: &str, pass: i64, frame: u32) -> Result<Option<ModelOutput>> {
        let mut select =
            db.prepare_cached("SELECT time_secs, objects FROM results WHERE layer = ? AND frame = ? AND pass = ?")?;
        let stored: Option<(f64, Vec<u8>)> =
            select.query_one(params![id, frame, pass], |row| row.try_into()).optional()?;
        let Some((time_secs, bytes)) = stored else { return Ok(None) };
        Ok(Some(ModelOutput { frame, time_secs, objects: rmp_serde::from_slice(&bytes)? }))
    }

    /// As `append`, for a layer that nobody has seen yet.
    pub fn store_outputs(db: &Connection, id: &str, pass: i64, outputs: &[ModelOutput]) -> Result<()> {
        let mut insert = db.prepare_cached(
            "INSERT OR REPLACE INTO results (layer, frame, pass, time_secs, objects) VALUES (?, ?, ?, ?, ?)",
        )?;
        for output in outputs {
            // A frame can be reached going forward for one object, and going backward for another.
            let stored = Self::outputs_on(db, id, pass, output.frame)?;
            let objects: Vec<_> = stored.iter().chain(&output.objects).collect();
            insert.execute(params![id, output.frame, pass, output.time_secs, rmp_serde::to_vec(&objects)?])?;
        }
        let state = LayerState { db, layer: id };
        if pass == DETECTION_PASS {
            state.add_detections(outputs.iter().map(|output| (output.frame, &output.objects[..])))?;
        } else if history::is_in_force(db, pass)? {
            outputs.iter().try_for_each(|output| state.add_masks(pass, output.frame, &output.objects))?;
        }
        Ok(())
    }
}
