//! A layer's edits, folded into what must be done to each frame of model output. No I/O.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::edit::Edit;
use crate::protocol::{FrameResult, Object, Origin, Track};

#[derive(Default)]
pub struct Overlay {
    /// For a model's track: from each of these frames on, the track that it is shown as, if any.
    shown_as: HashMap<Track, BTreeMap<u32, Option<Track>>>,
    /// By frame and model's track.
    removed: HashSet<(u32, Track)>,
    pub drawn: BTreeMap<u32, FrameResult>,
    names: HashMap<Track, String>,
    labels: HashMap<Track, String>,
}

impl Overlay {
    pub fn of(edits: impl IntoIterator<Item = Edit>) -> Self {
        let mut overlay = Self::default();
        edits.into_iter().for_each(|edit| overlay.add(edit));
        overlay
    }

    fn add(&mut self, edit: Edit) {
        match edit {
            Edit::UpdateTrack { track, name, label } => {
                self.names.extend(name.map(|name| (track, name)));
                self.labels.extend(label.map(|label| (track, label)));
            }
            Edit::MergeTracks { tracks, into, label } => {
                for track in tracks {
                    self.redirect(track, 0, Some(into));
                    if let Some(name) = self.names.remove(&track) {
                        self.names.entry(into).or_insert(name);
                    }
                }
                self.labels.insert(into, label);
            }
            Edit::SplitTrack { track, frame, new_track } => {
                self.redirect(track, frame, Some(new_track));
                self.labels.extend(self.labels.get(&track).cloned().map(|label| (new_track, label)));
            }
            Edit::DeleteTrack { track } => self.redirect(track, 0, None),
            Edit::SetObject { frame, time_secs, object } => {
                self.remove(frame, object.track);
                self.drawn
                    .entry(frame)
                    .or_insert_with(|| FrameResult { frame, time: time_secs, objects: Vec::new() })
                    .objects
                    .push(object);
            }
            Edit::DeleteObject { frame, track } => self.remove(frame, track),
            Edit::SetAnnotation { .. } | Edit::DeleteAnnotation { .. } => {}
        }
    }

    fn shown_track(&self, model_track: Track, frame: u32) -> Option<Track> {
        self.shown_as
            .get(&model_track)
            .and_then(|spans| spans.range(..=frame).next_back())
            .map_or(Some(model_track), |(_, shown)| *shown)
    }

    /// From `first_frame` on, what is shown as `from` is shown as `to`.
    fn redirect(&mut self, from: Track, first_frame: u32, to: Option<Track>) {
        self.shown_as.entry(from).or_insert_with(|| BTreeMap::from([(0, Some(from))]));
        for spans in self.shown_as.values_mut() {
            if spans.range(..=first_frame).next_back().is_some_and(|(_, shown)| *shown == Some(from)) {
                spans.insert(first_frame, to);
            }
            spans
                .range_mut(first_frame..)
                .filter(|(_, shown)| **shown == Some(from))
                .for_each(|(_, shown)| *shown = to);
        }
        for (_, result) in self.drawn.range_mut(first_frame..) {
            result.objects.retain_mut(|object| object.track != from || to.inspect(|to| object.track = *to).is_some());
        }
    }

    fn remove(&mut self, frame: u32, shown: Track) {
        let sources =
            self.shown_as.keys().copied().chain([shown]).filter(|track| self.shown_track(*track, frame) == Some(shown));
        self.removed.extend(sources.map(|track| (frame, track)).collect::<Vec<_>>());
        self.drawn.entry(frame).and_modify(|result| result.objects.retain(|object| object.track != shown));
    }

    /// A frame's objects as people see them, in track order.
    pub fn apply(&self, frame: u32, from_model: impl Iterator<Item = Object>) -> Vec<Object> {
        let kept = from_model.filter(|object| !self.removed.contains(&(frame, object.track)));
        let renumbered =
            kept.filter_map(|object| Some(Object { track: self.shown_track(object.track, frame)?, ..object }));
        let mut objects: Vec<_> =
            renumbered.chain(self.drawn.get(&frame).into_iter().flat_map(|drawn| drawn.objects.clone())).collect();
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
