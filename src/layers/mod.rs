//! Layers: results that belong to a media item and outlive any job.
//!
//! Model output is stored as it came. A person's edits are a log beside it, so recomputing never
//! overwrites them. What the log adds up to is kept in `state`, which reads use. Every call blocks.

mod annotation_states;
mod annotations;
mod completeness;
mod dependence;
mod edit;
mod editing;
mod history;
mod merging;
mod output;
mod record;
mod search;
mod spans;
mod state;
mod stored;
mod summary;
#[cfg(test)]
mod tests;
mod upgrade;
mod view;

use std::sync::Arc;

use rusqlite::Transaction;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::annotations::Annotation;
pub use self::completeness::{Continued, Incomplete};
pub use self::edit::{Followed, Span};
pub use self::history::{Author, History, record_propagation};
pub use self::output::{DETECTION_PASS, ModelOutput, OutputObject};
pub use self::record::Layer;
pub use self::summary::{Counts, Summary, TrackSummary};
pub use self::upgrade::finish_upgrade;
pub use self::view::View;
use crate::error::{Result, blocking, fail};
use crate::hub::{Hub, Kind};
use crate::jobs::{Job, JobKind, Jobs};
use crate::library::{Library, Media};
use crate::protocol::Topic;
use crate::runtime::{Cache, Priority};
use crate::store::Store;

const MAX_TEXT_CHARACTERS: usize = 256;
const SUMMARY_CACHE_BYTES: usize = 32 << 20;

pub struct Layers {
    store: Arc<Store>,
    hub: Arc<Hub>,
    library: Arc<Library>,
    jobs: Arc<Jobs>,
    /// By layer and revision.
    summaries: Cache<(String, u32), Summary>,
}

/// Makes edits that its author can undo.
pub struct Editor<'a> {
    layers: &'a Layers,
    author: &'a Author,
}

/// The fields of a `changed` event.
#[derive(Default, Serialize, JsonSchema)]
pub struct Changed {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<u32>,
    /// The track that an edit made or acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<u32>,
    /// What `undo` or `redo` stepped over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// How many objects a merge hid, on frames that its tracks shared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<u32>,
}

impl Layers {
    pub fn new(store: Arc<Store>, hub: Arc<Hub>, library: Arc<Library>, jobs: Arc<Jobs>) -> Self {
        Self { store, hub, library, jobs, summaries: Cache::new("summaries", SUMMARY_CACHE_BYTES) }
    }

    pub fn list(&self, media: &str) -> Result<Vec<Layer>> {
        let media = self.library.find(media)?;
        self.store
            .read(|db| Layer::of_media(db, &media.id)?.into_iter().map(|layer| layer.with_state(db, &media)).collect())
    }

    pub fn find(&self, id: &str) -> Result<(Layer, Media)> {
        self.read_with_media(id, |view, media| Ok((view.layer.clone(), media)))
    }

    /// Runs `read` on one consistent state of the layer.
    pub fn read<T>(&self, id: &str, read: impl FnOnce(&View) -> Result<T>) -> Result<T> {
        self.read_with_media(id, |view, _| read(view))
    }

    fn read_with_media<T>(&self, id: &str, read: impl FnOnce(&View, Media) -> Result<T>) -> Result<T> {
        let media = self.library.find(&self.store.read(|db| Layer::find(db, id))?.media)?;
        self.store.read(|db| read(&View::new(db, Layer::find(db, id)?.with_state(db, &media)?), media))
    }

    /// Edits, as one author's.
    pub fn by<'a>(&'a self, author: &'a Author) -> Editor<'a> {
        Editor { layers: self, author }
    }

    pub async fn summary(self: &Arc<Self>, id: &str) -> Result<Arc<Summary>> {
        let (layers, id) = (self.clone(), id.to_owned());
        let (layer, _) = blocking(move || layers.find(&id)).await?;
        let (layers, id) = (self.clone(), layer.id.clone());
        let scan = |_| blocking(move || layers.read(&id, Summary::of_layer).map(Arc::new));
        self.summaries.get((layer.id, layer.revision), Priority::Click, scan).await
    }

    /// An empty layer, for boxes and masks that a person saves.
    pub fn create(&self, media: &str, name: &str) -> Result<Changed> {
        let layer = Layer::new(&self.library.find(media)?, checked_text("name", name)?);
        self.change(media, |db| layer.insert(db).map(|()| layer.changed()))
    }

    pub fn rename(&self, id: &str, name: &str) -> Result<Changed> {
        let name = checked_text("name", name)?;
        self.change(&self.find(id)?.0.media, |db| {
            db.execute("UPDATE layers SET name = ? WHERE id = ?", [name, id])?;
            Layer::touch(db, id)
        })
    }

    /// This cannot be undone, so a layer that holds someone's work needs `force`.
    pub fn delete(&self, id: &str, force: bool) -> Result<Changed> {
        let (layer, _) = self.find(id)?;
        let delete = |db: &Transaction, unfinished: &[Job]| {
            let is_about_it = |annotation: &Annotation| annotation.fields.layer.as_deref() == Some(id);
            if !force
                && (!unfinished.is_empty()
                    || history::has_edits(db, "layer", id)?
                    || annotation_states::of_media(db, &layer.media)?.iter().any(is_about_it))
            {
                fail!(Conflict, "the layer has edits, annotations or a job that has not ended; delete it with `force`");
            }
            db.execute("DELETE FROM layers WHERE id = ?", [id])?;
            Ok(Changed { layer: Some(id.to_owned()), ..Changed::default() })
        };
        let changed = self.jobs.end_where(&layer.media, |job| job.layer.as_deref() == Some(id), None, delete)?;
        self.announce(&layer.media, &changed);
        Ok(changed)
    }

    /// Media that holds someone's work needs `force`.
    pub fn delete_media(&self, id: &str, force: bool) -> Result<()> {
        self.library.delete(id, |db, unfinished| {
            if !force && history::has_edits(db, "media", id)? {
                fail!(Conflict, "the media has edits or annotations, which would be lost; delete it with ?force=true");
            }
            if !force && unfinished.iter().any(|job| job.kind != JobKind::Rendition) {
                fail!(Conflict, "the media has a job that has not ended; cancel it, or delete with ?force=true");
            }
            Ok(())
        })
    }

    /// Stores a change, and then tells the media's viewers.
    fn change(&self, media: &str, change: impl FnOnce(&Transaction) -> Result<Changed>) -> Result<Changed> {
        self.store.write_then(change, |changed| self.announce(media, changed))
    }

    pub fn announce(&self, media: &str, changed: &Changed) {
        self.hub.publish(Topic::Media(media), Kind::Changed, changed);
    }
}

/// A name or label: not blank, and not absurdly long.
pub fn checked_text<'a>(field: &str, text: &'a str) -> Result<&'a str> {
    if text.trim().is_empty() || text.chars().count() > MAX_TEXT_CHARACTERS {
        fail!(BadRequest, "`{field}` must have 1 to {MAX_TEXT_CHARACTERS} characters");
    }
    Ok(text)
}
