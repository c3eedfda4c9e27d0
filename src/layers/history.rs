//! Each media item's log of edits, for all its layers and annotations. Authors undo their own.

use std::ops::RangeInclusive;

use rusqlite::{Connection, Row, ToSql, params};
use schemars::JsonSchema;
use serde::Serialize;

use super::dependence::depends_on;
use super::edit::{Edit, Followed};
use super::{Changed, Editor, Layer, Layers};
use crate::error::{Result, fail};
use crate::library::Media;
use crate::store::Json;

/// Who made an edit: a browser, or the holders of a credential.
#[derive(Clone)]
pub struct Author(pub String);

pub struct Entry {
    pub id: i64,
    pub media_version: u32,
    /// `None` for an edit from before authors were kept, which is anyone's.
    author: Option<String>,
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
            author: row.get("author")?,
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

/// Adds an edit. What its author had undone can no longer be redone, nor can what builds on that.
pub fn record(
    db: &Connection,
    media: &Media,
    author: &Author,
    layer: Option<&str>,
    edit: Edit,
) -> Result<(i64, Changed)> {
    Media::find(db, &media.id)?;
    let mut discarded: Vec<Entry> = Vec::new();
    for entry in select(db, "media = ? AND is_undone ORDER BY id", params![media.id])? {
        if entry.author.as_ref().is_none_or(|own| *own == author.0)
            || discarded.iter().any(|earlier| depends_on(&entry, earlier))
        {
            if matches!(entry.edit, Edit::Propagate { .. }) {
                db.execute("DELETE FROM results WHERE layer = ? AND pass = ?", params![entry.layer, entry.id])?;
            }
            db.execute("DELETE FROM edits WHERE id = ?", [entry.id])?;
            discarded.push(entry);
        }
    }
    let insert = "INSERT INTO edits (media, media_version, author, layer, frame, edit, is_undone) VALUES (?, ?, ?, ?, ?, ?, FALSE)";
    db.execute(insert, params![media.id, media.version, author.0, layer, edit.only_frame(), Json(&edit)])?;
    let (id, layer) = (db.last_insert_rowid(), layer.map(str::to_owned));
    Ok((id, Entry { id, media_version: media.version, author: None, layer, edit }.changed(db)?))
}

/// Records a propagation's prompts, and returns its pass.
pub fn record_propagation(
    db: &Connection,
    media: &Media,
    author: &Author,
    layer: &str,
    objects: Vec<Followed>,
) -> Result<(i64, Changed)> {
    record(db, media, author, Some(layer), Edit::Propagate { objects })
}

fn select(db: &Connection, condition: &str, parameters: &[&dyn ToSql]) -> Result<Vec<Entry>> {
    let mut statement = db.prepare_cached(&format!("SELECT * FROM edits WHERE {condition}"))?;
    Ok(statement.query_map(parameters, Entry::from_row)?.collect::<Result<_, _>>()?)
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
    select(db, "media = ? AND frame IS NULL AND NOT is_undone ORDER BY id", params![media])
}

/// `owner` is the column `media` or `layer`.
pub fn has_edits(db: &Connection, owner: &str, id: &str) -> Result<bool> {
    Ok(db.prepare_cached(&format!("SELECT 1 FROM edits WHERE {owner} = ? AND NOT is_undone"))?.exists([id])?)
}

fn next_to(db: &Connection, media: &str, author: &Author, is_redo: bool) -> Result<Option<Entry>> {
    let order = if is_redo { "ASC" } else { "DESC" };
    let condition =
        format!("media = ? AND is_undone = ? AND (author IS NULL OR author = ?) ORDER BY id {order} LIMIT 1");
    Ok(select(db, &condition, params![media, is_redo, author.0])?.pop())
}

/// Fails if undoing or redoing the edit would change the meaning of someone else's.
fn check_independent(db: &Connection, media: &str, entry: &Entry, is_redo: bool) -> Result<()> {
    let (own, step) = (entry.edit.description(), if is_redo { "redone" } else { "undone" });
    let later = select(db, "media = ? AND NOT is_undone AND id > ? ORDER BY id", params![media, entry.id])?;
    if let Some(other) = later.iter().find(|later| depends_on(later, entry)) {
        fail!(
            Conflict,
            "“{own}” cannot be {step}, because someone else has since made an edit that it would change: “{}”",
            other.edit.description()
        );
    }
    let undone = select(db, "media = ? AND is_undone AND id < ? ORDER BY id", params![media, entry.id])?;
    if let Some(other) = undone.iter().find(|earlier| is_redo && depends_on(entry, earlier)) {
        fail!(
            Conflict,
            "“{own}” cannot be redone, because someone else has undone an edit that it needs: “{}”",
            other.edit.description()
        );
    }
    Ok(())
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
}

impl Editor<'_> {
    pub fn history(&self, media: &str) -> Result<History> {
        self.layers.store.read(|db| {
            Media::find(db, media)?;
            let describe = |is_redo| -> Result<_> {
                Ok(next_to(db, media, self.author, is_redo)?.map(|entry| entry.edit.description()))
            };
            Ok(History { undo: describe(false)?, redo: describe(true)? })
        })
    }

    /// Undoing a propagation cancels its job. Redoing it brings back the frames that were finished.
    pub fn undo(&self, media: &str) -> Result<Changed> {
        let (entry, changed) = self.step(media, false)?;
        self.layers.jobs.end_where(media, |job| job.settings["pass"] == entry, None, |_, _| Ok(changed))
    }

    pub fn redo(&self, media: &str) -> Result<Changed> {
        self.step(media, true).map(|(_, changed)| changed)
    }

    /// Also returns the id of the edit that it undid or redid.
    fn step(&self, media: &str, is_redo: bool) -> Result<(i64, Changed)> {
        let mut id = 0;
        let changed = self.layers.change(media, |db| {
            Media::find(db, media)?;
            let Some(entry) = next_to(db, media, self.author, is_redo)? else {
                fail!(Conflict, "you have nothing to {}", if is_redo { "redo" } else { "undo" })
            };
            check_independent(db, media, &entry, is_redo)?;
            db.execute(
                "UPDATE edits SET is_undone = ?, author = ? WHERE id = ?",
                params![!is_redo, self.author.0, entry.id],
            )?;
            id = entry.id;
            Ok(Changed { description: Some(entry.edit.description()), ..entry.changed(db)? })
        })?;
        Ok((id, changed))
    }
}
