//! A file together with the state in which it was indexed.

use std::fs::{File, Metadata};
use std::io::{Read, Seek};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use crate::error::{Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    pub bytes: u64,
    pub modified_ns: i64,
}

impl FileStamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified_ns = metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec());
        Self { bytes: metadata.len(), modified_ns }
    }
}

#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// Set for files that someone else may change.
    pub stamp: Option<FileStamp>,
}

impl Source {
    /// Opens the file, unless it is no longer the one that was indexed.
    pub fn open(&self) -> Result<File> {
        // Without `O_NONBLOCK`, a pipe put in the file's place would block this thread for ever.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path)?;
        let stamp = FileStamp::of(&file.metadata()?);
        if self.stamp.is_some_and(|indexed| indexed != stamp) {
            fail!(Conflict, "the source file changed while it was being read; try again once it is complete");
        }
        Ok(file)
    }
}

pub trait ReadSeek: Read + Seek + Send {}
impl<T: Read + Seek + Send> ReadSeek for T {}

/// A file's bytes, on this machine or another.
pub trait Readable: Send + Sync {
    fn reader(&self) -> Result<Box<dyn ReadSeek>>;
}

impl Readable for Source {
    fn reader(&self) -> Result<Box<dyn ReadSeek>> {
        Ok(Box::new(self.open()?))
    }
}

impl Readable for Arc<dyn Readable> {
    fn reader(&self) -> Result<Box<dyn ReadSeek>> {
        (**self).reader()
    }
}
