//! A layer's results with its edits applied, read a frame at a time.

use std::ops::RangeInclusive;

use rusqlite::{Connection, params};

use super::overlay::Overlay;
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
        let overlay =
            Overlay::of(history::of_layer(self.db, &self.layer.id, &frames)?.into_iter().map(|entry| entry.edit));
        let mut emit = |frame, time, objects: Vec<OutputObject>| {
            visit(FrameResult { frame, time, objects: overlay.apply(frame, objects.into_iter().map(Object::from)) })
        };
        let mut drawn = overlay.drawn.values().filter(|drawn| !drawn.objects.is_empty()).peekable();
        let mut statement = self.db.prepare_cached(
            "SELECT frame, time_secs, objects FROM results WHERE layer = ? AND frame BETWEEN ? AND ? ORDER BY frame",
        )?;
        let mut rows = statement.query(params![self.layer.id, frames.start(), frames.end()])?;
        while let Some(row) = rows.next()? {
            let frame = row.get(0)?;
            while let Some(only_drawn) = drawn.next_if(|drawn| drawn.frame < frame) {
                emit(only_drawn.frame, only_drawn.time, Vec::new())?;
            }
            drawn.next_if(|drawn| drawn.frame == frame);
            emit(frame, row.get(1)?, rmp_serde::from_slice(row.get_ref(2)?.as_blob().unwrap_or_default())?)?;
        }
        drawn.try_for_each(|only_drawn| emit(only_drawn.frame, only_drawn.time, Vec::new()))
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
