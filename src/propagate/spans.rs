//! Which frames each of a request's prompts is to compute.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use rusqlite::Connection;

use super::MAX_PROMPTS;
use crate::error::{Result, fail};
use crate::layers::{Followed, Layer, Span, Summary, View};
use crate::protocol::{FramePrompt, Origin, PropagatedObject, Track};

/// `asked` is the request's `first` and `last`.
pub fn follow(
    db: &Connection,
    view: &View,
    object: PropagatedObject,
    asked: (Option<u32>, Option<u32>),
) -> Result<Followed> {
    let PropagatedObject { label, track, mut prompts } = object;
    let frames = asked.0.unwrap_or(0)..=asked.1.unwrap_or(view.layer.frames - 1);
    let Some(track) = track else {
        let Some(label) = label.filter(|_| !prompts.is_empty()) else {
            fail!(BadRequest, "a new object needs a `label` and at least one prompt")
        };
        let track = Layer::new_track(db, &view.layer.id)?;
        return Ok(Followed { track, label, spans: spans(view, track, prompts, BTreeSet::new(), frames, false)? });
    };
    let label = view
        .prompt_label(track)?
        .map_or_else(|| view.object_of(track, *frames.start()).map(|(_, object)| object.label), Ok)?;
    // A person split the track because beyond there it was something else.
    let (mut first, mut last) = view.extent(track)?.into_inner();
    // Unless asked for more, an object keeps to the frames that it was followed over.
    if let Some((start, end)) = view.followed_frames(track)? {
        first = if asked.0.is_none() { start.max(first) } else { first };
        last = if asked.1.is_none() { end.min(last) } else { last };
    }
    let is_correction = !prompts.is_empty();
    if !is_correction {
        prompts = seeds(view, track, &frames)?;
    }
    // Only a prompt's neighbours bear on which frames it gets.
    let mut earlier_frames = BTreeSet::new();
    for prompt in &prompts {
        earlier_frames.extend(view.prompts_beside(track, prompt.frame)?);
    }
    let first = prompts.iter().map(|prompt| prompt.frame).fold(first, u32::min).max(*frames.start());
    let last = prompts.iter().map(|prompt| prompt.frame).fold(last, u32::max).min(*frames.end());
    Ok(Followed { track, label, spans: spans(view, track, prompts, earlier_frames, first..=last, is_correction)? })
}

/// Prompts taken from a track: its earlier ones and what people drew of it, or else its best detection.
fn seeds(view: &View, track: Track, frames: &RangeInclusive<u32>) -> Result<Vec<FramePrompt>> {
    let earlier = view.prompts_of(track, frames.clone())?.by_frame.into_iter();
    let mut seeds: BTreeMap<u32, FramePrompt> = earlier.map(|(frame, prompted)| (frame, prompted.prompt)).collect();
    let mut seed_frames = Vec::new();
    let scan = |visit: &mut dyn FnMut(_) -> _| {
        view.for_each_of(&[track], frames.clone(), |result| {
            seed_frames
                .extend(result.objects.iter().filter(|object| object.source == Origin::Human).map(|_| result.frame));
            visit(result)
        })
    };
    let summary = Summary::of(scan, view.layer.frames)?.tracks.pop();
    if seeds.is_empty() && seed_frames.is_empty() {
        let Some(summary) = summary else {
            fail!(
                BadRequest,
                "track {track} has no object from frame {} to {}; give a prompt",
                frames.start(),
                frames.end()
            )
        };
        seed_frames.push(summary.portrait.0);
    }
    for frame in seed_frames.into_iter().take(MAX_PROMPTS) {
        let (_, object) = view.object_of(track, frame)?;
        seeds.insert(
            frame,
            FramePrompt { frame, points: None, bounds: object.rle.is_none().then_some(object.bounds), rle: object.rle },
        );
    }
    Ok(seeds.into_values().collect())
}

/// Each prompt gets the frames nearest to it, and those that an earlier prompt never reached.
fn spans(
    view: &View,
    track: Track,
    prompts: Vec<FramePrompt>,
    earlier: BTreeSet<u32>,
    frames: RangeInclusive<u32>,
    is_correction: bool,
) -> Result<Vec<Span>> {
    let new: BTreeSet<u32> = prompts.iter().map(|prompt| prompt.frame).collect();
    let all = &new | &earlier;
    // How far `neighbour` gets on its way to `border`, if anywhere.
    let reach = |neighbour: u32, border: u32| -> Result<Option<u32>> {
        if new.contains(&neighbour) {
            return Ok(Some(border));
        }
        Ok(view.nearest(track, border, neighbour.min(border)..=neighbour.max(border))?.map(|(frame, _)| frame))
    };
    let span = |prompt: FramePrompt| {
        let (frame, (mut first, mut last)) = (prompt.frame, frames.clone().into_inner());
        if let Some(&before) = all.range(..frame).next_back() {
            first = first.max(reach(before, before.midpoint(frame))?.unwrap_or(before) + 1);
        }
        if let Some(&after) = all.range(frame + 1..).next() {
            last = last.min(reach(after, after.midpoint(frame) + 1)?.unwrap_or(after) - 1);
        }
        let old_mask = view.nearest(track, frame, frame..=frame)?.and_then(|(_, object)| object.rle);
        let replaces_drawn = is_correction && (prompt.has_marks() || prompt.rle != old_mask);
        Ok(Span { corrected: old_mask.filter(|_| prompt.rle.is_none()), prompt, first, last, replaces_drawn })
    };
    prompts.into_iter().map(span).collect()
}
