//! A layer as it is stored and shown.

use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Changed, Incomplete, history};
use crate::error::{Code, Error, Result, fail};
use crate::library::Media;
use crate::protocol::Track;
use crate::runtime::ModelStamp;
use crate::store::{self, Json};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Layer {
    pub id: String,
    pub media: String,
    pub name: String,
    pub revision: u32,
    /// Made on frames that the media's source no longer has.
    pub stale: bool,
    /// Whether it holds a person's edits.
    pub edited: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<Incomplete>,
    /// The media's, when the layer was made.
    pub width: u32,
    pub height: u32,
    pub frames: u32,
    pub created_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelStamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Value>,
    #[serde(skip)]
    pub media_version: u32,
}

impl Layer {
    pub fn new(media: &Media, name: &str) -> Self {
        Self {
            id: crate::ids::new_id(),
            media: media.id.clone(),
            name: name.to_owned(),
            revision: 1,
            stale: false,
            edited: false,
            incomplete: None,
            width: media.width,
            height: media.height,
            frames: media.frames,
            created_at: store::timestamp(),
            model: None,
            settings: None,
            media_version: media.version,
        }
    }

    /// Fills in what its row does not hold.
    pub(super) fn with_state(self, db: &Connection, media: &Media) -> Result<Self> {
        let (edited, incomplete) = (history::has_edits(db, "layer", &self.id)?, Incomplete::of(db, &self)?);
        Ok(Self { stale: media.missing || media.version != self.media_version, edited, incomplete, ..self })
    }

    /// Fails if the layer's frames are not the media's any more.
    pub fn check_current(&self) -> Result<()> {
        if self.stale {
            fail!(
                Conflict,
                "the layer is stale: its source file has changed or gone. It can still be read, but work on a new layer"
            );
        }
        Ok(())
    }

    pub fn insert(&self, db: &Connection) -> Result<()> {
        Media::find(db, &self.media)?;
        db.execute(
            "INSERT INTO layers (id, media, media_version, name, revision, width, height, frames, created_at, model, settings, next_track)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)",
            params![
                self.id, self.media, self.media_version, self.name, self.revision, self.width, self.height, self.frames, self.created_at,
                Json(&self.model), Json(&self.settings)
            ],
        )?;
        Ok(())
    }

    pub fn find(db: &Connection, id: &str) -> Result<Self> {
        db.prepare_cached("SELECT * FROM layers WHERE id = ?")?
            .query_one([id], Self::from_row)
            .optional()?
            .ok_or_else(|| absent(id))
    }

    /// Oldest first.
    pub(super) fn of_media(db: &Connection, media: &str) -> Result<Vec<Self>> {
        let mut statement = db.prepare_cached("SELECT * FROM layers WHERE media = ? ORDER BY rowid")?;
        Ok(statement.query_map([media], Self::from_row)?.collect::<Result<_, _>>()?)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            media: row.get("media")?,
            name: row.get("name")?,
            revision: row.get("revision")?,
            stale: false,
            edited: false,
            incomplete: None,
            width: row.get("width")?,
            height: row.get("height")?,
            frames: row.get("frames")?,
            created_at: row.get("created_at")?,
            model: row.get::<_, Json<_>>("model")?.0,
            settings: row.get::<_, Json<_>>("settings")?.0,
            media_version: row.get("media_version")?,
        })
    }

    /// The announcement of the layer as it is.
    pub fn changed(&self) -> Changed {
        Changed { layer: Some(self.id.clone()), revision: Some(self.revision), ..Changed::default() }
    }

    /// Raises the layer's revision.
    pub fn touch(db: &Connection, id: &str) -> Result<Changed> {
        let mut statement =
            db.prepare_cached("UPDATE layers SET revision = revision + 1 WHERE id = ? RETURNING revision")?;
        let revision = statement.query_one([id], |row| row.get(0)).optional()?.ok_or_else(|| absent(id))?;
        Ok(Changed { layer: Some(id.to_owned()), revision: Some(revision), ..Changed::default() })
    }

    /// A number that the layer has never used. Jobs and people draw from the same counter.
    pub fn new_track(db: &Connection, id: &str) -> Result<Track> {
        Ok(db
            .prepare_cached("UPDATE layers SET next_track = next_track + 1 WHERE id = ? RETURNING next_track - 1")?
            .query_one([id], |row| row.get(0))?)
    }

    /// For results that come numbered already.
    pub fn reserve_tracks(db: &Connection, id: &str, last: Track) -> Result<()> {
        Ok(db.execute("UPDATE layers SET next_track = ? + 1 WHERE id = ?", params![last, id]).map(drop)?)
    }

    pub fn describe_again(db: &Connection, id: &str, name: &str, settings: &Value) -> Result<Changed> {
        db.execute("UPDATE layers SET name = ?, settings = ? WHERE id = ?", params![name, Json(settings), id])?;
        Self::touch(db, id)
    }
}

fn absent(id: &str) -> Error {
    Code::NotFound.because(format!("there is no layer {id:?}; GET /v1/media/ID/layers lists them"))
}
