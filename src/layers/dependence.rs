//! Which edits rest on which, so that an earlier one cannot be undone under a later one.
//!
//! Each edit is filed in `claims` under the subjects that it changes, such as one frame of one track.
//! Finding the edits that rest on it is then a look-up of a few subjects.

use rusqlite::{Connection, params};

use super::edit::Edit;
use super::history::Entry;
use crate::error::Result;
use crate::protocol::Track;

/// What an edit changes of a track.
#[derive(Clone, Copy)]
enum Part {
    /// Whether it exists, and which objects are in it.
    Whole,
    Names,
    Frame(u32),
    /// Nothing: an annotation only refers to it.
    Mention,
    /// Every edit but a mention is filed here too.
    Any,
    /// Merges are filed here too, since they note which objects each annotation was about.
    Merge,
    /// Splits are filed here too, since annotations follow them.
    Split,
}

fn part(edit: &Edit) -> Part {
    match edit {
        Edit::UpdateTrack { .. } => Part::Names,
        Edit::SetObject { frame, is_on_old_track: true, .. } | Edit::DeleteObject { frame, .. } => Part::Frame(*frame),
        Edit::SetAnnotation { .. } | Edit::DeleteAnnotation { .. } => Part::Mention,
        Edit::MergeTracks { .. }
        | Edit::SplitTrack { .. }
        | Edit::DeleteTrack { .. }
        | Edit::SetObject { .. }
        | Edit::Propagate { .. } => Part::Whole,
    }
}

/// These are stored, so a change to them needs a store migration.
fn track_subject(layer: &str, track: Track, part: Part) -> String {
    let part = match part {
        Part::Frame(frame) => return format!("{layer}/{track}/{frame}"),
        Part::Whole => "whole",
        Part::Names => "names",
        Part::Mention => "mention",
        Part::Any => "any",
        Part::Merge => "merge",
        Part::Split => "split",
    };
    format!("{layer}/{track}/{part}")
}

/// These parts of each of the edit's tracks, and its annotation, whose subject is its id.
fn subjects(entry: &Entry, parts: &[Part]) -> Vec<String> {
    let (layer, mut subjects) = match &entry.edit {
        Edit::SetAnnotation { id, fields } => (fields.layer.as_deref(), vec![id.clone()]),
        Edit::DeleteAnnotation { id } => (None, vec![id.clone()]),
        _ => (entry.layer.as_deref(), Vec::new()),
    };
    for track in entry.edit.tracks() {
        subjects.extend(parts.iter().map(|part| track_subject(layer.unwrap_or_default(), track, *part)));
    }
    subjects
}

pub fn add_claims(db: &Connection, entry: &Entry, is_undone: bool) -> Result<()> {
    let parts: &[Part] = match (&entry.edit, part(&entry.edit)) {
        (Edit::MergeTracks { .. }, _) => &[Part::Whole, Part::Any, Part::Merge],
        (Edit::SplitTrack { .. }, _) => &[Part::Whole, Part::Any, Part::Split],
        (_, Part::Mention) => &[Part::Mention],
        (_, own) => &[own, Part::Any],
    };
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO claims VALUES (?, ?, ?)")?;
    for subject in subjects(entry, parts) {
        insert.execute(params![subject, is_undone, entry.id])?;
    }
    Ok(())
}

/// The first edit after `after` that is filed under any of `subjects`.
fn first_claim(db: &Connection, subjects: &[String], is_undone: bool, after: i64) -> Result<Option<i64>> {
    let mut select =
        db.prepare_cached("SELECT min(edit) FROM claims WHERE subject = ? AND is_undone = ? AND edit > ?")?;
    let mut firsts: Vec<i64> = Vec::new();
    for subject in subjects {
        firsts.extend(select.query_one(params![subject, is_undone, after], |row| row.get::<_, Option<i64>>(0))?);
    }
    Ok(firsts.into_iter().min())
}

/// The first later edit that rests on this one, among those that are undone or those that are not.
pub fn first_dependent(db: &Connection, entry: &Entry, is_undone: bool) -> Result<Option<i64>> {
    let parts: &[Part] = match part(&entry.edit) {
        Part::Mention => &[Part::Merge],
        Part::Whole => &[Part::Any, Part::Mention],
        own => &[Part::Whole, own],
    };
    first_claim(db, &subjects(entry, parts), is_undone, entry.id)
}

/// The first undone edit that this one rests on.
pub fn first_undone_basis(db: &Connection, entry: &Entry) -> Result<Option<i64>> {
    let parts: &[Part] = match (&entry.edit, part(&entry.edit)) {
        (Edit::MergeTracks { .. }, _) => &[Part::Any, Part::Mention],
        (_, Part::Whole) => &[Part::Any],
        (_, Part::Mention) => &[Part::Whole],
        (_, own) => &[Part::Whole, own],
    };
    Ok(first_claim(db, &subjects(entry, parts), true, 0)?.filter(|first| *first < entry.id))
}

/// The first edit in force after `after` that changes an annotation, or merges or splits a track that it is `about`.
pub fn next_for_annotation<'a>(
    db: &Connection,
    id: &str,
    about: impl Iterator<Item = (&'a str, Track)>,
    after: i64,
) -> Result<Option<i64>> {
    let reshapings =
        about.flat_map(|(layer, track)| [Part::Merge, Part::Split].map(|part| track_subject(layer, track, part)));
    first_claim(db, &reshapings.chain([id.to_owned()]).collect::<Vec<_>>(), false, after)
}
