//! Notes, events and exclusions on ranges of frames. They belong to the media, and follow their track through edits.

use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use super::edit::Edit;
use super::history::Entry;
use super::spans::Spans;
use super::{Editor, Layer, Layers, View, annotation_states, checked_text, history};
use crate::error::{Result, fail};
use crate::protocol::{AnnotationFields, AnnotationKind, Track};

const MAX_NOTE_CHARACTERS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Annotation {
    pub id: String,
    #[serde(flatten)]
    pub fields: AnnotationFields,
    /// Made on frames that the media's source no longer has.
    pub stale: bool,
    #[serde(skip)]
    pub media_version: u32,
    /// The objects that it is about: those of `fields.track` when it was made, in whatever tracks they are now.
    #[serde(skip)]
    pub(super) objects: Vec<(Track, Spans)>,
}

impl Annotation {
    fn new(id: String, fields: AnnotationFields, media_version: u32) -> Self {
        let objects = fields.track.map(|track| (track, Spans::from_to(0, u32::MAX))).into_iter().collect();
        Self { id, fields, stale: false, media_version, objects }
    }

    /// Every track that this can be about, on any frame.
    pub fn tracks(&self) -> impl Iterator<Item = Track> {
        self.objects.iter().map(|(track, _)| *track)
    }

    /// Whether this leaves the track, or with `None` the whole frame, out of exports.
    pub fn excludes(&self, frame: u32, track: Option<Track>) -> bool {
        let has_object = |track| self.objects.iter().any(|(own, frames)| *own == track && frames.contains(frame));
        self.fields.kind == AnnotationKind::Exclude
            && (self.fields.first..=self.fields.last).contains(&frame)
            && track.map_or(self.objects.is_empty(), has_object)
    }

    /// What an annotation is after an edit to it, or to a track of its layer. `None` is absent.
    pub(super) fn after(known: Option<Self>, entry: &Entry) -> Option<Self> {
        let media_version = entry.media_version;
        match (&entry.edit, known) {
            // Changing its words or its range does not change what it is about.
            (Edit::SetAnnotation { fields, .. }, Some(known))
                if (&known.fields.layer, known.fields.track) == (&fields.layer, fields.track) =>
            {
                Some(Self { fields: fields.clone(), media_version, ..known })
            }
            (Edit::SetAnnotation { id, fields }, _) => Some(Self::new(id.clone(), fields.clone(), media_version)),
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
        let range = Spans::from_to(self.fields.first, self.fields.last);
        let in_range = self.objects.iter().find(|(_, frames)| !frames.shared_with(&range).is_empty());
        self.fields.track = in_range.or(self.objects.first()).map(|(track, _)| *track);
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
    pub fn annotate(&self, media: &str, id: Option<&str>, mut fields: AnnotationFields) -> Result<Annotation> {
        let media = self.layers.library.find(media)?;
        media.check_range(fields.first, fields.last)?;
        if fields.note.as_ref().is_some_and(|note| note.chars().count() > MAX_NOTE_CHARACTERS) {
            fail!(BadRequest, "a `note` has at most {MAX_NOTE_CHARACTERS} characters");
        }
        if !fields.label.is_empty() {
            checked_text("label", &fields.label)?;
        }
        let new_id = id.map_or_else(crate::ids::new_id, str::to_owned);
        self.layers.change(&media.id, |db| {
            let old = id.map(|id| find(db, &media.id, id)).transpose()?;
            let old_layer = old.filter(|old| old.fields.track == fields.track).and_then(|old| old.fields.layer);
            let named = fields.layer.take().or(old_layer.clone());
            if let Some(track) = fields.track {
                let mut current =
                    Layer::of_media(db, &media.id)?.into_iter().filter(|layer| layer.media_version == media.version);
                let Some(layer) = current.rfind(|layer| named.as_ref().is_none_or(|named| *named == layer.id)) else {
                    fail!(NotFound, "`track` needs a `layer` of this media that is not stale")
                };
                fields.layer = Some(layer.id.clone());
                // The track that it was made for may have been deleted since.
                if fields.layer != old_layer {
                    View::new(db, layer).check_track(track)?;
                }
            }
            Ok(history::record(
                db,
                &media,
                self.author,
                None,
                Edit::SetAnnotation { id: new_id.clone(), fields: fields.clone() },
            )?
            .1)
        })?;
        Ok(Annotation { stale: media.missing, ..Annotation::new(new_id, fields, media.version) })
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
