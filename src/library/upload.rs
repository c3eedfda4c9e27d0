//! Uploads, written as they arrive and on disk before they are acknowledged.

use std::io::{BufWriter, Write};

use bytes::Bytes;

use super::{Library, Media};
use crate::error::{Result, fail};
use crate::media::{FileStamp, Index, Source};
use crate::store::Folder;

const MAX_NAME_CHARACTERS: usize = 255;
const WRITE_BUFFER_BYTES: usize = 1 << 20;
/// Syncing as the file grows keeps other writers from waiting behind one huge flush.
const SYNC_INTERVAL_BYTES: u64 = 64 << 20;

impl Library {
    /// Adds the file that `chunks` yields. An error among them abandons it. It blocks.
    pub fn upload(
        &self,
        name: String,
        declared_bytes: Option<u64>,
        chunks: impl Iterator<Item = Result<Bytes>>,
    ) -> Result<Media> {
        if name.is_empty() || name.chars().count() > MAX_NAME_CHARACTERS {
            fail!(BadRequest, "`name` must have 1 to {MAX_NAME_CHARACTERS} characters");
        }
        self.check_bytes(declared_bytes.unwrap_or(0))?;
        self.store.check_space(declared_bytes.unwrap_or(0))?;
        let staged = self.store.stage()?;
        let mut writer = BufWriter::with_capacity(WRITE_BUFFER_BYTES, staged.as_file());
        let (mut bytes, mut synced_bytes) = (0, 0);
        for chunk in chunks {
            let chunk = chunk?;
            bytes += chunk.len() as u64;
            self.check_bytes(bytes)?;
            writer.write_all(&chunk)?;
            if bytes - synced_bytes >= SYNC_INTERVAL_BYTES {
                synced_bytes = bytes;
                staged.as_file().sync_data()?;
                self.store.check_space(0)?;
            }
        }
        writer.flush()?;
        drop(writer);

        let index = Index::build(&Source { path: staged.path().to_owned(), stamp: None }, self.limits)?;
        let media = Media::new(name, None, FileStamp::of(&staged.as_file().metadata()?), &index);
        self.store.changing_media(&media.id, || {
            self.store.keep(staged, Folder::Originals, &media.id)?;
            self.save(&media, &index)
        })
    }

    pub(super) fn check_bytes(&self, bytes: u64) -> Result<()> {
        if bytes > self.max_media_bytes {
            fail!(TooLarge, "the file is over {} MB; split it, or raise `max_media_mb`", self.max_media_bytes >> 20);
        }
        Ok(())
    }
}
