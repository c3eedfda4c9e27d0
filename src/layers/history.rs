//! Each media item's log of edits, for all its layers and annotations. Authors undo their own.

use std::ops::RangeInclusive;

use rusqlite::{Connection, Row, params};
use schemars::JsonSchema;
use serde::Serialize;

use super::edit::{Edit, Followed};
use super::state::LayerState;
use super::{Changed, Editor, Layer, Layers, annotation_states, dependence};
use crate::error::{Result, fail};
use crate::library::Media;
use crate::store::Json;

/// Who made an edit: a browser, or the holders of a credential.
#[derive(Clone)]
pub struct Author(pub String);

pub struct Entry {
    pub id: i64,
    pub media: String,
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
            media: row.get("media")?,
            layer: row.get("layer")?,
            edit: row.get::<_, Json<_>>("edit")?.0,
        })
    }

    /// Brings what the log adds up to in line with this edit having come into force, or gone out of it.
    pub fn update_state(&self, db: &Connection, is_in_force: bool) -> Result<()> {
        if let Some(layer) = &self.layer {
            let state = LayerState { db, layer };
            if is_in_force {
                state.apply(self.id, &self.edit)?;
            } else {
                state.revert(self.id)?;
            }
            self.edit.tracks().into_iter().try_for_each(|track| state.raise_revision(track))?;
        }
        annotation_states::update(db, self)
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
    while let Some(undone) = next_to(db, &media.id, author, true)? {
        discard(db, undone)?;
    }
    let insert = "INSERT INTO edits (media, media_version, author, layer, frame, edit, is_undone) VALUES (?, ?, ?, ?, ?, ?, FALSE)";
    let id = db.prepare_cached(insert)?.insert(params![
        media.id,
        media.version,
        author.0,
        layer,
        edit.only_frame(),
        Json(&edit)
    ])?;
    let entry =
        Entry { id, media: media.id.clone(), media_version: media.version, layer: layer.map(str::to_owned), edit };
    dependence::add_claims(db, &entry, false)?;
    entry.update_state(db, true)?;
    Ok((id, entry.changed(db)?))
}

/// Deletes an undone edit, and the undone edits that rest on it.
fn discard(db: &Connection, undone: Entry) -> Result<()> {
    let mut pending = vec![undone];
    while let Some(last) = pending.pop() {
        if let Some(dependent) = dependence::first_dependent(db, &last, true)? {
            pending.extend([last, entry(db, dependent)?]);
            continue;
        }
        if matches!(last.edit, Edit::Propagate { .. }) {
            let pass = params![last.layer, last.id];
            db.execute("DELETE FROM results WHERE layer = ? AND pass = ?", pass)?;
            db.execute("DELETE FROM remainders WHERE layer = ? AND settings ->> 'pass' = ?", pass)?;
        }
        db.prepare_cached("DELETE FROM edits WHERE id = ?")?.execute([last.id])?;
    }
    Ok(())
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

pub fn entry(db: &Connection, id: i64) -> Result<Entry> {
    Ok(db.prepare_cached("SELECT * FROM edits WHERE id = ?")?.query_one([id], Entry::from_row)?)
}

pub fn propagation(db: &Connection, pass: i64) -> Result<Vec<Followed>> {
    check_kept(db, pass)?;
    match entry(db, pass)?.edit {
        Edit::Propagate { objects } => Ok(objects),
        _ => fail!(Internal, "edit {pass} is not a propagation"),
    }
}

pub fn check_kept(db: &Connection, pass: i64) -> Result<()> {
    if !db.prepare_cached("SELECT 1 FROM edits WHERE id = ?")?.exists([pass])? {
        fail!(Conflict, "this propagation was undone");
    }
    Ok(())
}

pub fn is_in_force(db: &Connection, id: i64) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM edits WHERE id = ? AND is_undone = 0")?.exists([id])?)
}

/// `owner` is the column `media` or `layer`.
pub fn has_edits(db: &Connection, owner: &str, id: &str) -> Result<bool> {
    Ok(db.prepare_cached(&format!("SELECT 1 FROM edits WHERE {owner} = ? AND is_undone = 0"))?.exists([id])?)
}

fn next_to(db: &Connection, media: &str, author: &Author, is_redo: bool) -> Result<Option<Entry>> {
    let end = if is_redo { "min" } else { "max" };
    // An edit from before authors were kept has none, and is anyone's.
    let mut select = db.prepare_cached(&format!(
        "SELECT {end}(id) FROM (
             SELECT {end}(id) AS id FROM edits WHERE media = ?1 AND is_undone = ?2 AND author = ?3
             UNION ALL SELECT {end}(id) FROM edits WHERE media = ?1 AND is_undone = ?2 AND author IS NULL)"
    ))?;
    let id: Option<i64> = select.query_one(params![media, is_redo, author.0], |row| row.get(0))?;
    id.map(|id| entry(db, id)).transpose()
}

/// Fails if undoing or redoing the edit would change the meaning of someone else's.
fn check_independent(db: &Connection, stepped: &Entry, is_redo: bool) -> Result<()> {
    let (own, step) = (stepped.edit.description(), if is_redo { "redone" } else { "undone" });
    if let Some(other) = dependence::first_dependent(db, stepped, false)? {
        fail!(
            Conflict,
            "“{own}” cannot be {step}, because someone else has since made an edit that it would change: “{}”",
            entry(db, other)?.edit.description()
        );
    }
    if is_redo && let Some(other) = dependence::first_undone_basis(db, stepped)? {
        fail!(
            Conflict,
            "“{own}” cannot be redone, because someone else has undone an edit that it needs: “{}”",
            entry(db, other)?.edit.description()
        );
    }
    Ok(())
}

/// Undoes or redoes the author's next edit, and returns it.
pub fn step(db: &Connection, media: &str, author: &Author, is_redo: bool) -> Result<Entry> {
    let Some(entry) = next_to(db, media, author, is_redo)? else {
        fail!(Conflict, "you have nothing to {}", if is_redo { "redo" } else { "undo" })
    };
    check_independent(db, &entry, is_redo)?;
    db.prepare_cached("UPDATE edits SET is_undone = ?, author = ? WHERE id = ?")?
        .execute(params![!is_redo, author.0, entry.id])?;
    db.prepare_cached("UPDATE claims SET is_undone = ? WHERE edit = ?")?.execute(params![!is_redo, entry.id])?;
    entry.update_state(db, is_redo)?;
    Ok(entry)
}

impl Layers {
    pub fn propagation(&self, pass: i64) -> Result<Vec<Followed>> {
        self.store.read(|db| propagation(db, pass))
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
            let entry = step(db, media, self.author, is_redo)?;
            id = entry.id;
            Ok(Changed { description: Some(entry.edit.description()), ..entry.changed(db)? })
        })?;
        Ok((id, changed))
    }
}
