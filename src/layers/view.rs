//! A layer's results with its edits applied, read a frame at a time.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rusqlite::Connection;

use super::state::{LayerState, Prompts};
use super::{Annotation, Layer, annotation_states};
use crate::error::Result;
use crate::protocol::{FrameResult, Track};

pub struct View<'a> {
    db: &'a Connection,
    pub layer: Layer,
}

impl<'a> View<'a> {
    pub fn new(db: &'a Connection, layer: Layer) -> Self {
        Self { db, layer }
    }

    pub(super) fn state(&self) -> LayerState<'_> {
        LayerState { db: self.db, layer: &self.layer.id }
    }

    /// Visits, in order, each of `frames` that was analysed or drawn on.
    pub fn for_each(&self, frames: RangeInclusive<u32>, visit: impl FnMut(FrameResult) -> Result<()>) -> Result<()> {
        if frames.is_empty() { Ok(()) } else { self.state().for_each(frames, visit) }
    }

    /// The frames that splits have left to a track.
    pub fn extent(&self, track: Track) -> Result<RangeInclusive<u32>> {
        let (first, last) = self.state().track(track)?.extent();
        Ok(first..=last)
    }

    pub fn prompts(&self) -> Result<BTreeMap<Track, Prompts>> {
        self.state().prompts()
    }

    pub fn prompts_of(&self, track: Track, frames: RangeInclusive<u32>) -> Result<Prompts> {
        self.state().prompts_of(track, frames)
    }

    /// The label of the track's latest propagation, while it has prompts.
    pub fn prompt_label(&self, track: Track) -> Result<Option<String>> {
        Ok(self.state().track(track)?.prompt_label)
    }

    /// The first and last frame that any of the track's prompts has decided.
    pub fn followed_frames(&self, track: Track) -> Result<Option<(u32, u32)>> {
        self.state().followed_frames(track)
    }

    /// The frames of the track's nearest prompts before and after `frame`.
    pub fn prompts_beside(&self, track: Track, frame: u32) -> Result<Vec<u32>> {
        let before = frame.checked_sub(1).map(|last| self.state().next_prompt(track, 0..=last, false));
        let after = frame.checked_add(1).map(|first| self.state().next_prompt(track, first..=u32::MAX, true));
        [before, after].into_iter().flatten().filter_map(Result::transpose).collect()
    }

    pub fn collect(&self, frames: RangeInclusive<u32>) -> Result<Vec<FrameResult>> {
        let mut results = Vec::new();
        self.for_each(frames, |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    /// The media's annotations that were made on this layer's frames, and are not about another layer.
    pub fn annotations(&self) -> Result<Vec<Annotation>> {
        Ok(self.own(annotation_states::of_media(self.db, &self.layer.media)?))
    }

    /// Those of `annotations` that are about any of `tracks`.
    pub(super) fn annotations_of(&self, tracks: &[Track]) -> Result<Vec<Annotation>> {
        Ok(self.own(annotation_states::of_tracks(self.db, &self.layer.id, tracks)?))
    }

    fn own(&self, mut annotations: Vec<Annotation>) -> Vec<Annotation> {
        annotations.retain(|annotation| {
            annotation.media_version == self.layer.media_version
                && annotation.fields.layer.as_ref().is_none_or(|layer| *layer == self.layer.id)
        });
        annotations
    }
}
