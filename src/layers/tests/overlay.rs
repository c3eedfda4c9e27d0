//! The plain replay of a layer's edits, which defines what the stored state must show.

use std::collections::{BTreeMap, HashMap, HashSet};

use std::ops::RangeInclusive;

use crate::layers::DETECTION_PASS;
use crate::layers::edit::{Edit, Followed, Span};
use crate::protocol::{FramePrompt, Object, Origin, Track};

/// A run of a model's output: the pass that made it, and its number within that.
type OutputId = (i64, Track);
/// From each of these frames on, the track that a source is shown as, if any.
type Shown = BTreeMap<u32, Option<Track>>;

/// How a track was prompted.
#[derive(Default)]
pub struct Prompts {
    pub label: Option<String>,
    pub by_frame: BTreeMap<u32, Prompted>,
}

pub struct Prompted {
    pub prompt: FramePrompt,
    /// The propagation that it is from.
    pub pass: i64,
    /// The frames that it has decided, and any prompt that it replaced.
    pub frames: RangeInclusive<u32>,
}

/// What people drew on one frame.
pub struct Drawn {
    pub time_secs: f64,
    /// Each with the corrections that replace it, once they have reached the frame.
    pub objects: Vec<(Object, Vec<OutputId>)>,
}

#[derive(Default)]
pub struct Overlay {
    /// A detection that is not here is shown as its own number. A propagation that is not was undone.
    shown_as: HashMap<OutputId, Shown>,
    /// For a propagation: the sources that were its track when it began, and where.
    replaces: HashMap<OutputId, Vec<(OutputId, Shown)>>,
    removed: HashSet<(u32, OutputId)>,
    pub drawn: BTreeMap<u32, Drawn>,
    pub prompts: BTreeMap<Track, Prompts>,
    /// The frames that splits have left to a track. One that is not here has them all.
    extents: HashMap<Track, RangeInclusive<u32>>,
    names: HashMap<Track, String>,
    labels: HashMap<Track, String>,
}

fn shown_on(shown: &Shown, frame: u32) -> Option<Track> {
    shown.range(..=frame).next_back().and_then(|(_, track)| *track)
}

impl Overlay {
    /// Each edit comes with its id.
    pub fn of(edits: impl IntoIterator<Item = (i64, Edit)>) -> Self {
        let mut overlay = Self::default();
        edits.into_iter().for_each(|(id, edit)| overlay.add(id, edit));
        overlay
    }

    fn add(&mut self, id: i64, edit: Edit) {
        match edit {
            Edit::UpdateTrack { track, name, label } => {
                self.names.extend(name.map(|name| (track, name)));
                self.labels.extend(label.map(|label| (track, label)));
            }
            Edit::MergeTracks { tracks, into, label, dropped, .. } => {
                for (track, frames) in dropped {
                    frames.frames().for_each(|frame| self.remove(frame, track));
                }
                for track in tracks {
                    self.redirect(track, 0, Some(into));
                    let (kept, added) = (self.extent(into), self.extent(track));
                    self.extents.insert(into, *kept.start().min(added.start())..=*kept.end().max(added.end()));
                    if let Some(name) = self.names.remove(&track) {
                        self.names.entry(into).or_insert(name);
                    }
                }
                self.labels.insert(into, label);
            }
            Edit::SplitTrack { track, frame, new_track } => {
                self.redirect(track, frame, Some(new_track));
                let (first, last) = self.extent(track).into_inner();
                self.extents.extend([(track, first..=frame.saturating_sub(1)), (new_track, frame..=last)]);
                self.labels.extend(self.labels.get(&track).cloned().map(|label| (new_track, label)));
            }
            Edit::DeleteTrack { track } => self.redirect(track, 0, None),
            Edit::SetObject { frame, time_secs, object, .. } => {
                self.remove(frame, object.track);
                self.drawn
                    .entry(frame)
                    .or_insert_with(|| Drawn { time_secs, objects: Vec::new() })
                    .objects
                    .push((object, Vec::new()));
            }
            Edit::DeleteObject { frame, track } => self.remove(frame, track),
            Edit::Propagate { objects } => {
                (0..).zip(objects).for_each(|(place, object)| self.propagate((id, place), object))
            }
            Edit::SetAnnotation { .. } | Edit::DeleteAnnotation { .. } => {}
        }
    }

    pub fn extent(&self, track: Track) -> RangeInclusive<u32> {
        self.extents.get(&track).cloned().unwrap_or(0..=u32::MAX)
    }

    /// Gives a track's own detections an entry, so that it can be changed.
    fn make_explicit(&mut self, track: Track) {
        self.shown_as.entry((DETECTION_PASS, track)).or_insert_with(|| Shown::from([(0, Some(track))]));
    }

    fn shown_track(&self, source: OutputId, frame: u32) -> Option<Track> {
        self.shown_as
            .get(&source)
            .map_or((source.0 == DETECTION_PASS).then_some(source.1), |shown| shown_on(shown, frame))
    }

