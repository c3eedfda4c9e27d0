//! Puts frames together from model output and a layer's state.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::RangeInclusive;

use rusqlite::params;

use super::LayerState;
use super::placements::{Item, Kind, Placement};
use super::tracks::TrackState;
use crate::error::{Result, fail};
use crate::layers::edit::Edit;
use crate::layers::{DETECTION_PASS, Layer, OutputObject, history};
use crate::protocol::{FrameResult, Object, Origin, Track};

/// In frame order: each row of detections, and a row without objects for each mask, drawn object and removal.
const CONTENTS: &str = "
    SELECT frame, time_secs, objects FROM results INDEXED BY results_by_pass
    WHERE layer = ?1 AND pass = 0 AND frame BETWEEN ?2 AND ?3
    UNION ALL SELECT frame, NULL, NULL FROM masks INDEXED BY masks_by_frame
    WHERE layer = ?1 AND replaced_by IS NULL AND frame BETWEEN ?2 AND ?3
    UNION ALL SELECT frame, NULL, NULL FROM placements INDEXED BY placements_by_frame
    WHERE layer = ?1 AND until IS NULL AND kind IN (1, 2) AND frame BETWEEN ?2 AND ?3
    ORDER BY frame";

#[derive(Default)]
struct Contents {
    frame: u32,
    time_secs: Option<f64>,
    detections: Vec<OutputObject>,
    is_edited: bool,
}

/// Remembers what it has looked up, since neighbouring frames hold the same tracks.
struct FrameReader<'a> {
    state: LayerState<'a>,
    detections: HashMap<u32, Placement>,
    tracks: HashMap<Track, TrackState>,
}

impl LayerState<'_> {
    /// Visits, in order, each of `frames` that was analysed or drawn on.
    pub fn for_each(self, frames: RangeInclusive<u32>, mut visit: impl FnMut(FrameResult) -> Result<()>) -> Result<()> {
        let mut reader = FrameReader { state: self, detections: HashMap::new(), tracks: HashMap::new() };
        let mut finish = |contents: Contents| -> Result<()> { reader.read(contents)?.map_or(Ok(()), &mut visit) };
        let mut statement = self.db.prepare_cached(CONTENTS)?;
        let mut rows = statement.query(params![self.layer, frames.start(), frames.end()])?;
        let mut contents = Contents::default();
        while let Some(row) = rows.next()? {
            let frame: u32 = row.get(0)?;
            if frame != contents.frame {
                finish(std::mem::replace(&mut contents, Contents { frame, ..Contents::default() }))?;
            }
            match row.get_ref(2)?.as_blob() {
                Ok(bytes) => {
                    contents.time_secs = row.get(1)?;
                    contents.detections = rmp_serde::from_slice(bytes)?;
                }
                Err(_) => contents.is_edited = true,
            }
        }
        finish(contents)
    }

    /// Whether a person took the output out of this frame.
    fn is_removed(self, output: &Placement, marks: &[Placement], frame: u32) -> Result<bool> {
        for removal in marks.iter().filter(|mark| mark.item.kind == Kind::Removal && mark.track == output.track) {
            let applies = if output.item.edit < removal.item.edit {
                self.track_after(output, frame, removal.item.edit - 1)? == Some(removal.item.number)
            } else {
                // It stays out of later propagations, unless they prompt it there again.
                self.precedes(removal, output, frame)? && !self.was_prompted(output.item, frame)?
            };
            if applies {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_replaced(self, detection: &Placement, masks: &[Placement], frame: u32) -> Result<bool> {
        for mask in masks {
            if self.precedes(detection, mask, frame)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl FrameReader<'_> {
    /// `None` for a frame that was neither analysed nor drawn on.
    fn read(&mut self, contents: Contents) -> Result<Option<FrameResult>> {
        let (state, Contents { frame, mut time_secs, detections, is_edited }) = (self.state, contents);
        let (masks, mut marks) =
            if is_edited { (state.masks_on(frame)?, state.marks_on(frame)?) } else { (Vec::new(), Vec::new()) };
        let mut objects = Vec::with_capacity(detections.len());
        let mut show = |placement: &Placement, object: OutputObject| -> Result<()> {
            if let Some(track) = placement.track
                && object.bounds[0] < object.bounds[2]
                && !state.is_removed(placement, &marks, frame)?
            {
                objects.push(Object { track, ..Object::from(object) });
            }
            Ok(())
        };
        for object in detections {
            let placement = self.detection(object.track, frame)?;
            if !state.is_replaced(&placement, &masks, frame)? {
                show(&placement, object)?;
            }
        }
        for of_pass in masks.chunk_by(|a, b| a.item.edit == b.item.edit) {
            let Some(output) = Layer::stored_output(state.db, state.layer, of_pass[0].item.edit, frame)? else {
                continue;
            };
            time_secs = time_secs.or(Some(output.time_secs));
            for object in output.objects {
                if let Some(placement) = of_pass.iter().find(|mask| mask.item.number == object.track) {
                    show(placement, object)?;
                }
            }
        }
        marks.retain(|mark| mark.item.kind == Kind::Drawn);
        marks.sort_by_key(|drawn| drawn.item.edit);
        for drawn in marks {
            let Edit::SetObject { time_secs: drawn_secs, object, .. } = history::entry(state.db, drawn.item.edit)?.edit
            else {
                fail!(Internal, "edit {} is not a drawn object", drawn.item.edit)
            };
            time_secs = time_secs.or(Some(drawn_secs));
            if masks.is_empty() || !state.is_corrected(drawn.item)? {
                objects.extend(drawn.track.map(|track| Object { track, ..object }));
            }
        }
        // Merged tracks may share a frame. A person's object wins there, and then the surer one.
        let rank = |object: &Object| (object.track, object.source != Origin::Human);
        objects.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.score.total_cmp(&a.score)));
        objects.dedup_by_key(|object| object.track);
        objects.iter_mut().try_for_each(|object| self.name(object))?;
        Ok(time_secs.map(|time| FrameResult { frame, time, objects }))
    }

    fn detection(&mut self, number: u32, frame: u32) -> Result<Placement> {
        if let Some(known) = self.detections.get(&number).filter(|known| known.covers(frame)) {
            return Ok(*known);
        }
        let placement = self.state.placement_of(Item::output(DETECTION_PASS, number), frame)?;
        self.detections.insert(number, placement);
        Ok(placement)
    }

    fn name(&mut self, object: &mut Object) -> Result<()> {
        let track = match self.tracks.entry(object.track) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.state.track(object.track)?),
        };
        object.name = track.name.clone().filter(|name| !name.is_empty());
        if let Some(label) = &track.label {
            object.label.clone_from(label);
        }
        Ok(())
    }
}
