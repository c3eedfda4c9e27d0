//! Layers: results that belong to a media item and outlive any job.
//!
//! Model output is stored as it came. A person's edits are a log beside it, applied as results are
//! read, so recomputing never overwrites them and undoing one only sets a flag. Every call blocks.

mod annotations;
mod edit;
mod editing;
mod history;
mod output;
mod overlay;
mod record;
mod summary;
mod view;

use std::sync::Arc;

use rusqlite::{Connection, Transaction};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::annotations::Annotation;
pub use self::edit::{Followed, Span};
pub use self::history::{History, record_propagation};
pub use self::output::{DETECTION_PASS, ModelOutput, OutputObject};
pub use self::record::Layer;
pub use self::summary::{Counts, Summary, TrackSummary};
pub use self::view::View;
use crate::error::{Result, blocking, fail};
use crate::hub::{Hub, Kind};
use crate::jobs::{Job, Jobs};
use crate::library::{Library, Media};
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
}

impl Layers {
    pub fn new(store: Arc<Store>, hub: Arc<Hub>, library: Arc<Library>, jobs: Arc<Jobs>) -> Self {
        Self { store, hub, library, jobs, summaries: Cache::new("summaries", SUMMARY_CACHE_BYTES) }
    }

    pub fn list(&self, media: &str) -> Result<Vec<Layer>> {
        let media = self.library.find(media)?;
        Ok(self
            .store
            .read(|db| Layer::of_media(db, &media.id))?
            .into_iter()
            .map(|layer| layer.judged_against(&media))
            .collect())
    }

    pub fn find(&self, id: &str) -> Result<(Layer, Media)> {
        let layer = self.store.read(|db| Layer::find(db, id))?;
        let media = self.library.find(&layer.media)?;
        Ok((layer.judged_against(&media), media))
    }

    /// Runs `read` on one consistent state of the layer.
    pub fn read<T>(&self, id: &str, read: impl FnOnce(&View) -> Result<T>) -> Result<T> {
        let (_, media) = self.find(id)?;
        self.store.read(|db| read(&View::new(db, Layer::find(db, id)?.judged_against(&media))))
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
        let is_its_job = |job: &Job| job.layer.as_deref() == Some(id);
        let holds_work = |db: &Connection| {
            let is_annotated = annotations::of_media(db, &layer.media)?
                .iter()
                .any(|annotation| annotation.remark.layer.as_deref() == Some(id));
            Ok(is_annotated
                || history::has_edits(db, "layer", id)?
                || Job::unfinished(db, &layer.media)?.iter().any(is_its_job))
        };
        if !force && self.store.read(holds_work)? {
            fail!(Conflict, "the layer has edits, annotations or a job that has not ended; delete it with `force`");
        }
        self.jobs.end_where(&layer.media, is_its_job, None, || {
            self.change(&layer.media, |db| {
                db.execute("DELETE FROM layers WHERE id = ?", [id])?;
                Ok(Changed { layer: Some(layer.id.clone()), ..Changed::default() })
            })
        })
    }

    /// Media that holds someone's work needs `force`.
    pub fn delete_media(&self, id: &str, force: bool) -> Result<()> {
        if !force && self.store.read(|db| history::has_edits(db, "media", id))? {
            fail!(Conflict, "the media has edits or annotations, which would be lost; delete it with ?force=true");
        }
        self.library.delete(id, force)
    }

    /// Stores a change, and then tells the media's viewers.
    fn change(&self, media: &str, change: impl FnOnce(&Transaction) -> Result<Changed>) -> Result<Changed> {
        self.store.write_then(change, |changed| self.announce(media, changed))
    }

    pub fn announce(&self, media: &str, changed: &Changed) {
        self.hub.publish(&format!("media/{media}"), Kind::Changed, changed);
    }
}

/// A name or label: not blank, and not absurdly long.
pub fn checked_text<'a>(field: &str, text: &'a str) -> Result<&'a str> {
    if text.trim().is_empty() || text.chars().count() > MAX_TEXT_CHARACTERS {
        fail!(BadRequest, "`{field}` must have 1 to {MAX_TEXT_CHARACTERS} characters");
    }
    Ok(text)
}
