//! The media library: uploads and imported files, their indexes, and their frames.

mod frames;
mod identity;
mod imports;
mod record;
mod rendition;
mod thumbnails;
mod upgrade;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, Transaction};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::frames::ReaderPool;
use self::imports::ImportFolders;
pub use self::imports::Listing;
pub use self::record::{Media, MediaKey};
pub use self::rendition::RenditionRunner;
pub use self::thumbnails::Jpeg;
use crate::error::{Result, blocking, fail};
use crate::hub::{Hub, Kind};
use crate::jobs::{Job, JobKind, Jobs};
use crate::media::{FileStamp, Index, Limits, MediaFile, Picture};
use crate::protocol::Topic;
use crate::runtime::{Admission, Cache, Priority, Weighted};
use crate::settings::Settings;
use crate::store::{Folder, Page, Store};

/// Each holds a file and up to half a megabyte.
const MAX_UPLOADS: u32 = 1024;
const MAX_FILES_BEING_INDEXED: u32 = 8;
const MAX_IMPORT_WAITERS: usize = 32;
/// A long video with no timestamps is decoded whole.
const MAX_INDEXING_WAIT: Duration = Duration::from_secs(600);

type Forget = Box<dyn Fn(&str) + Send + Sync>;

pub struct Library {
    store: Arc<Store>,
    hub: Arc<Hub>,
    jobs: Arc<Jobs>,
    pub limits: Limits,
    max_media_bytes: u64,
    import_folders: ImportFolders,
    /// Held while an imported file is indexed, so that it is indexed once.
    importing: Mutex<()>,
    import_waiters: Semaphore,
    receiving: Admission,
    indexing: Admission,
    indexes: Cache<MediaKey, Index>,
    pictures: Cache<(MediaKey, u32), Picture>,
    thumbnails: Cache<(MediaKey, thumbnails::Subject), Jpeg>,
    readers: ReaderPool,
    forgetters: Mutex<Vec<Forget>>,
}

#[derive(Serialize, JsonSchema)]
pub struct MediaChanged {
    media: String,
}

impl Weighted for Index {
    fn size_bytes(&self) -> usize {
        Index::size_bytes(self)
    }
}

impl Library {
    pub fn new(settings: &Settings, store: Arc<Store>, hub: Arc<Hub>, jobs: Arc<Jobs>) -> Self {
        Self {
            store,
            hub,
            jobs,
            limits: Limits {
                frame_pixels: settings.max_frame_megapixels.get() as u64 * 1_000_000,
                frames: settings.max_frames.get(),
            },
            max_media_bytes: settings.max_media_mb.bytes() as u64,
            import_folders: ImportFolders::new(&settings.import_folders),
            importing: Mutex::default(),
            import_waiters: Semaphore::new(MAX_IMPORT_WAITERS),
            receiving: Admission::new(MAX_UPLOADS, Duration::ZERO, "uploads are under way"),
            indexing: Admission::new(MAX_FILES_BEING_INDEXED, MAX_INDEXING_WAIT, "files are being indexed"),
            indexes: Cache::new("indexes", settings.index_cache_mb.bytes()),
            pictures: Cache::new("frames", settings.frame_cache_mb.bytes()),
            thumbnails: Cache::new("thumbnails", settings.thumbnail_cache_mb.bytes()),
            readers: ReaderPool::default(),
            forgetters: Mutex::default(),
        }
    }

    /// Registers a cache to be told, by media id, when frames are deleted or replaced.
    pub fn on_forget(&self, forget: impl Fn(&str) + Send + Sync + 'static) {
        self.forgetters.lock().push(Box::new(forget));
    }

    /// Everything, oldest first. Sources that have changed are indexed again in the background.
    pub async fn list(self: &Arc<Self>, page: Page) -> Result<Vec<Media>> {
        let library = self.clone();
        blocking(move || {
            let mut all = library.store.read(|db| {
                let (condition, parameters) = page.condition(db, "media", "rowid")?;
                Media::select(db, &condition, parameters)
            })?;
            let changed: Vec<_> =
                all.iter_mut().filter_map(|media| library.has_changed(media).then(|| media.id.clone())).collect();
            if !changed.is_empty() {
                tokio::task::spawn_blocking(move || changed.iter().for_each(|id| drop(library.find(id))));
            }
            Ok(all)
        })
        .await
    }

    pub async fn get(self: &Arc<Self>, id: &str) -> Result<Media> {
        let (library, id) = (self.clone(), id.to_owned());
        blocking(move || library.find(&id)).await
    }

    /// The media as it is now, read again first if its source has changed. It blocks.
    pub fn find(&self, id: &str) -> Result<Media> {
        let mut media = self.stored(id)?;
        if self.has_changed(&mut media) {
            return self.refresh(id);
        }
        if !media.missing && media.rendition_type.is_some() && !self.store.path(Folder::Renditions, id).exists() {
            return self.replace_lost_rendition(&media);
        }
        Ok(media)
    }

    /// The media as it was last seen, without looking at its file. It blocks.
    pub fn stored(&self, id: &str) -> Result<Media> {
        self.store.read(|db| Media::find(db, id))
    }

