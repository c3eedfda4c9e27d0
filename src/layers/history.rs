//! Each media item's log of edits, with one undo history for all its layers and annotations.

use std::ops::RangeInclusive;

use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::Serialize;

use super::edit::{Edit, Followed};
use super::{Changed, Layer, Layers};
use crate::error::{Result, fail};
use crate::library::Media;
use crate::store::Json;

pub struct Entry {
    pub id: i64,
    pub media_version: u32,
    /// `None` for annotations.
    pub layer: Option<String>,
    pub edit: Edit,
}

/// What `undo` and `redo` would do.
#[derive(Serialize, JsonSchema)]
pub struct History {
    undo: Option<String>,
    redo: Option<String>,
}

impl Entry {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            media_version: row.get("media_version")?,
            layer: row.get("layer")?,
            edit: row.get::<_, Json<_>>("edit")?.0,
        })
    }

    fn changed(&self, db: &Connection) -> Result<Changed> {
        let changed = self.layer.as_ref().map_or(Ok(Changed::default()), |layer| Layer::touch(db, layer))?;
        let (first, last) = self.edit.frames().map(RangeInclusive::into_inner).unzip();
        Ok(Changed { first, last, track: self.edit.track(), ..changed })
    }
}

/// Adds an edit. What had been undone can no longer be redone.
pub fn record(db: &Connection, media: &Media, layer: Option<&str>, edit: Edit) -> Result<Changed> {
    Media::find(db, &media.id)?;
    db.execute("DELETE FROM results WHERE (layer, pass) IN (SELECT layer, id FROM edits WHERE media = ? AND is_undone AND frame IS NULL)", [&media.id])?;
    db.execute("DELETE FROM edits WHERE media = ? AND is_undone", [&media.id])?;
    let insert =
        "INSERT INTO edits (media, media_version, layer, frame, edit, is_undone) VALUES (?, ?, ?, ?, ?, FALSE)";
    db.execute(insert, params![media.id, media.version, layer, edit.only_frame(), Json(&edit)])?;
    Entry { id: db.last_insert_rowid(), media_version: media.version, layer: layer.map(str::to_owned), edit }
        .changed(db)
}

/// Records a propagation's prompts, and returns its pass.
pub fn record_propagation(
    db: &Connection,
    media: &Media,
    layer: &str,
    objects: Vec<Followed>,
) -> Result<(i64, Changed)> {
    record(db, media, Some(layer), Edit::Propagate { objects }).map(|changed| (db.last_insert_rowid(), changed))
}

pub fn check_kept(db: &Connection, pass: i64) -> Result<()> {
    if !db.prepare_cached("SELECT 1 FROM edits WHERE id = ?")?.exists([pass])? {
        fail!(Conflict, "this propagation was undone");
    }
    Ok(())
}

/// The edits in force that bear on these frames of a layer, in order.
pub fn of_layer(db: &Connection, layer: &str, frames: &RangeInclusive<u32>) -> Result<Vec<Entry>> {
    let mut statement = db.prepare_cached(
        "SELECT * FROM edits WHERE layer = ?1 AND frame IS NULL AND NOT is_undone
         UNION ALL SELECT * FROM edits WHERE layer = ?1 AND frame BETWEEN ?2 AND ?3 AND NOT is_undone ORDER BY id",
    )?;
    Ok(statement.query_map(params![layer, frames.start(), frames.end()], Entry::from_row)?.collect::<Result<_, _>>()?)
}

/// The media's edits in force to whole tracks and to annotations, in order.
pub fn of_media(db: &Connection, media: &str) -> Result<Vec<Entry>> {
    let mut statement =
        db.prepare_cached("SELECT * FROM edits WHERE media = ? AND frame IS NULL AND NOT is_undone ORDER BY id")?;
    Ok(statement.query_map([media], Entry::from_row)?.collect::<Result<_, _>>()?)
}

/// `owner` is the column `media` or `layer`.
pub fn has_edits(db: &Connection, owner: &str, id: &str) -> Result<bool> {
    Ok(db.prepare(&format!("SELECT 1 FROM edits WHERE {owner} = ? AND NOT is_undone"))?.exists([id])?)
}

fn next_to(db: &Connection, media: &str, is_redo: bool) -> Result<Option<Entry>> {
    let query = format!(
        "SELECT * FROM edits WHERE media = ? AND is_undone = ? ORDER BY id {} LIMIT 1",
        if is_redo { "ASC" } else { "DESC" }
    );
    Ok(db.query_one(&query, params![media, is_redo], Entry::from_row).optional()?)
}

impl Layers {
    pub fn propagation(&self, pass: i64) -> Result<Vec<Followed>> {
        self.store.read(|db| {
            check_kept(db, pass)?;
            match db.query_one("SELECT * FROM edits WHERE id = ?", [pass], Entry::from_row)?.edit {
                Edit::Propagate { objects } => Ok(objects),
                _ => fail!(Internal, "edit {pass} is not a propagation"),
            }
        })
    }
    pub fn history(&self, media: &str) -> Result<History> {
        self.store.read(|db| {
            Media::find(db, media)?;
            let describe =
                |is_redo| -> Result<_> { Ok(next_to(db, media, is_redo)?.map(|entry| entry.edit.description())) };
            Ok(History { undo: describe(false)?, redo: describe(true)? })
        })
    }

    /// Undoing a propagation cancels its job. Redoing it brings back the frames that were finished.
    pub fn undo(&self, media: &str) -> Result<Changed> {
        let (entry, changed) = self.step(media, false)?;
        self.jobs.end_where(media, |job| job.settings["pass"] == entry, None, || Ok(changed))
    }

    pub fn redo(&self, media: &str) -> Result<Changed> {
        self.step(media, true).map(|(_, changed)| changed)
    }

    /// Also returns the id of the edit that it undid or redid.
    fn step(&self, media: &str, is_redo: bool) -> Result<(i64, Changed)> {
        let mut id = 0;
        let changed = self.change(media, |db| {
            Media::find(db, media)?;
            let Some(entry) = next_to(db, media, is_redo)? else {
                fail!(Conflict, "there is nothing to {}", if is_redo { "redo" } else { "undo" })
            };
            db.execute("UPDATE edits SET is_undone = ? WHERE id = ?", params![!is_redo, entry.id])?;
            id = entry.id;
            entry.changed(db)
        })?;
        Ok((id, changed))
    }
}
