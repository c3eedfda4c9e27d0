//! The stored state against a plain replay of the log, and what it costs as the log grows.

mod costs;
mod dependence;
mod overlay;
mod random_histories;

use rusqlite::Connection;

use super::edit::Edit;
use super::merging::Plan;
use super::{Author, Followed, Layer, ModelOutput, OutputObject, Span, View, history};
use crate::error::Result;
use crate::library::Media;
use crate::protocol::{AnnotationFields, AnnotationKind, FramePrompt, Object, Origin, Track};
use crate::store::Store;

/// The detector's tracks are numbered from 1 to this.
const DETECTED_TRACKS: Track = 4;

/// One layer, in a transaction of its own database.
struct Fixture<'a> {
    db: &'a Connection,
    media: Media,
    layer: Layer,
}

fn with_layer<T>(frames: u32, test: impl FnOnce(&Fixture) -> Result<T>) -> T {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), 0).unwrap();
    let outcome = store.write(|db| {
        db.execute(
            "INSERT INTO media (id, name, created_at, version, bytes, modified_ns, kind, content_type, width, height, frames, duration_secs, warnings, needs_rendition)
             VALUES ('clip', 'clip', '', 1, 1, 1, 'video', 'video/mp4', 64, 64, ?, 1.0, '[]', 0)",
            [frames],
        )?;
        let media = Media::find(db, "clip")?;
        let layer = Layer::new(&media, "Test");
        layer.insert(db)?;
        Layer::reserve_tracks(db, &layer.id, DETECTED_TRACKS)?;
        test(&Fixture { db, media, layer })
    });
    outcome.unwrap()
}

impl Fixture<'_> {
    fn view(&self) -> View<'_> {
        View::new(self.db, self.layer.clone())
    }

    fn new_track(&self) -> Result<Track> {
        Layer::new_track(self.db, &self.layer.id)
    }

    /// Returns the edit's id.
    fn record(&self, author: &str, edit: Edit) -> Result<i64> {
        let is_annotation = matches!(edit, Edit::SetAnnotation { .. } | Edit::DeleteAnnotation { .. });
        let layer = (!is_annotation).then_some(self.layer.id.as_str());
        Ok(history::record(self.db, &self.media, &Author(author.to_owned()), layer, edit)?.0)
    }

    fn step(&self, author: &str, is_redo: bool) -> Result<i64> {
        Ok(history::step(self.db, &self.media.id, &Author(author.to_owned()), is_redo)?.id)
    }

    fn merge(&self, tracks: Vec<Track>, into: Track) -> Result<Edit> {
        Ok(Plan::new(&self.view(), tracks, into)?.edit)
    }

    fn append(&self, pass: i64, frame: u32, objects: Vec<OutputObject>) -> Result<()> {
        let output = ModelOutput { frame, time_secs: f64::from(frame), objects };
        Layer::append(self.db, &self.layer.id, pass, &[output]).map(drop)
    }

    fn exclusion(&self, id: &str, track: Option<Track>, first: u32, last: u32) -> Edit {
        let layer = track.map(|_| self.layer.id.clone());
        let fields = AnnotationFields {
            kind: AnnotationKind::Exclude,
            label: String::new(),
            first,
            last,
            track,
            layer,
            note: None,
        };
        Edit::SetAnnotation { id: id.to_owned(), fields }
    }
}

/// A width of zero is a hidden object.
fn output(track: Track, score: f32, width: f32) -> OutputObject {
    let (label, bounds) = (format!("model {track}"), [0.0, 0.0, width, 1.0]);
    OutputObject { track, label, score, bounds, is_interpolated: false, rle: None }
}

fn drawing(track: Track, frame: u32, width: f32, is_on_old_track: bool) -> Edit {
    let (label, bounds) = ("drawn".to_owned(), [0.0, 0.0, width, 1.0]);
    let object = Object { track, label, score: 1.0, bounds, source: Origin::Human, rle: None, name: None };
    Edit::SetObject { frame, time_secs: f64::from(frame), object, is_on_old_track }
}

fn span(first: u32, frame: u32, last: u32, replaces_drawn: bool) -> Span {
    let prompt = FramePrompt { frame, points: None, bounds: Some([0.0, 0.0, first as f32, last as f32]), rle: None };
    Span { prompt, first, last, corrected: None, replaces_drawn }
}

fn correction(track: Track, span: Span) -> Edit {
    Edit::Propagate { objects: vec![Followed { track, label: "followed".to_owned(), spans: vec![span] }] }
}
