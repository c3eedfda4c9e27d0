//! What is known of a whole track: its names, and the frames on which it can have objects.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::LayerState;
use super::placements::{Item, Kind};
use crate::error::Result;
use crate::layers::{DETECTION_PASS, OutputObject};
use crate::protocol::Track;
use crate::store::Json;

/// It is stored as JSON, so a change to it needs a store migration.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrackState {
    pub name: Option<String>,
    pub label: Option<String>,
    /// The label of its latest propagation, while it has prompts.
    pub prompt_label: Option<String>,
    /// The first and last frame that splits have left to it.
    pub split_frames: Option<(u32, u32)>,
    /// A split made it, so no detection has its number.
    pub is_from_split: bool,
}

impl TrackState {
    pub fn extent(&self) -> (u32, u32) {
        self.split_frames.unwrap_or((0, u32::MAX))
    }
}

impl LayerState<'_> {
    pub fn track(self, track: Track) -> Result<TrackState> {
        let sql = "SELECT state FROM track_states WHERE layer = ? AND track = ? ORDER BY since DESC LIMIT 1";
        let mut latest = self.rows(sql, params![self.layer, track], |row| row.get::<_, Json<TrackState>>(0))?;
        Ok(latest.pop().map(|state| state.0).unwrap_or_default())
    }

    pub(super) fn change_track(self, edit: i64, track: Track, change: impl FnOnce(&mut TrackState)) -> Result<()> {
        let mut state = self.track(track)?;
        change(&mut state);
        self.execute(
            "INSERT OR REPLACE INTO track_states VALUES (?, ?, ?, ?)",
            params![self.layer, track, edit, Json(&state)],
        )
    }

    /// A number that changes whenever an edit to one of `tracks` is made, undone or redone.
    pub fn revision_of(self, tracks: &[Track]) -> Result<i64> {
        let mut sum = 0;
        for track in tracks {
            let sql = "SELECT revision FROM track_revisions WHERE layer = ? AND track = ?";
            sum += self.rows(sql, params![self.layer, track], |row| row.get::<_, i64>(0))?.pop().unwrap_or(0);
        }
        Ok(sum)
    }

    pub fn raise_revision(self, track: Track) -> Result<()> {
        let sql = "INSERT INTO track_revisions VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET revision = revision + 1";
        self.execute(sql, params![self.layer, track])
    }

    /// Notes the frames on which each of the detector's tracks has objects.
    pub fn add_detections<'o>(self, frames: impl IntoIterator<Item = (u32, &'o [OutputObject])>) -> Result<()> {
        let mut found = BTreeMap::<Track, (u32, u32)>::new();
        for (frame, objects) in frames {
            for object in objects {
                let known = found.entry(object.track).or_insert((frame, frame));
                *known = (known.0.min(frame), known.1.max(frame));
            }
        }
        for (number, (first, last)) in found {
            self.execute(
                "INSERT INTO detected_frames VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET first = min(first, ?3), last = max(last, ?4)",
                params![self.layer, number, first, last],
            )?;
        }
        Ok(())
    }

    /// Offers `find` each run of frames on which the model may have output in the track, until it returns true.
    pub fn any_output_run(
        self,
        track: Track,
        mut find: impl FnMut(RangeInclusive<u32>) -> Result<bool>,
    ) -> Result<bool> {
        let mut offer = |output: Item, mut first: u32, mut last: u32| -> Result<bool> {
            if output.edit == DETECTION_PASS {
                let sql = "SELECT first, last FROM detected_frames WHERE layer = ? AND number = ?";
                let mut detected =
                    self.rows(sql, params![self.layer, output.number], |row| <(u32, u32)>::try_from(row))?;
                let Some((start, end)) = detected.pop() else { return Ok(false) };
                (first, last) = (first.max(start), last.min(end));
            }
            Ok(first <= last && find(first..=last)?)
        };
        let own = Item::output(DETECTION_PASS, track);
        if self.stored_from(own, 0)?.is_none() && offer(own, 0, u32::MAX)? {
            return Ok(true);
        }
        let mut statement = self.db.prepare_cached(
            "SELECT edit, number, first, last FROM placements INDEXED BY placements_by_track
             WHERE layer = ? AND until IS NULL AND kind = 0 AND track = ?",
        )?;
        for row in statement.query_map(params![self.layer, track], |row| <(i64, u32, u32, u32)>::try_from(row))? {
            let (pass, number, first, last) = row?;
            if offer(Item::output(pass, number), first, last)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn drawn_frames(self, track: Track, frames: RangeInclusive<u32>) -> Result<Vec<u32>> {
        Ok(self.in_track(Kind::Drawn, track, frames)?.iter().map(|drawn| drawn.last).collect())
    }

    /// The first of `frames` on which a person drew the track, or the last.
    pub fn next_drawn(self, track: Track, frames: RangeInclusive<u32>, is_forward: bool) -> Result<Option<u32>> {
        self.next_frame_of(Kind::Drawn, track, frames, is_forward)
    }

    pub(super) fn next_frame_of(
        self,
        kind: Kind,
        track: Track,
        frames: RangeInclusive<u32>,
        is_forward: bool,
    ) -> Result<Option<u32>> {
        let order = if is_forward { "ASC" } else { "DESC" };
        let condition = format!("kind = ? AND track = ? AND last BETWEEN ? AND ? ORDER BY last {order} LIMIT 1");
        let parameters = params![self.layer, kind as u8, track, frames.start(), frames.end()];
        Ok(self.placements("placements_by_track", &condition, parameters)?.pop().map(|found| found.last))
    }
}
