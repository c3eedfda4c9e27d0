//! Fills the tables of layers' state for work that an older format stored.

use rusqlite::{Connection, params};

use super::state::LayerState;
use super::{DETECTION_PASS, Layer, OutputObject, dependence, history};
use crate::error::Result;
use crate::store::Store;

/// Results are read this many frames at a time.
const BATCH_FRAMES: u32 = 1024;

/// It must run before any layer is read. Each media item is one transaction, so a crash loses little.
pub fn finish_upgrade(store: &Store) -> Result<()> {
    let unindexed: Vec<String> = store.read(|db| {
        let mut select = db.prepare("SELECT media FROM unindexed_media")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })?;
    for media in unindexed {
        store.write(|db| {
            index_media(db, &media)?;
            Ok(db.execute("DELETE FROM unindexed_media WHERE media = ?", [&media])?)
        })?;
    }
    Ok(())
}

pub(super) fn index_media(db: &Connection, media: &str) -> Result<()> {
    for layer in Layer::of_media(db, media)? {
        index_detections(LayerState { db, layer: &layer.id })?;
    }
    let mut select = db.prepare_cached("SELECT id, is_undone FROM edits WHERE media = ? ORDER BY id")?;
    let log: Vec<(i64, bool)> = select.query_map([media], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (id, is_undone) in log {
        let entry = history::entry(db, id)?;
        dependence::add_claims(db, &entry, is_undone)?;
        if !is_undone {
            entry.update_state(db, true)?;
        }
    }
    Ok(())
}

fn index_detections(state: LayerState) -> Result<()> {
    let mut select = state.db.prepare_cached(
        "SELECT frame, objects FROM results WHERE layer = ? AND pass = ? AND frame > ? ORDER BY frame LIMIT ?",
    )?;
    let mut done_frame: i64 = -1;
    loop {
        let mut batch: Vec<(u32, Vec<OutputObject>)> = Vec::new();
        let parameters = params![state.layer, DETECTION_PASS, done_frame, BATCH_FRAMES];
        for row in select.query_map(parameters, |row| <(u32, Vec<u8>)>::try_from(row))? {
            let (frame, bytes) = row?;
            // A damaged row fails when its frame is read, and must not keep the server from starting.
            batch.push((frame, rmp_serde::from_slice(&bytes).unwrap_or_default()));
        }
        let Some((last, _)) = batch.last() else { return Ok(()) };
        done_frame = i64::from(*last);
        state.add_detections(batch.iter().map(|(frame, objects)| (*frame, &objects[..])))?;
    }
}
