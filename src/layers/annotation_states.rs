//! Each annotation as it was after every edit that changed it.
//!
//! An annotation's edit can be undone under a later split that it followed. So a change at any place
//! in the log drops the annotation's states from there on, and replays only the edits that concern it.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::{Deserialize, Serialize};

use super::edit::Edit;
use super::history::{self, Entry};
use super::spans::Spans;
use super::stored::{As, StoredAnnotation};
use super::{Annotation, dependence};
use crate::error::Result;
use crate::protocol::{AnnotationFields, Track};
use crate::store::Json;

/// The `until` of a state that no edit has ended.
const OPEN: i64 = i64::MAX;

/// It is stored as JSON, so a change to it needs a store migration.
#[derive(Serialize, Deserialize)]
struct State {
    /// The edit that made the annotation, which gives its place in lists.
    made_by: i64,
    /// The latest edit to its fields, which has its media version.
    set_by: i64,
    #[serde(with = "As::<StoredAnnotation>")]
    fields: AnnotationFields,
    objects: Vec<(Track, Spans)>,
}

impl State {
    fn into_annotation(self, id: String, media_version: u32) -> Annotation {
        Annotation { id, fields: self.fields, stale: false, media_version, objects: self.objects }
    }

    fn after(known: Option<Self>, id: &str, entry: &Entry) -> Option<Self> {
        let made_by = known.as_ref().map_or(entry.id, |known| known.made_by);
        let set_by = match (&entry.edit, &known) {
            (Edit::SetAnnotation { .. }, _) | (_, None) => entry.id,
            (_, Some(known)) => known.set_by,
        };
        let known = known.map(|known| known.into_annotation(id.to_owned(), entry.media_version));
        let Annotation { fields, objects, .. } = Annotation::after(known, entry)?;
        Some(Self { made_by, set_by, fields, objects })
    }
}

/// By the edit that made each.
fn select(db: &Connection, condition: &str, parameters: impl Params) -> Result<BTreeMap<i64, Annotation>> {
    let mut statement = db.prepare_cached(&format!(
        "SELECT annotation, state, (SELECT media_version FROM edits WHERE edits.id = state ->> 'set_by')
         FROM annotation_states WHERE {condition}"
    ))?;
    let rows = statement.query_map(parameters, |row| {
        let state = row.get::<_, Json<State>>(1)?.0;
        Ok((state.made_by, state.into_annotation(row.get(0)?, row.get(2)?)))
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// In the order that they were made.
pub fn of_media(db: &Connection, media: &str) -> Result<Vec<Annotation>> {
    Ok(select(db, "media = ? AND until = ?", params![media, OPEN])?.into_values().collect())
}

pub fn of_tracks(db: &Connection, layer: &str, tracks: &[Track]) -> Result<Vec<Annotation>> {
    let mut found = BTreeMap::new();
    for track in tracks {
        let condition = "id IN (SELECT state FROM annotated_tracks WHERE layer = ? AND track = ? AND until = ?)";
        found.extend(select(db, condition, params![layer, track, OPEN])?);
    }
    Ok(found.into_values().collect())
}

pub fn find(db: &Connection, media: &str, id: &str) -> Result<Option<Annotation>> {
    let condition = "id = (SELECT id FROM annotation_states WHERE annotation = ? ORDER BY since DESC LIMIT 1)
                     AND media = ? AND until = ?";
    Ok(select(db, condition, params![id, media, OPEN])?.into_values().next())
}

/// Brings annotations up to date with an edit that was made, undone or redone. Its claims must be up to date.
pub fn update(db: &Connection, entry: &Entry) -> Result<()> {
    let mut concerned = BTreeSet::<String>::new();
    match &entry.edit {
        Edit::SetAnnotation { id, .. } | Edit::DeleteAnnotation { id } => concerned.extend([id.clone()]),
        Edit::MergeTracks { .. } | Edit::SplitTrack { .. } => {
            let mut statement = db.prepare_cached(
                "SELECT annotation FROM annotated_tracks AS tracks CROSS JOIN annotation_states ON id = tracks.state
                 WHERE layer = ?1 AND track = ?2 AND tracks.until >= ?3 AND since < ?3",
            )?;
            for track in entry.edit.tracks() {
                for id in statement.query_map(params![entry.layer, track, entry.id], |row| row.get::<_, String>(0))? {
                    concerned.insert(id?);
                }
            }
        }
        _ => {}
    }
    concerned.iter().try_for_each(|id| replay(db, &entry.media, id, entry.id))
}

fn replay(db: &Connection, media: &str, id: &str, first_edit: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM annotation_states WHERE annotation = ? AND since >= ?")?
        .execute(params![id, first_edit])?;
    let latest: Option<(i64, i64, Json<State>)> = db
        .prepare_cached(
            "SELECT id, until, state FROM annotation_states WHERE annotation = ? ORDER BY since DESC LIMIT 1",
        )?
        .query_one([id], |row| row.try_into())
        .optional()?;
    // A state that ended before this edit, and has no successor, is that of a deleted annotation.
    let (mut row, mut state) =
        latest.filter(|(_, until, _)| *until >= first_edit).map(|(row, _, state)| (row, state.0)).unzip();
    let mut last_edit = first_edit - 1;
    loop {
        let about = state.iter().flat_map(|state| {
            state.objects.iter().filter_map(move |(track, _)| Some((state.fields.layer.as_deref()?, *track)))
        });
        let next = dependence::next_for_annotation(db, id, about, last_edit)?;
        if let Some(row) = row {
            let until = next.unwrap_or(OPEN);
            db.prepare_cached("UPDATE annotation_states SET until = ? WHERE id = ?")?.execute([until, row])?;
            db.prepare_cached("UPDATE annotated_tracks SET until = ? WHERE state = ?")?.execute([until, row])?;
        }
        let Some(next) = next else { return Ok(()) };
        state = State::after(state, id, &history::entry(db, next)?);
        row = state.as_ref().map(|state| insert(db, media, id, next, state)).transpose()?;
        last_edit = next;
    }
}

fn insert(db: &Connection, media: &str, id: &str, since: i64, state: &State) -> Result<i64> {
    let row = db
        .prepare_cached(
            "INSERT INTO annotation_states (media, annotation, since, until, state) VALUES (?, ?, ?, ?, ?)",
        )?
        .insert(params![media, id, since, OPEN, Json(state)])?;
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO annotated_tracks VALUES (?, ?, ?, ?)")?;
    for (track, _) in &state.objects {
        insert.execute(params![row, state.fields.layer, track, OPEN])?;
    }
    Ok(row)
}
