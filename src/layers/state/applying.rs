//! What each kind of edit does to a layer's state.

use super::LayerState;
use super::placements::{Item, KINDS, Kind, Placement};
use crate::error::Result;
use crate::layers::DETECTION_PASS;
use crate::layers::edit::{Edit, Followed};
use crate::protocol::Track;

impl LayerState<'_> {
    pub fn apply(self, id: i64, edit: &Edit) -> Result<()> {
        match edit {
            Edit::UpdateTrack { track, name, label } => self.change_track(id, *track, |state| {
                state.name = name.clone().or(state.name.take());
                state.label = label.clone().or(state.label.take());
            }),
            Edit::MergeTracks { tracks, into, label, dropped, .. } => {
                for (track, frames) in dropped {
                    frames.frames().try_for_each(|frame| self.remove(id, frame, *track))?;
                }
                tracks.iter().try_for_each(|track| self.merge(id, *track, *into))?;
                self.change_track(id, *into, |state| state.label = Some(label.clone()))
            }
            Edit::SplitTrack { track, frame, new_track } => self.split(id, *track, *frame, *new_track),
            Edit::DeleteTrack { track } => self.redirect(id, *track, 0, None),
            Edit::SetObject { frame, object, .. } => {
                self.remove(id, *frame, object.track)?;
                let drawn = Item { kind: Kind::Drawn, edit: id, number: object.track, frame: *frame };
                self.place(id, Placement::on_one_frame(drawn, object.track))
            }
            Edit::DeleteObject { frame, track } => self.remove(id, *frame, *track),
            Edit::Propagate { objects } => {
                for (number, object) in (0..).zip(objects) {
                    self.propagate(Item::output(id, number), object)?;
                }
                self.add_stored_masks(id)
            }
            Edit::SetAnnotation { .. } | Edit::DeleteAnnotation { .. } => Ok(()),
        }
    }

    /// No edit in force may depend on this one.
    pub fn revert(self, id: i64) -> Result<()> {
        self.revert_placements(id)?;
        self.execute("DELETE FROM track_states WHERE since = ?", [id])?;
        self.revert_masks(id)
    }

    fn merge(self, id: i64, track: Track, into: Track) -> Result<()> {
        self.redirect(id, track, 0, Some(into))?;
        let added = self.track(track)?;
        self.change_track(id, track, |state| state.name = None)?;
        self.change_track(id, into, |state| {
            let (own, other) = (state.extent(), added.extent());
            state.split_frames = Some((own.0.min(other.0), own.1.max(other.1)));
            state.name = state.name.take().or(added.name);
        })
    }

    fn split(self, id: i64, track: Track, frame: u32, new_track: Track) -> Result<()> {
        self.redirect(id, track, frame, Some(new_track))?;
        let whole = self.track(track)?;
        let (first, last) = whole.extent();
        self.change_track(id, track, |state| state.split_frames = Some((first, frame.saturating_sub(1))))?;
        self.change_track(id, new_track, |state| {
            state.split_frames = Some((frame, last));
            state.label = whole.label;
            state.is_from_split = true;
        })
    }

    /// The new removal hides all that the track's earlier ones on the frame did, so they end.
    fn remove(self, id: i64, frame: u32, track: Track) -> Result<()> {
        self.clear(id, Kind::Drawn, track, frame)?;
        self.clear(id, Kind::Removal, track, frame)?;
        self.place(id, Placement::on_one_frame(Item { kind: Kind::Removal, edit: id, number: track, frame }, track))
    }

    /// Ends a track's placements of one kind on a frame, and returns them.
    fn clear(self, id: i64, kind: Kind, track: Track, frame: u32) -> Result<Vec<Placement>> {
        let ended = self.in_track(kind, track, frame..=frame)?;
        ended.iter().try_for_each(|placement| self.end(id, placement))?;
        Ok(ended)
    }

    fn propagate(self, output: Item, object: &Followed) -> Result<()> {
        let (id, track) = (output.edit, object.track);
        let (mut first, mut last) = (u32::MAX, u32::MIN);
        for span in &object.spans {
            let frame = span.prompt.frame;
            (first, last) = (first.min(span.first).min(frame), last.max(span.last).max(frame));
            if span.replaces_drawn {
                for drawn in self.in_track(Kind::Drawn, track, frame..=frame)? {
                    self.add_correction(drawn.item, output)?;
                }
            }
            let mut prompt = Placement::on_one_frame(Item { kind: Kind::Prompt, frame, ..output }, track);
            prompt.decided = (span.first, span.last);
            for old in self.clear(id, Kind::Prompt, track, frame)? {
                prompt.decided = (prompt.decided.0.min(old.decided.0), prompt.decided.1.max(old.decided.1));
            }
            self.place(id, prompt)?;
        }
        self.place(id, Placement::new(output, first..=last, Some(track)))?;
        self.change_track(id, track, |state| state.prompt_label = Some(object.label.clone()))
    }

    /// From `first_frame` on, what is in `from` goes to `to`, or is deleted.
    fn redirect(self, id: i64, from: Track, first_frame: u32, to: Option<Track>) -> Result<()> {
        let (own, state) = (Item::output(DETECTION_PASS, from), self.track(from)?);
        if !state.is_from_split && self.stored_from(own, 0)?.is_none() {
            self.place(id, Placement::new(own, 0..=u32::MAX, Some(from)))?;
        }
        for kind in KINDS {
            for mut placement in self.in_track(kind, from, first_frame..=u32::MAX)? {
                self.end(id, &placement)?;
                if placement.first < first_frame {
                    self.place(id, Placement::new(placement.item, placement.first..=first_frame - 1, Some(from)))?;
                    placement.first = first_frame;
                }
                placement.track = to;
                match (kind, to) {
                    (Kind::Output, Some(_)) => self.join_neighbours(id, &mut placement)?,
                    (Kind::Prompt, Some(to)) => drop(self.clear(id, Kind::Prompt, to, placement.first)?),
                    _ => {}
                }
                // Without a row, deleted detections would return under their own number.
                if to.is_some() || placement.item.edit == DETECTION_PASS {
                    self.place(id, placement)?;
                }
            }
        }
        if state.prompt_label.is_some() && self.next_prompt(from, 0..=u32::MAX, true)?.is_none() {
            self.change_track(id, from, |state| state.prompt_label = None)?;
        }
        Ok(())
    }

    /// Takes in the same output's adjoining placements, so that splits which are merged again leave no pieces.
    fn join_neighbours(self, id: i64, placement: &mut Placement) -> Result<()> {
        for frame in [placement.first.checked_sub(1), placement.last.checked_add(1)].into_iter().flatten() {
            if let Some(neighbour) = self.stored_from(placement.item, frame)?
                && neighbour.covers(frame)
                && neighbour.track == placement.track
            {
                self.end(id, &neighbour)?;
                placement.first = placement.first.min(neighbour.first);
                placement.last = placement.last.max(neighbour.last);
            }
        }
        Ok(())
    }
}
