//! A layer's results with its edits applied, read a frame at a time.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rusqlite::{Connection, Row, params};

use super::overlay::{Overlay, Prompts};
use super::{Annotation, Layer, OutputObject, annotations, history};
use crate::error::{Result, fail};
use crate::protocol::{FrameResult, Object, Track};

/// The first window that `nearest` looks in. Each further one is four times as long.
const FIRST_SEARCH_FRAMES: u32 = 64;

pub struct View<'a> {
    db: &'a Connection,
    pub layer: Layer,
}

impl<'a> View<'a> {
    pub fn new(db: &'a Connection, layer: Layer) -> Self {
        Self { db, layer }
    }

    /// Visits, in order, each of `frames` that was analysed or drawn on.
    pub fn for_each(
        &self,
        frames: RangeInclusive<u32>,
        mut visit: impl FnMut(FrameResult) -> Result<()>,
    ) -> Result<()> {
        if frames.is_empty() {
            return Ok(());
        }
        let overlay = self.overlay(&frames)?;
        let mut statement = self.db.prepare_cached("SELECT frame, time_secs, pass, objects FROM results WHERE layer = ? AND frame BETWEEN ? AND ? ORDER BY frame")?;
        let read_row = |row: &Row| -> Result<(u32, f64, i64, Vec<OutputObject>)> {
            Ok((
                row.get(0)?,
                row.get(1)?,
                row.get(2)?,
                rmp_serde::from_slice(row.get_ref(3)?.as_blob().unwrap_or_default())?,
            ))
        };
        let rows = statement.query_and_then(params![self.layer.id, frames.start(), frames.end()], read_row)?;
        let mut rows =
            rows.filter(|row| row.as_ref().map_or(true, |(.., pass, _)| overlay.is_in_force(*pass))).peekable();
        let mut drawn = overlay
            .drawn
            .iter()
            .filter(|(_, drawn)| !drawn.objects.is_empty())
            .map(|(frame, drawn)| (*frame, drawn.time_secs))
            .peekable();
        loop {
            let analysed = rows
                .peek()
                .map(|row| row.as_ref().map(|(frame, time, ..)| (*frame, *time)).map_err(Clone::clone))
                .transpose()?;
            let Some((frame, time)) = analysed.into_iter().chain(drawn.peek().copied()).min_by_key(|(frame, _)| *frame)
            else {
                return Ok(());
            };
            drawn.next_if(|drawn| drawn.0 == frame);
            let mut from_model = Vec::new();
            while let Some(Ok((.., pass, objects))) = rows.next_if(|row| row.as_ref().is_ok_and(|row| row.0 == frame)) {
                from_model.extend(objects.into_iter().map(|object| (pass, Object::from(object))));
            }
            visit(FrameResult { frame, time, objects: overlay.apply(frame, from_model) })?;
        }
    }

    fn overlay(&self, frames: &RangeInclusive<u32>) -> Result<Overlay> {
        Ok(Overlay::of(
            history::of_layer(self.db, &self.layer.id, frames)?.into_iter().map(|entry| (entry.id, entry.edit)),
        ))
    }

    /// The frames that splits have left to a track.
    pub fn extent(&self, track: Track) -> Result<RangeInclusive<u32>> {
        Ok(self.overlay(&(0..=0))?.extent(track))
    }

    pub fn prompts(&self) -> Result<BTreeMap<Track, Prompts>> {
        Ok(self.overlay(&(0..=0))?.prompts)
    }

    pub fn collect(&self, frames: RangeInclusive<u32>) -> Result<Vec<FrameResult>> {
        let mut results = Vec::new();
        self.for_each(frames, |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    /// The track's object nearest to `frame`, among `within`.
    pub fn nearest(&self, track: Track, frame: u32, within: RangeInclusive<u32>) -> Result<Option<(u32, Object)>> {
        let (mut nearest, mut reach) = (None::<(u32, Object)>, FIRST_SEARCH_FRAMES);
        loop {
            let window =
                frame.saturating_sub(reach).max(*within.start())..=frame.saturating_add(reach).min(*within.end());
            self.for_each(window, |result| {
                let is_nearer =
                    nearest.as_ref().is_none_or(|(best, _)| result.frame.abs_diff(frame) < best.abs_diff(frame));
                if let Some(object) = result.objects.into_iter().find(|object| is_nearer && object.track == track) {
                    nearest = Some((result.frame, object));
                }
                Ok(())
            })?;
            if nearest.is_some() || reach >= self.layer.frames {
                return Ok(nearest);
            }
            reach = reach.saturating_mul(4);
        }
    }

    /// As `nearest`, anywhere. A track with no objects is `not_found`.
    pub fn object_of(&self, track: Track, near_frame: u32) -> Result<(u32, Object)> {
        match self.nearest(track, near_frame, 0..=u32::MAX)? {
            Some(found) => Ok(found),
            None => fail!(NotFound, "the layer has no track {track}; it may have been merged or deleted"),
        }
    }

    /// The media's annotations that were made on this layer's frames, and are not about another layer.
    pub fn annotations(&self) -> Result<Vec<Annotation>> {
        let mut all = annotations::of_media(self.db, &self.layer.media)?;
        all.retain(|annotation| {
            annotation.media_version == self.layer.media_version
                && annotation.remark.layer.as_ref().is_none_or(|layer| *layer == self.layer.id)
        });
        Ok(all)
    }
}
