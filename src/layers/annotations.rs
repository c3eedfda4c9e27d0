//! Remarks on ranges of frames. They belong to the media, and follow their track through edits.

use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use super::edit::Edit;
use super::{Layer, Layers, View, checked_text, history};
use crate::error::{Result, fail};
use crate::protocol::{Remark, RemarkKind, Track};

const MAX_NOTE_CHARACTERS: usize = 10_000;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Annotation {
    pub id: String,
    #[serde(flatten)]
    pub remark: Remark,
    /// Made on frames that the media's source no longer has.
    pub stale: bool,
    #[serde(skip)]
    pub media_version: u32,
    /// `remark.track`, and what has been split from it within the range.
    #[serde(skip)]
    tracks: Vec<Track>,
}

impl Annotation {
    /// Whether this leaves the track, or with `None` the whole frame, out of exports.
    pub fn excludes(&self, frame: u32, track: Option<Track>) -> bool {
        let is_its_subject = track.map_or(self.tracks.is_empty(), |track| self.tracks.contains(&track));
        self.remark.kind == RemarkKind::Exclude
            && (self.remark.first..=self.remark.last).contains(&frame)
            && is_its_subject
    }

    fn follow(&mut self, edit: &Edit) {
        match edit {
            Edit::MergeTracks { tracks, into, .. } => {
                self.tracks.iter_mut().filter(|track| tracks.contains(track)).for_each(|track| *track = *into)
            }
            Edit::SplitTrack { track, frame, new_track }
                if self.tracks.contains(track) && *frame <= self.remark.last =>
            {
                self.tracks.retain(|kept| kept != track || *frame > self.remark.first);
                self.tracks.push(*new_track);
            }
            _ => {}
        }
        self.remark.track = self.tracks.first().copied();
    }
}

/// In the order that they were made.
pub fn of_media(db: &Connection, media: &str) -> Result<Vec<Annotation>> {
    let mut annotations: Vec<Annotation> = Vec::new();
    for entry in history::of_media(db, media)? {
        match entry.edit {
            Edit::SetAnnotation { id, remark } => {
                let annotation = Annotation {
                    id,
                    tracks: remark.track.into_iter().collect(),
                    remark,
                    stale: false,
                    media_version: entry.media_version,
                };
                match annotations.iter_mut().find(|known| known.id == annotation.id) {
                    Some(known) => *known = annotation,
                    None => annotations.push(annotation),
                }
            }
            Edit::DeleteAnnotation { id } => annotations.retain(|known| known.id != id),
            edit => annotations
                .iter_mut()
                .filter(|known| known.remark.layer == entry.layer)
                .for_each(|known| known.follow(&edit)),
        }
    }
    Ok(annotations)
}

impl Layers {
    pub fn annotations(&self, media: &str) -> Result<Vec<Annotation>> {
        let media = self.library.find(media)?;
        let mut annotations = self.store.read(|db| of_media(db, &media.id))?;
        annotations
            .iter_mut()
            .for_each(|annotation| annotation.stale = media.missing || annotation.media_version != media.version);
        Ok(annotations)
    }

    /// Replaces the annotation `id`, or adds one.
    pub fn annotate(&self, media: &str, id: Option<&str>, mut remark: Remark) -> Result<Annotation> {
        let media = self.library.find(media)?;
        media.check_range(remark.first, remark.last)?;
        if remark.note.as_ref().is_some_and(|note| note.chars().count() > MAX_NOTE_CHARACTERS) {
            fail!(BadRequest, "a `note` has at most {MAX_NOTE_CHARACTERS} characters");
        }
        if !remark.label.is_empty() {
            checked_text("label", &remark.label)?;
        }
        let new_id = id.map_or_else(crate::ids::new_id, str::to_owned);
        self.change(&media.id, |db| {
            id.map(|id| check_exists(db, &media.id, id)).transpose()?;
            let named = remark.layer.take();
            if let Some(track) = remark.track {
                let mut current =
                    Layer::of_media(db, &media.id)?.into_iter().filter(|layer| layer.media_version == media.version);
                let Some(layer) = current.rfind(|layer| named.as_ref().is_none_or(|named| *named == layer.id)) else {
                    fail!(NotFound, "`track` needs a `layer` of this media that is not stale")
                };
                remark.layer = Some(layer.id.clone());
                View::new(db, layer).object_of(track, remark.first)?;
            }
            history::record(db, &media, None, Edit::SetAnnotation { id: new_id.clone(), remark: remark.clone() })
        })?;
        Ok(Annotation {
            id: new_id,
            tracks: remark.track.into_iter().collect(),
            remark,
            stale: media.missing,
            media_version: media.version,
        })
    }

    pub fn delete_annotation(&self, media: &str, id: &str) -> Result<()> {
        let media = self.library.find(media)?;
        self.change(&media.id, |db| {
            check_exists(db, &media.id, id)?;
            history::record(db, &media, None, Edit::DeleteAnnotation { id: id.to_owned() })
        })
        .map(drop)
    }
}

fn check_exists(db: &Connection, media: &str, id: &str) -> Result<()> {
    if !of_media(db, media)?.iter().any(|annotation| annotation.id == id) {
        fail!(NotFound, "there is no annotation {id:?}");
    }
    Ok(())
}
