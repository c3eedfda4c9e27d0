//! Uploads, written as they arrive and on disk before they are acknowledged. One that waits for its
//! client holds no thread.

use std::io::Write;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use tempfile::NamedTempFile;

use super::{Library, Media};
use crate::error::{Result, blocking, fail};
use crate::media::{FileStamp, Index, MediaFile};
use crate::store::Folder;

const MAX_NAME_CHARACTERS: usize = 255;
const WRITE_BYTES: usize = 256 << 10;
/// Syncing as the file grows keeps other writers from waiting behind one huge flush.
const SYNC_INTERVAL_BYTES: u64 = 64 << 20;

struct Partial {
    staged: NamedTempFile,
    bytes: u64,
    synced_bytes: u64,
}

impl Library {
    /// Adds the file that `chunks` yields. An error among them abandons it.
    pub async fn upload(
        self: &Arc<Self>,
        name: String,
        declared_bytes: Option<u64>,
        chunks: impl Stream<Item = Result<Bytes>>,
    ) -> Result<Media> {
        if name.is_empty() || name.chars().count() > MAX_NAME_CHARACTERS {
            fail!(BadRequest, "`name` must have 1 to {MAX_NAME_CHARACTERS} characters");
        }
        let declared_bytes = declared_bytes.unwrap_or(0);
        self.check_bytes(declared_bytes)?;
        let (_receiving, store) = (self.receiving.admit(1).await?, self.store.clone());
        let staged = blocking(move || store.check_space(declared_bytes).and_then(|()| store.stage())).await?;
        let (mut partial, mut chunks) = (Partial { staged, bytes: 0, synced_bytes: 0 }, pin!(chunks));
        let mut has_ended = false;
        let mut next_batch = async || -> Result<Vec<u8>> {
            let mut batch = Vec::new();
            while batch.len() < WRITE_BYTES && !has_ended {
                match chunks.try_next().await? {
                    Some(chunk) => batch.extend_from_slice(&chunk),
                    None => has_ended = true,
                }
            }
            Ok(batch)
        };
        let mut batch = next_batch().await?;
        while !batch.is_empty() {
            let library = self.clone();
            (partial, batch) = tokio::try_join!(blocking(move || library.append(partial, &batch)), next_batch())?;
        }
        let (indexing, library) = (self.admit_indexing().await?, self.clone());
        blocking(move || {
            let _indexing = indexing;
            library.keep_upload(name, partial.staged)
        })
        .await
    }

    fn append(&self, mut partial: Partial, batch: &[u8]) -> Result<Partial> {
        partial.bytes += batch.len() as u64;
        self.check_bytes(partial.bytes)?;
        partial.staged.as_file().write_all(batch)?;
        if partial.bytes - partial.synced_bytes >= SYNC_INTERVAL_BYTES {
            partial.synced_bytes = partial.bytes;
            partial.staged.as_file().sync_data()?;
            self.store.check_space(0)?;
        }
        Ok(partial)
    }

    fn keep_upload(&self, name: String, staged: NamedTempFile) -> Result<Media> {
        let index = Index::build(&MediaFile::at(staged.path()), self.limits)?;
        let media = Media::new(name, None, FileStamp::of(&staged.as_file().metadata()?), &index);
        self.store.changing_media(&media.id, || {
            self.store.keep(staged, Folder::Originals, &media.id)?;
            self.save(&media, |db| media.insert(db, &index))
        })
    }

    pub(super) fn check_bytes(&self, bytes: u64) -> Result<()> {
        if bytes > self.max_media_bytes {
            fail!(TooLarge, "the file is over {} MB; split it, or raise `max_media_mb`", self.max_media_bytes >> 20);
        }
        Ok(())
    }
}
