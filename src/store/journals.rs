//! A recording is written in its final place, and has a journal until it has a row.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use super::files::remove_if_present;
use super::{Folder, Store};
use crate::error::Result;

pub(super) const JOURNALS: &str = "journals";
const UNREADABLE: &str = "unreadable";

impl Store {
    /// The ids of the recordings that are not media yet.
    pub fn journals(&self) -> Result<Vec<String>> {
        self.root
            .join(JOURNALS)
            .read_dir()?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    pub fn create_journal(&self, id: &str) -> Result<File> {
        create_lasting(&self.root.join(JOURNALS).join(id))
    }

    pub fn open_journal(&self, id: &str) -> Result<File> {
        Ok(File::open(self.root.join(JOURNALS).join(id))?)
    }

    pub fn remove_journal(&self, id: &str) -> Result<()> {
        Ok(remove_if_present(&self.root.join(JOURNALS).join(id))?)
    }

    /// Moves a recording that cannot become media out of the way, and returns where it is.
    pub fn set_aside(&self, id: &str) -> Result<String> {
        let place = format!("{UNREADABLE}/{id}.mkv");
        DirBuilder::new().recursive(true).mode(0o700).create(self.root.join(UNREADABLE))?;
        std::fs::rename(self.path(Folder::Originals, id), self.root.join(&place))?;
        Ok(place)
    }

    pub fn create_original(&self, id: &str) -> Result<File> {
        create_lasting(&self.path(Folder::Originals, id))
    }
}

/// A new file whose name is on disk.
fn create_lasting(path: &Path) -> Result<File> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()?;
    Ok(file)
}
