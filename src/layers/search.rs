//! Finds a track's objects, reading only the frames on which it can have any.

use std::ops::RangeInclusive;

use super::View;
use crate::error::{Code, Error, Result};
use crate::protocol::{FrameResult, Object, Track};

/// A search reads one frame, and then windows that double in length up to this.
const MAX_WINDOW_FRAMES: u32 = 1024;

impl View<'_> {
    /// The track's object nearest to `frame`, among `within`. A tie goes to the earlier frame.
    pub fn nearest(&self, track: Track, frame: u32, within: RangeInclusive<u32>) -> Result<Option<(u32, Object)>> {
        let (first, mut last) = within.into_inner();
        if first > last {
            return Ok(None);
        }
        let frame = frame.clamp(first, last);
        let here = self.scan(track, frame..=frame, true)?;
        if here.is_some() || first == last {
            return Ok(here);
        }
        let runs = self.runs_of(&[track], Vec::new())?;
        let before = self.next_object(track, &runs, first..=frame, false)?;
        if let Some((found, _)) = &before {
            last = last.min(frame.saturating_add((frame - found).saturating_sub(1)));
        }
        Ok(self.next_object(track, &runs, frame..=last, true)?.or(before))
    }

    /// As `nearest`, anywhere. A track with no objects is `not_found`.
    pub fn object_of(&self, track: Track, near_frame: u32) -> Result<(u32, Object)> {
        self.nearest(track, near_frame, 0..=u32::MAX)?.ok_or_else(|| absent(track))
    }

    /// Whether the track has an object on any of `frames`. It stops at the first that it comes upon.
    pub(super) fn has_object(&self, track: Track, frames: RangeInclusive<u32>) -> Result<bool> {
        Ok(self.next_drawn(track, frames.clone(), true)?.is_some()
            || self
                .state()
                .any_output_run(track, |run| Ok(self.scan(track, overlap(&run, &frames), true)?.is_some()))?)
    }

    /// A track with no objects is `not_found`.
    pub(super) fn check_track(&self, track: Track) -> Result<()> {
        if self.has_object(track, 0..=u32::MAX)? { Ok(()) } else { Err(absent(track)) }
    }

    /// As `for_each`, with only the objects of `tracks`. Frames without any may be left out.
    pub fn for_each_of(
        &self,
        tracks: &[Track],
        frames: RangeInclusive<u32>,
        mut visit: impl FnMut(FrameResult) -> Result<()>,
    ) -> Result<()> {
        let mut drawn = Vec::new();
        for track in tracks {
            drawn.extend(self.state().drawn_frames(*track, frames.clone())?.into_iter().map(|frame| frame..=frame));
        }
        for run in self.runs_of(tracks, drawn)? {
            self.for_each(overlap(&run, &frames), |mut result| {
                result.objects.retain(|object| tracks.contains(&object.track));
                visit(result)
            })?;
        }
        Ok(())
    }

    /// `runs` and the frames on which the model may have output in `tracks`, in order and without overlaps.
    fn runs_of(&self, tracks: &[Track], mut runs: Vec<RangeInclusive<u32>>) -> Result<Vec<RangeInclusive<u32>>> {
        for track in tracks {
            self.state().any_output_run(*track, |run| {
                runs.push(run);
                Ok(false)
            })?;
        }
        runs.sort_by_key(|run| *run.start());
        runs.dedup_by(|next, run| {
            let touches = *next.start() <= run.end().saturating_add(1);
            if touches {
                *run = *run.start()..=*run.end().max(next.end());
            }
            touches
        });
        Ok(runs)
    }

    /// The track's first object among `frames`, or its last. `runs` are those of its model output.
    fn next_object(
        &self,
        track: Track,
        runs: &[RangeInclusive<u32>],
        mut frames: RangeInclusive<u32>,
        is_forward: bool,
    ) -> Result<Option<(u32, Object)>> {
        let drawn = self.next_drawn(track, frames.clone(), is_forward)?;
        if let Some((frame, _)) = &drawn {
            frames = if is_forward { *frames.start()..=*frame } else { *frame..=*frames.end() };
        }
        let mut runs = runs.iter();
        while let Some(run) = if is_forward { runs.next() } else { runs.next_back() } {
            if let Some(found) = self.scan(track, overlap(run, &frames), is_forward)? {
                return Ok(Some(found));
            }
        }
        Ok(drawn)
    }

    /// As `next_object`, among the frames on which a person drew the track.
    fn next_drawn(
        &self,
        track: Track,
        mut frames: RangeInclusive<u32>,
        is_forward: bool,
    ) -> Result<Option<(u32, Object)>> {
        while let Some(frame) = self.state().next_drawn(track, frames.clone(), is_forward)? {
            let found = self.scan(track, frame..=frame, is_forward)?;
            // A correction may have found the drawn object hidden.
            match beyond(&frames, frame, is_forward).filter(|_| found.is_none()) {
                Some(rest) => frames = rest,
                None => return Ok(found),
            }
        }
        Ok(None)
    }

    /// As `next_object`, by reading every frame on the way.
    fn scan(&self, track: Track, mut frames: RangeInclusive<u32>, is_forward: bool) -> Result<Option<(u32, Object)>> {
        let mut length_frames: u32 = 1;
        while !frames.is_empty() {
            let (first, last) = (*frames.start(), *frames.end());
            let reach = (last - first).min(length_frames - 1);
            let edge = if is_forward { first + reach } else { last - reach };
            let mut found = None;
            self.for_each(if is_forward { first..=edge } else { edge..=last }, |result| {
                if let Some(object) = result.objects.into_iter().find(|object| object.track == track)
                    && (found.is_none() || !is_forward)
                {
                    found = Some((result.frame, object));
                }
                Ok(())
            })?;
            match beyond(&frames, edge, is_forward).filter(|_| found.is_none()) {
                Some(rest) => frames = rest,
                None => return Ok(found),
            }
            length_frames = (length_frames * 2).min(MAX_WINDOW_FRAMES);
        }
        Ok(None)
    }
}

fn overlap(a: &RangeInclusive<u32>, b: &RangeInclusive<u32>) -> RangeInclusive<u32> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

/// What is left of `frames` after `frame`, or before it.
fn beyond(frames: &RangeInclusive<u32>, frame: u32, is_forward: bool) -> Option<RangeInclusive<u32>> {
    Some(if is_forward { frame.checked_add(1)?..=*frames.end() } else { *frames.start()..=frame.checked_sub(1)? })
}

pub fn absent(track: Track) -> Error {
    Code::NotFound.because(format!("the layer has no track {track}; it may have been merged or deleted"))
}
