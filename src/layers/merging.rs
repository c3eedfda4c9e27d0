//! Joining tracks, and which object stays on a frame that they share.

use std::collections::BTreeMap;

use super::edit::Edit;
use super::spans::Spans;
use super::{Annotation, Changed, Editor, Summary, View, search};
use crate::error::{Code, Result, fail};
use crate::protocol::{FrameResult, Object, Origin, Track};

const MAX_MERGED_TRACKS: usize = 256;
/// How often a merge is planned before it gives way to someone who keeps editing its tracks.
const MAX_ATTEMPTS: u32 = 8;

/// A merge reads all that its tracks hold, so it is planned outside the write transaction.
pub struct Plan {
    pub edit: Edit,
    dropped_count: u32,
    basis: Basis,
}

/// What must not have changed when the plan is recorded. Model output may have: it counts as arriving later.
#[derive(PartialEq)]
struct Basis {
    revision: i64,
    annotations: Vec<Annotation>,
}

impl Basis {
    fn of(view: &View, tracks: &[Track]) -> Result<Self> {
        Ok(Self { revision: view.state().revision_of(tracks)?, annotations: view.annotations_of(tracks)? })
    }
}

impl Editor<'_> {
    pub fn merge_tracks(&self, layer: &str, mut tracks: Vec<Track>, into: Track) -> Result<Changed> {
        tracks.retain(|track| *track != into);
        if !(1..=MAX_MERGED_TRACKS).contains(&tracks.len()) {
            fail!(BadRequest, "`tracks` must name 1 to {MAX_MERGED_TRACKS} tracks other than `into`");
        }
        let outdated = Code::Conflict.because("someone else is editing these tracks; try the merge again");
        for _ in 0..MAX_ATTEMPTS {
            let plan = self.layers.read(layer, |view| {
                view.layer.check_current()?;
                Plan::new(view, tracks.clone(), into)
            })?;
            let dropped = Some(plan.dropped_count).filter(|count| *count > 0);
            match self.edit(layer, |_, view| if plan.is_current(view)? { Ok(plan.edit) } else { Err(outdated.clone()) })
            {
                Err(error) if error == outdated => {}
                result => return result.map(|changed| Changed { dropped, ..changed }),
            }
        }
        Err(outdated)
    }
}

impl Plan {
    pub fn new(view: &View, tracks: Vec<Track>, into: Track) -> Result<Self> {
        let merged = [&tracks[..], &[into]].concat();
        let basis = Basis::of(view, &merged)?;
        let annotations = &basis.annotations;
        let (mut kept, mut dropped) = (BTreeMap::<Track, Spans>::new(), BTreeMap::<Track, Spans>::new());
        let mut dropped_count = 0;
        let scan = |visit: &mut dyn FnMut(FrameResult) -> Result<()>| {
            view.for_each_of(&merged, 0..=u32::MAX, |mut result| {
                // An object that is exported stays before one that is not, then a person's, and then the surer.
                let is_excluded =
                    |track| annotations.iter().any(|annotation| annotation.excludes(result.frame, Some(track)));
                let rank = |object: &Object| (is_excluded(object.track), object.source != Origin::Human);
                result.objects.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.score.total_cmp(&a.score)));
                for (place, object) in result.objects.iter().enumerate().filter(|_| !annotations.is_empty()) {
                    if place == 0 { &mut kept } else { &mut dropped }
                        .entry(object.track)
                        .or_default()
                        .add(result.frame);
                }
                dropped_count += result.objects.len().saturating_sub(1) as u32;
                visit(result)
            })
        };
        let summaries = Summary::of(scan, view.layer.frames)?.tracks;
        let label_of = |track: &Track| match summaries.iter().find(|summary| summary.track == *track) {
            Some(summary) => Ok(summary.label.clone()),
            None => Err(search::absent(*track)),
        };
        tracks.iter().try_for_each(|track| label_of(track).map(drop))?;
        let (label, kept, dropped) = (label_of(&into)?, Vec::from_iter(kept), Vec::from_iter(dropped));
        Ok(Self { edit: Edit::MergeTracks { tracks, into, label, kept, dropped }, dropped_count, basis })
    }

    pub fn is_current(&self, view: &View) -> Result<bool> {
        Ok(Basis::of(view, &self.edit.tracks())? == self.basis)
    }
}
