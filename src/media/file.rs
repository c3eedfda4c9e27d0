//! A file together with the content that it had when it was indexed.

use std::fs::{File, Metadata};
use std::io::{ErrorKind, Read, Seek};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::{Code, Result, fail};

/// While this stays the same, so does the content, which spares reading it.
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
pub struct MediaFile {
    pub path: PathBuf,
    /// For a file that someone else may change: the last stamp with which it had the right content.
    stamp: Option<Arc<Mutex<FileStamp>>>,
    digest: Option<String>,
}

impl MediaFile {
    /// A file that nobody else changes.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), stamp: None, digest: None }
    }

    /// A file that must still have this stamp, or else this digest.
    pub fn watched(path: impl Into<PathBuf>, stamp: FileStamp, digest: Option<String>) -> Self {
        Self { path: path.into(), stamp: Some(Arc::new(stamp.into())), digest }
    }

    /// Opens the file, unless it is no longer the one that was indexed.
    pub fn open(&self) -> Result<File> {
        // Without `O_NONBLOCK`, a pipe put in the file's place would block this thread for ever.
        let opened = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path);
        let mut file = opened.map_err(|error| match error.kind() {
            ErrorKind::NotFound => Code::NotFound.because("the media's file was deleted or moved"),
            _ => error.into(),
        })?;
        let stamp = FileStamp::of(&file.metadata()?);
        if let Some(mut known) = self.stamp.as_ref().map(|known| known.lock()).filter(|known| **known != stamp) {
            if known.bytes != stamp.bytes || self.digest.is_none() || self.digest != Some(digest(&file)?) {
                fail!(Conflict, "the source file changed while it was being read; try again once it is complete");
            }
            *known = stamp;
            file.rewind()?;
        }
        Ok(file)
    }

    /// Reads the whole file.
    pub fn digest(&self) -> Result<String> {
        let digest = digest(&self.open()?)?;
        self.open().map(|_| digest)
    }
}

fn digest(file: &File) -> Result<String> {
    Ok(blake3::Hasher::new().update_reader(file)?.finalize().to_string())
}

pub trait ReadSeek: Read + Seek + Send {}
impl<T: Read + Seek + Send> ReadSeek for T {}

/// A file's bytes, on this machine or another.
pub trait Readable: Send + Sync {
    fn reader(&self) -> Result<Box<dyn ReadSeek>>;
}

impl Readable for MediaFile {
    fn reader(&self) -> Result<Box<dyn ReadSeek>> {
        Ok(Box::new(self.open()?))
    }
}

impl Readable for Arc<dyn Readable> {
    fn reader(&self) -> Result<Box<dyn ReadSeek>> {
        (**self).reader()
    }
}
