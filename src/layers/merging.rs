//! Joining tracks, and which object stays on a frame that they share.

use std::collections::BTreeMap;

use super::edit::Edit;
use super::spans::Spans;
use super::{Changed, Editor, Summary, View};
use crate::error::{Result, fail};
use crate::protocol::{FrameResult, Object, Origin, Track};

const MAX_MERGED_TRACKS: usize = 256;

impl Editor<'_> {
    pub fn merge_tracks(&self, layer: &str, mut tracks: Vec<Track>, into: Track) -> Result<Changed> {
        tracks.retain(|track| *track != into);
        if !(1..=MAX_MERGED_TRACKS).contains(&tracks.len()) {
            fail!(BadRequest, "`tracks` must name 1 to {MAX_MERGED_TRACKS} tracks other than `into`");
        }
        let mut dropped = 0;
        let changed = self.edit(layer, |_, view| plan(view, tracks, into, &mut dropped))?;
        Ok(Changed { dropped: Some(dropped).filter(|count| *count > 0), ..changed })
    }
}

fn plan(view: &View, tracks: Vec<Track>, into: Track, dropped_count: &mut u32) -> Result<Edit> {
    let is_merged = |track: Track| track == into || tracks.contains(&track);
    let mut annotations = view.annotations()?;
    annotations.retain(|annotation| annotation.tracks().any(is_merged));
    let (mut kept, mut dropped) = (BTreeMap::<Track, Spans>::new(), BTreeMap::<Track, Spans>::new());
    let scan = |visit: &mut dyn FnMut(FrameResult) -> Result<()>| {
        view.for_each(0..=u32::MAX, |mut result| {
            result.objects.retain(|object| is_merged(object.track));
            // An object that is exported stays before one that is not, then a person's, and then the surer.
            let is_excluded =
                |track| annotations.iter().any(|annotation| annotation.excludes(result.frame, Some(track)));
            let rank = |object: &Object| (is_excluded(object.track), object.source != Origin::Human);
            result.objects.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.score.total_cmp(&a.score)));
            for (place, object) in result.objects.iter().enumerate().filter(|_| !annotations.is_empty()) {
                if place == 0 { &mut kept } else { &mut dropped }.entry(object.track).or_default().add(result.frame);
            }
            *dropped_count += result.objects.len().saturating_sub(1) as u32;
            visit(result)
        })
    };
    let summaries = Summary::of(scan, view.layer.frames)?.tracks;
    let label_of = |track: &Track| match summaries.iter().find(|summary| summary.track == *track) {
        Some(summary) => Ok(summary.label.clone()),
        None => view.object_of(*track, 0).map(|(_, object)| object.label),
    };
    tracks.iter().try_for_each(|track| label_of(track).map(drop))?;
    Ok(Edit::MergeTracks {
        label: label_of(&into)?,
        tracks,
        into,
        kept: Vec::from_iter(kept),
        dropped: Vec::from_iter(dropped),
    })
}
