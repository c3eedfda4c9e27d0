//! Files that belong to a row of `media`, and that a crash must neither lose nor leave behind.
//!
//! Before a file and its row change together, a marker named for the media goes into the staging
//! folder. At start-up, marked media without a row lose their files. No other file is ever swept,
//! so restoring an old database destroys nothing.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Store;
use crate::error::{Result, fail};

const STAGING: &str = "framewire-staging";
const MARKER_EXTENSION: &str = "changing";

#[derive(Clone, Copy)]
pub enum Folder {
    Originals,
    Renditions,
    /// Its files are named for detectors, and have no rows.
    Detectors,
}

impl Folder {
    const OF_MEDIA: [Self; 2] = [Self::Originals, Self::Renditions];

    /// Its path in a data folder.
    pub fn inside(self, root: &Path) -> PathBuf {
        root.join(self.name())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Originals => "originals",
            Self::Renditions => "renditions",
            Self::Detectors => "detectors",
        }
    }
}

impl Store {
    pub fn path(&self, folder: Folder, media: &str) -> PathBuf {
        folder.inside(&self.root).join(media)
    }

    /// A file that disappears unless it is passed to `keep`.
    pub fn stage(&self) -> Result<NamedTempFile> {
        Ok(NamedTempFile::new_in(self.root.join(STAGING))?)
    }

    /// Puts a staged file in its place, on disk.
    pub fn keep(&self, staged: NamedTempFile, folder: Folder, media: &str) -> Result<()> {
        staged.as_file().sync_all()?;
        staged.persist(self.path(folder, media)).map_err(|failure| failure.error)?;
        Ok(File::open(folder.inside(&self.root))?.sync_all()?)
    }

    /// Runs `change`, then removes the media's files if it has no row, even after a crash.
    pub fn changing_media<T>(&self, media: &str, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let marker = self.root.join(STAGING).join(media).with_extension(MARKER_EXTENSION);
        // On a full disk, deleting must still work.
        let _ = File::create(&marker);
        let outcome = change();
        self.remove_files_without_row(media)?;
        remove_if_present(&marker)?;
        outcome
    }

    pub fn remove_file(&self, folder: Folder, media: &str) -> Result<()> {
        Ok(remove_if_present(&self.path(folder, media))?)
    }

    /// Fails if writing `bytes` more would pass the free-space floor.
    pub fn check_space(&self, bytes: u64) -> Result<()> {
        self.check_present()?;
        let free_bytes = fs4::available_space(&self.root)?;
        if free_bytes < self.min_free_bytes.saturating_add(bytes) {
            fail!(
                TooLarge,
                "the server's disk has only {} MB free; free some space, or lower `min_free_disk_mb`",
                free_bytes >> 20
            );
        }
        Ok(())
    }

    pub(super) fn recover_files(&self) -> Result<()> {
        let others = [Folder::Detectors.name(), STAGING, super::journals::JOURNALS];
        for name in Folder::OF_MEDIA.map(Folder::name).into_iter().chain(others) {
            DirBuilder::new().recursive(true).mode(0o700).create(self.root.join(name))?;
        }
        for entry in self.root.join(STAGING).read_dir()? {
            let path = entry?.path();
            if let Some(media) = path.file_stem().filter(|_| path.extension() == Some(MARKER_EXTENSION.as_ref())) {
                self.remove_files_without_row(&media.to_string_lossy())?;
            }
            fs::remove_file(path)?;
        }
        Ok(())
    }

    pub fn has_media(&self, id: &str) -> Result<bool> {
        self.read(|db| Ok(db.prepare_cached("SELECT 1 FROM media WHERE id = ?")?.exists([id])?))
    }

    fn remove_files_without_row(&self, media: &str) -> Result<()> {
        if !self.has_media(media)? {
            Folder::OF_MEDIA.into_iter().try_for_each(|folder| self.remove_file(folder, media))?;
        }
        Ok(())
    }
}

pub(super) fn create_private(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

pub(super) fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