    /// Hold it while a file is indexed.
    pub async fn admit_indexing(&self) -> Result<OwnedSemaphorePermit> {
        self.indexing.admit(1).await
    }

    /// The original file. Fails if it has gone.
    pub fn source(&self, media: &Media) -> Result<MediaFile> {
        let name = &media.name;
        match (&media.import_path, media.missing) {
            (Some(path), false) => Ok(MediaFile::watched(path, media.stamp(), media.digest.clone())),
            (None, false) => Ok(MediaFile::at(self.store.path(Folder::Originals, &media.id))),
            (Some(_), true) => fail!(
                NotFound,
                "the file of {name:?} is gone, unreadable, or outside the import folders; put it back, link it again, or delete this item"
            ),
            (None, true) => fail!(
                NotFound,
                "the file of {name:?} is gone from the server's data folder; restore it from a backup, or delete this item"
            ),
        }
    }

    /// What a browser can play, and its type.
    pub fn playable_source(&self, media: &Media) -> Result<(MediaFile, String)> {
        let original = self.source(media)?;
        match &media.rendition_type {
            Some(content_type) => {
                Ok((MediaFile::at(self.store.path(Folder::Renditions, &media.id)), content_type.clone()))
            }
            None if media.playable => Ok((original, media.content_type.clone())),
            None => fail!(Conflict, "a copy that browsers can play is not ready; wait until the media is `playable`"),
        }
    }

    pub async fn index(&self, media: &Media) -> Result<Arc<Index>> {
        self.index_of(media.key()).await
    }

    pub async fn index_of(&self, key: MediaKey) -> Result<Arc<Index>> {
        let load = |_| {
            let (store, key) = (self.store.clone(), key.clone());
            blocking(move || store.read(|db| record::load_index(db, &key)).map(Arc::new))
        };
        self.indexes.get(key.clone(), Priority::Click, load).await
    }

    /// A file in the data folder that disappears when dropped, or after a crash.
    pub fn stage(&self) -> Result<tempfile::NamedTempFile> {
        self.store.check_space(0).and_then(|()| self.store.stage())
    }

    /// As `index`, for code that may block.
    pub fn index_now(&self, media: &Media) -> Result<Arc<Index>> {
        match self.indexes.peek(&media.key()) {
            Some(index) => Ok(index),
            None => self.store.read(|db| record::load_index(db, &media.key())).map(Arc::new),
        }
    }

    /// `check` can refuse, in the transaction that would delete it, given its unfinished jobs. It never
    /// touches an imported source. It blocks.
    pub fn delete(&self, id: &str, check: impl FnOnce(&Connection, &[Job]) -> Result<()>) -> Result<()> {
        self.stored(id)?;
        let delete_row = |db: &Transaction, unfinished: &[Job]| {
            check(db, unfinished)?;
            Ok(db.execute("DELETE FROM media WHERE id = ?", [id])?)
        };
        self.store.changing_media(id, || self.jobs.end_where(id, |_| true, None, delete_row))?;
        self.forget(id);
        self.announce(id);
        Ok(())
    }

    /// Adds a file that was written straight to its place among the originals, in one transaction
    /// with whatever `describe` stores about it. It blocks.
    pub fn adopt(
        &self,
        id: &str,
        name: String,
        describe: impl FnOnce(&Connection, &Media, &Index) -> Result<()>,
    ) -> Result<()> {
        let source = MediaFile::at(self.store.path(Folder::Originals, id));
        let index = Index::build(&source, self.limits)?;
        let mut media = Media::new(name, None, FileStamp::of(&source.open()?.metadata()?), &index);
        media.id = id.to_owned();
        self.save(&media, |db| media.insert(db, &index).and_then(|()| describe(db, &media, &index))).map(drop)
    }

    /// Runs `write`, which stores the media, and queues the rendition that it needs.
    fn save(&self, media: &Media, write: impl FnOnce(&Connection) -> Result<()>) -> Result<Media> {
        self.jobs.submit(|db: &Transaction| {
            write(db)?;
            Ok((!media.playable).then(|| Job::new(JobKind::Rendition, &media.id, media.version, media.frames)))
        })?;
        self.announce(&media.id);
        self.stored(&media.id)
    }

    /// Adds a warning, unless the media has it already. It blocks.
    pub fn report_damage(&self, media: &Media, frame: u32) -> Result<()> {
        const OPENING: &str = "Some frames are damaged";
        let warning = format!("{OPENING}, such as frame {frame}. They are not analysed or exported.");
        if self.store.write(|db| record::add_warning(db, &media.id, OPENING, &warning))? {
            self.announce(&media.id);
        }
        Ok(())
    }

    fn forget(&self, id: &str) {
        self.indexes.forget(|key| key.id == id);
        self.pictures.forget(|(key, _)| key.id == id);
        self.thumbnails.forget(|(key, _)| key.id == id);
        self.readers.forget(id);
        self.forgetters.lock().iter().for_each(|forget| forget(id));
    }

    fn announce(&self, id: &str) {
        self.hub.publish(Topic::Library, Kind::Changed, &MediaChanged { media: id.to_owned() });
        self.hub.publish(Topic::Media(id), Kind::Changed, &crate::protocol::Nothing {});
    }
}
