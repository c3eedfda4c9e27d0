//! Remarks on ranges of frames. They belong to the media, and follow their track through edits.

use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use super::edit::Edit;
use super::history::Entry;
use super::spans::Spans;
use super::{Editor, Layer, Layers, View, annotation_states, checked_text, history};
use crate::error::{Result, fail};
use crate::protocol::{Remark, RemarkKind, Track};

const MAX_NOTE_CHARACTERS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Annotation {
    pub id: String,
    #[serde(flatten)]
    pub remark: Remark,
    /// Made on frames that the media's source no longer has.
    pub stale: bool,
    #[serde(skip)]
    pub media_version: u32,
    /// The objects that it is about: those of `remark.track` when it was made, in whatever tracks they are now.
    #[serde(skip)]
    pub(super) objects: Vec<(Track, Spans)>,
}

impl Annotation {
    fn new(id: String, remark: Remark, media_version: u32) -> Self {
        let objects = remark.track.map(|track| (track, Spans::from_to(0, u32::MAX))).into_iter().collect();
        Self { id, remark, stale: false, media_version, objects }
    }

    /// Every track that this can be about, on any frame.
    pub fn tracks(&self) -> impl Iterator<Item = Track> {
        self.objects.iter().map(|(track, _)| *track)
    }

    /// Whether this leaves the track, or with `None` the whole frame, out of exports.
    pub fn excludes(&self, frame: u32, track: Option<Track>) -> bool {
        let has_object = |track| self.objects.iter().any(|(own, frames)| *own == track && frames.contains(frame));
        self.remark.kind == RemarkKind::Exclude
            && (self.remark.first..=self.remark.last).contains(&frame)
            && track.map_or(self.objects.is_empty(), has_object)
    }

    /// What an annotation is after an edit to it, or to a track of its layer. `None` is absent.
    pub(super) fn after(known: Option<Self>, entry: &Entry) -> Option<Self> {
        let media_version = entry.media_version;
        match (&entry.edit, known) {
            // Changing its words or its range does not change what it is about.
            (Edit::SetAnnotation { remark, .. }, Some(known))
                if (&known.remark.layer, known.remark.track) == (&remark.layer, remark.track) =>
            {
                Some(Self { remark: remark.clone(), media_version, ..known })
            }
            (Edit::SetAnnotation { id, remark }, _) => Some(Self::new(id.clone(), remark.clone(), media_version)),
            (Edit::DeleteAnnotation { .. }, _) | (_, None) => None,
            (edit, Some(mut known)) => {
                if edit.tracks().into_iter().any(|track| known.tracks().any(|own| own == track)) {
                    known.follow(edit);
                }
                Some(known)
            }
        }
    }

    fn follow(&mut self, edit: &Edit) {
        match edit {
            Edit::MergeTracks { tracks, into, kept, .. } => {
                for (track, frames) in
                    self.objects.iter_mut().filter(|(track, _)| track == into || tracks.contains(track))
                {
                    for (_, others_frames) in kept.iter().filter(|(other, _)| other != track) {
                        *frames = frames.without(others_frames);
                    }
                    *track = *into;
                }
            }
            Edit::SplitTrack { track, frame, new_track } => {
                let mut later = Vec::new();
                for (_, frames) in self.objects.iter_mut().filter(|(own, _)| own == track) {
                    later.push((*new_track, frames.shared_with(&Spans::from_to(*frame, u32::MAX))));
                    *frames = frames.shared_with(&Spans::from_to(0, frame.saturating_sub(1)));
                }
                self.objects.extend(later.into_iter().filter(|(_, frames)| !frames.is_empty()));
            }
            _ => return,
        }
        // Empty parts would pile up. The first stays, so that the annotation always names a track.
        let mut is_first = true;
        self.objects.retain(|(_, frames)| std::mem::take(&mut is_first) || !frames.is_empty());
        let range = Spans::from_to(self.remark.first, self.remark.last);
        let in_range = self.objects.iter().find(|(_, frames)| !frames.shared_with(&range).is_empty());
        self.remark.track = in_range.or(self.objects.first()).map(|(track, _)| *track);
    }
}

impl Layers {
    pub fn annotations(&self, media: &str) -> Result<Vec<Annotation>> {
        let media = self.library.find(media)?;
        let mut annotations = self.store.read(|db| annotation_states::of_media(db, &media.id))?;
        annotations
            .iter_mut()
            .for_each(|annotation| annotation.stale = media.missing || annotation.media_version != media.version);
        Ok(annotations)
    }
}

impl Editor<'_> {
    /// Replaces the annotation `id`, or adds one.
    pub fn annotate(&self, media: &str, id: Option<&str>, mut remark: Remark) -> Result<Annotation> {
        let media = self.layers.library.find(media)?;
        media.check_range(remark.first, remark.last)?;
        if remark.note.as_ref().is_some_and(|note| note.chars().count() > MAX_NOTE_CHARACTERS) {
            fail!(BadRequest, "a `note` has at most {MAX_NOTE_CHARACTERS} characters");
        }
        if !remark.label.is_empty() {
            checked_text("label", &remark.label)?;
        }
        let new_id = id.map_or_else(crate::ids::new_id, str::to_owned);
        self.layers.change(&media.id, |db| {
            let old = id.map(|id| find(db, &media.id, id)).transpose()?;
            let old_layer = old.filter(|old| old.remark.track == remark.track).and_then(|old| old.remark.layer);
            let named = remark.layer.take().or(old_layer.clone());
            if let Some(track) = remark.track {
                let mut current =
                    Layer::of_media(db, &media.id)?.into_iter().filter(|layer| layer.media_version == media.version);
                let Some(layer) = current.rfind(|layer| named.as_ref().is_none_or(|named| *named == layer.id)) else {
                    fail!(NotFound, "`track` needs a `layer` of this media that is not stale")
                };
                remark.layer = Some(layer.id.clone());
                // The track that it was made for may have been deleted since.
                if remark.layer != old_layer {
                    View::new(db, layer).check_track(track)?;
                }
            }
            Ok(history::record(
                db,
                &media,
                self.author,
                None,
                Edit::SetAnnotation { id: new_id.clone(), remark: remark.clone() },
            )?
            .1)
        })?;
        Ok(Annotation { stale: media.missing, ..Annotation::new(new_id, remark, media.version) })
    }

    pub fn delete_annotation(&self, media: &str, id: &str) -> Result<()> {
        let media = self.layers.library.find(media)?;
        self.layers
            .change(&media.id, |db| {
                find(db, &media.id, id)?;
                Ok(history::record(db, &media, self.author, None, Edit::DeleteAnnotation { id: id.to_owned() })?.1)
            })
            .map(drop)
    }
}

fn find(db: &Connection, media: &str, id: &str) -> Result<Annotation> {
    match annotation_states::find(db, media, id)? {
        Some(annotation) => Ok(annotation),
        None => fail!(NotFound, "there is no annotation {id:?}"),
    }
}
