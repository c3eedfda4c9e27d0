//! The prompts that are in force.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::RangeInclusive;

use rusqlite::params;

use super::LayerState;
use super::placements::{Item, Kind, Placement};
use crate::error::{Result, fail};
use crate::layers::history;
use crate::protocol::{FramePrompt, Track};

/// How a track was prompted.
#[derive(Default)]
pub struct Prompts {
    pub by_frame: BTreeMap<u32, Prompted>,
}

pub struct Prompted {
    pub prompt: FramePrompt,
}

impl LayerState<'_> {
    pub fn prompts(self) -> Result<BTreeMap<Track, Prompts>> {
        self.load_prompts(self.placements("placements_by_track", "kind = 3", [self.layer])?)
    }

    pub fn prompts_of(self, track: Track, frames: RangeInclusive<u32>) -> Result<Prompts> {
        Ok(self.load_prompts(self.in_track(Kind::Prompt, track, frames)?)?.remove(&track).unwrap_or_default())
    }

    fn load_prompts(self, placements: Vec<Placement>) -> Result<BTreeMap<Track, Prompts>> {
        let (mut by_track, mut passes) = (BTreeMap::<Track, Prompts>::new(), BTreeMap::new());
        for Placement { item, track, .. } in placements {
            let objects = match passes.entry(item.edit) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(history::propagation(self.db, item.edit)?),
            };
            let span = objects
                .get(item.number as usize)
                .and_then(|object| object.spans.iter().find(|span| span.prompt.frame == item.frame));
            let Some((track, span)) = track.zip(span) else {
                fail!(Internal, "edit {} has no prompt on frame {}", item.edit, item.frame)
            };
            by_track.entry(track).or_default().by_frame.insert(item.frame, Prompted { prompt: span.prompt.clone() });
        }
        Ok(by_track)
    }

    /// The first of `frames` on which the track has a prompt, or the last.
    pub fn next_prompt(self, track: Track, frames: RangeInclusive<u32>, is_forward: bool) -> Result<Option<u32>> {
        self.next_frame_of(Kind::Prompt, track, frames, is_forward)
    }

    /// The first and last frame that any of the track's prompts has decided.
    pub fn followed_frames(self, track: Track) -> Result<Option<(u32, u32)>> {
        let outermost = |index: &str, order: &str| -> Result<Option<Placement>> {
            let condition = format!("kind = 3 AND track = ? ORDER BY {order} LIMIT 1");
            Ok(self.placements(index, &condition, params![self.layer, track])?.pop())
        };
        let first = outermost("prompts_by_first", "decided_first")?;
        let last = outermost("prompts_by_last", "decided_last DESC")?;
        Ok(first.zip(last).map(|(first, last)| (first.decided.0, last.decided.1)))
    }

    pub fn has_prompts_from(self, pass: i64) -> Result<bool> {
        let found =
            self.placements("placements_by_item", "kind = 3 AND edit = ? LIMIT 1", params![self.layer, pass])?;
        Ok(!found.is_empty())
    }

    /// Whether a propagation's object had a prompt on `frame`, even one that was replaced since.
    pub(super) fn was_prompted(self, output: Item, frame: u32) -> Result<bool> {
        let mut statement = self.db.prepare_cached(
            "SELECT 1 FROM placements INDEXED BY placements_in_time
             WHERE layer = ? AND kind = 3 AND edit = ? AND number = ? AND frame = ?",
        )?;
        Ok(statement.exists(params![self.layer, output.edit, output.number, frame])?)
    }
}