    fn propagate(&mut self, source: OutputId, Followed { track, label, spans }: Followed) {
        self.make_explicit(track);
        let earlier = self.shown_as.iter().filter(|(_, shown)| shown.values().any(|shown| *shown == Some(track)));
        let as_this_track = |shown: &Shown| {
            shown.iter().map(|(frame, shown)| (*frame, shown.filter(|shown| *shown == track))).collect()
        };
        self.replaces.insert(source, earlier.map(|(earlier, shown)| (*earlier, as_this_track(shown))).collect());
        // Where a person took the object out, it stays out, unless they prompt it there again.
        let is_prompted = |frame| spans.iter().any(|span| span.prompt.frame == frame);
        let taken_out = self
            .removed
            .iter()
            .filter(|(frame, earlier)| self.shown_track(*earlier, *frame) == Some(track) && !is_prompted(*frame));
        self.removed.extend(taken_out.map(|(frame, _)| (*frame, source)).collect::<Vec<_>>());
        self.shown_as.insert(source, Shown::from([(0, Some(track))]));
        let prompts = self.prompts.entry(track).or_default();
        prompts.label = Some(label);
        for Span { prompt, first, last, replaces_drawn, .. } in spans {
            let drawn = self
                .drawn
                .get_mut(&prompt.frame)
                .filter(|_| replaces_drawn)
                .into_iter()
                .flat_map(|drawn| &mut drawn.objects);
            drawn.filter(|(object, _)| object.track == track).for_each(|(_, corrections)| corrections.push(source));
            let frames = prompts
                .by_frame
                .get(&prompt.frame)
                .map_or(first..=last, |old| first.min(*old.frames.start())..=last.max(*old.frames.end()));
            prompts.by_frame.insert(prompt.frame, Prompted { prompt, pass: source.0, frames });
        }
    }

    /// From `first_frame` on, what is shown as `from` is shown as `to`.
    fn redirect(&mut self, from: Track, first_frame: u32, to: Option<Track>) {
        self.make_explicit(from);
        for shown in self.shown_as.values_mut() {
            if shown_on(shown, first_frame) == Some(from) {
                shown.insert(first_frame, to);
            }
            shown
                .range_mut(first_frame..)
                .filter(|(_, shown)| **shown == Some(from))
                .for_each(|(_, shown)| *shown = to);
        }
        for (_, result) in self.drawn.range_mut(first_frame..) {
            result
                .objects
                .retain_mut(|(object, _)| object.track != from || to.inspect(|to| object.track = *to).is_some());
        }
        let moved = self.prompts.get_mut(&from).map(|prompts| prompts.by_frame.split_off(&first_frame));
        if let Some((to, moved)) = to.zip(moved) {
            self.prompts.entry(to).or_default().by_frame.extend(moved);
        }
        self.prompts.retain(|_, prompts| !prompts.by_frame.is_empty());
    }

    fn remove(&mut self, frame: u32, track: Track) {
        self.make_explicit(track);
        // A source without output carries the removal, even where a split left the track no other.
        self.shown_as.insert((-(self.shown_as.len() as i64), track), Shown::from([(0, Some(track))]));
        self.removed.extend(
            self.shown_as
                .iter()
                .filter(|(_, shown)| shown_on(shown, frame) == Some(track))
                .map(|(source, _)| (frame, *source)),
        );
        self.drawn.entry(frame).and_modify(|result| result.objects.retain(|(object, _)| object.track != track));
    }

    pub fn is_in_force(&self, pass: i64) -> bool {
        pass == DETECTION_PASS || self.shown_as.contains_key(&(pass, 0))
    }

    /// A frame's objects as people see them, in track order. Each of the model's comes with its pass.
    pub fn apply(&self, frame: u32, from_model: Vec<(i64, Object)>) -> Vec<Object> {
        let replaced =
            from_model.iter().filter_map(|(pass, object)| self.replaces.get(&(*pass, object.track))).flatten();
        let replaced: Vec<OutputId> =
            replaced.filter(|(_, shown)| shown_on(shown, frame).is_some()).map(|(source, _)| *source).collect();
        let has_reached = |source: &OutputId| from_model.iter().any(|(pass, object)| (*pass, object.track) == *source);
        let drawn = self.drawn.get(&frame).into_iter().flat_map(|drawn| &drawn.objects);
        let drawn: Vec<_> = drawn
            .filter(|(_, corrections)| !corrections.iter().any(has_reached))
            .map(|(object, _)| object.clone())
            .collect();
        let shown = from_model.into_iter().filter_map(|(pass, object)| {
            let source = (pass, object.track);
            let is_visible = object.bounds[0] < object.bounds[2]
                && !replaced.contains(&source)
                && !self.removed.contains(&(frame, source));
            Some(Object { track: self.shown_track(source, frame).filter(|_| is_visible)?, ..object })
        });
        let mut objects: Vec<_> = shown.chain(drawn).collect();
        // Merged tracks may share a frame. A person's object wins there, and then the surer one.
        let rank = |object: &Object| (object.track, object.source != Origin::Human);
        objects.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.score.total_cmp(&a.score)));
        objects.dedup_by_key(|object| object.track);
        for object in &mut objects {
            object.name = self.names.get(&object.track).filter(|name| !name.is_empty()).cloned();
            if let Some(label) = self.labels.get(&object.track) {
                object.label.clone_from(label);
            }
        }
        objects
    }
}
