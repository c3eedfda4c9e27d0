//! Which track each item of a layer is in, now and at any earlier edit.

use std::ops::RangeInclusive;

use rusqlite::{Params, Row, params};

use super::LayerState;
use crate::error::Result;
use crate::layers::DETECTION_PASS;
use crate::protocol::Track;

const COLUMNS: &str = "id, kind, edit, number, frame, first, last, track, decided_first, decided_last, since";

/// The numbers are stored, and partial indexes and their queries spell them out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Output = 0,
    Drawn = 1,
    /// It hides the model's output for a track on one frame.
    Removal = 2,
    Prompt = 3,
}

pub const KINDS: [Kind; 4] = [Kind::Output, Kind::Drawn, Kind::Removal, Kind::Prompt];

/// Something that belongs to a track, and follows it through merges and splits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Item {
    pub kind: Kind,
    /// The edit that made it, which for output is its pass.
    pub edit: i64,
    /// For output and prompts, the object's number in its pass. Otherwise the track that it was made on.
    pub number: u32,
    /// Zero for output, which covers many frames.
    pub frame: u32,
}

impl Item {
    pub fn output(pass: i64, number: u32) -> Self {
        Self { kind: Kind::Output, edit: pass, number, frame: 0 }
    }

    /// Detections have no rows until an edit moves them, and are in the track of their own number.
    fn default_track(self) -> Option<Track> {
        (self.edit == DETECTION_PASS).then_some(self.number)
    }
}

#[derive(Clone, Copy)]
pub struct Placement {
    id: i64,
    since: i64,
    pub item: Item,
    pub first: u32,
    pub last: u32,
    pub track: Option<Track>,
    /// The first and last frame that a prompt has decided.
    pub decided: (u32, u32),
}

impl Placement {
    pub fn new(item: Item, frames: RangeInclusive<u32>, track: Option<Track>) -> Self {
        Self { id: 0, since: 0, item, first: *frames.start(), last: *frames.end(), track, decided: (0, 0) }
    }

    pub fn on_one_frame(item: Item, track: Track) -> Self {
        Self::new(item, item.frame..=item.frame, Some(track))
    }

    pub fn covers(&self, frame: u32) -> bool {
        (self.first..=self.last).contains(&frame)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let kind: u8 = row.get(1)?;
        let kind = *KINDS.get(usize::from(kind)).ok_or(rusqlite::Error::IntegralValueOutOfRange(1, kind.into()))?;
        Ok(Self {
            id: row.get(0)?,
            item: Item { kind, edit: row.get(2)?, number: row.get(3)?, frame: row.get(4)? },
            first: row.get(5)?,
            last: row.get(6)?,
            track: row.get(7)?,
            decided: (row.get(8)?, row.get(9)?),
            since: row.get(10)?,
        })
    }
}

impl LayerState<'_> {
    /// The placements that hold now. The layer must be the first parameter.
    pub(super) fn placements(self, index: &str, condition: &str, parameters: impl Params) -> Result<Vec<Placement>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM placements INDEXED BY {index} WHERE layer = ? AND until IS NULL AND {condition}"
        );
        self.rows(&sql, parameters, Placement::from_row)
    }

    /// A track's placements of one kind that end on one of `frames`.
    pub(super) fn in_track(self, kind: Kind, track: Track, frames: RangeInclusive<u32>) -> Result<Vec<Placement>> {
        self.placements(
            "placements_by_track",
            "kind = ? AND track = ? AND last BETWEEN ? AND ?",
            params![self.layer, kind as u8, track, frames.start(), frames.end()],
        )
    }

    /// The drawn objects and removals on a frame.
    pub(super) fn marks_on(self, frame: u32) -> Result<Vec<Placement>> {
        self.placements("placements_by_frame", "kind IN (1, 2) AND frame = ?", params![self.layer, frame])
    }

    /// The output's first stored placement that does not end before `frame`.
    pub(super) fn stored_from(self, output: Item, frame: u32) -> Result<Option<Placement>> {
        let condition = "kind = 0 AND edit = ? AND number = ? AND last >= ? ORDER BY last LIMIT 1";
        let parameters = params![self.layer, output.edit, output.number, frame];
        Ok(self.placements("placements_by_item", condition, parameters)?.pop())
    }

    /// Where output is now, on `frame` and the frames around it.
    pub(super) fn placement_of(self, output: Item, frame: u32) -> Result<Placement> {
        Ok(match self.stored_from(output, frame)? {
            Some(found) if found.covers(frame) => found,
            Some(_) => Placement::new(output, frame..=frame, None),
            None => Placement::new(output, frame..=u32::MAX, output.default_track()),
        })
    }

    /// The track that a placement's item was in on `frame`, just after `edit`.
    pub(super) fn track_after(self, now: &Placement, frame: u32, edit: i64) -> Result<Option<Track>> {
        if now.since <= edit && now.track.is_some() {
            return Ok(now.track);
        }
        let item = now.item;
        let then: Vec<Option<Track>> = self.rows(
            "SELECT track FROM placements INDEXED BY placements_in_time
             WHERE layer = ?1 AND kind = ?2 AND edit = ?3 AND number = ?4 AND frame = ?5 AND since <= ?6
             AND (until IS NULL OR until > ?6) AND ?7 BETWEEN first AND last ORDER BY since DESC LIMIT 1",
            params![self.layer, item.kind as u8, item.edit, item.number, item.frame, edit, frame],
            |row| row.get(0),
        )?;
        Ok(then.first().copied().unwrap_or(item.default_track()))
    }

    /// Whether `earlier` was in the propagation's track on `frame` when the propagation began.
    pub(super) fn precedes(self, earlier: &Placement, propagation: &Placement, frame: u32) -> Result<bool> {
        let pass = propagation.item.edit;
        // What has once shared a track on a frame always does, which rules out most pairs at no cost.
        if earlier.item.edit >= pass || earlier.track != propagation.track {
            return Ok(false);
        }
        let track = self.track_after(propagation, frame, pass)?;
        Ok(track.is_some() && track == self.track_after(earlier, frame, pass)?)
    }

    pub(super) fn place(self, edit: i64, placement: Placement) -> Result<()> {
        let Placement { item, first, last, track, decided, .. } = placement;
        self.execute(
            "INSERT INTO placements (layer, kind, edit, number, frame, first, last, track, decided_first, decided_last, since)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![self.layer, item.kind as u8, item.edit, item.number, item.frame, first, last, track, decided.0, decided.1, edit],
        )
    }

    pub(super) fn end(self, edit: i64, placement: &Placement) -> Result<()> {
        self.execute("UPDATE placements SET until = ? WHERE id = ?", [edit, placement.id])
    }

    pub(super) fn revert_placements(self, edit: i64) -> Result<()> {
        self.execute("DELETE FROM placements WHERE since = ?", [edit])?;
        self.execute("UPDATE placements SET until = NULL WHERE until = ?", [edit])
    }
}
