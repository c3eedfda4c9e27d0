//! Weights in the usual Hugging Face cache: checked before every use, and fetched again if wrong.

mod environment;
mod pin;
#[cfg(test)]
mod tests;
mod transfer;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

pub use self::pin::{is_plain_name, is_repository_name};
use self::transfer::Transfer;
pub use self::transfer::http_client;
use super::catalog::{CATALOG, Published, PublishedFile};
use crate::error::{Result, fail};

/// `hf cache prune` deletes every revision that no ref names. `main` is for Hugging Face's clients to move.
const REF_NAME: &str = "framewire";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Intact,
    Damaged,
    Absent,
}

/// It has no `Debug`, which would show the token.
#[derive(Clone)]
pub struct WeightStore {
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    is_offline: bool,
}

impl WeightStore {
    /// Opens the cache that Hugging Face's own clients would, and keeps the known models in it from being pruned.
    pub fn from_environment() -> Self {
        let store = environment::store(&|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        CATALOG.iter().filter(|model| store.has(model)).for_each(|model| store.keep(model));
        store
    }

    fn repository(&self, name: &str) -> PathBuf {
        self.cache.join(format!("models--{}", name.replace('/', "--")))
    }

    /// The folder of a repository's files at one commit.
    pub fn snapshot(&self, name: &str, commit: &str) -> PathBuf {
        self.repository(name).join("snapshots").join(commit)
    }

    pub fn folder(&self, model: &Published) -> PathBuf {
        self.snapshot(model.name, model.revision)
    }

    /// Calls `look` with the files of a model in the catalog, or of any other repository at `commit`.
    pub fn with_published<T>(
        &self,
        name: &str,
        commit: Option<&str>,
        look: impl FnOnce(&Published) -> Result<T>,
    ) -> Result<T> {
        match Published::find(name) {
            Some(published) if commit.is_none_or(|commit| commit == published.revision) => look(published),
            Some(_) => fail!(Conflict, "this Framewire has other weights for {name}; run one version everywhere"),
            None => self.pin(name, commit)?.with_published(look),
        }
    }

    /// Whether every file is there. It does not read them.
    pub fn has(&self, model: &Published) -> bool {
        model.files.iter().all(|file| self.folder(model).join(file.name).exists())
    }

    pub fn verify(&self, model: &Published) -> Result<Condition> {
        let mut conditions = model.files.iter().map(|file| condition(&self.folder(model).join(file.name), file));
        conditions.find(|condition| !matches!(condition, Ok(Condition::Intact))).unwrap_or(Ok(Condition::Intact))
    }

    /// Returns the model's folder once every file in it is intact. While downloading, it calls
    /// `on_progress` with the bytes that are there.
    pub fn fetch(&self, model: &Published, mut on_progress: impl FnMut(u64)) -> Result<PathBuf> {
        let (folder, mut earlier_bytes) = (self.folder(model), 0);
        for file in model.files {
            let target = folder.join(file.name);
            if condition(&target, file)? != Condition::Intact {
                if self.is_offline {
                    fail!(
                        Internal,
                        "{} is missing or damaged, and HF_HUB_OFFLINE is set; run `framewire models pull` without it",
                        target.display()
                    );
                }
                fs::create_dir_all(&folder)?;
                self.keep(model);
                // Another process may be fetching the same file.
                let lock = File::open(&folder)?;
                lock.lock()?;
                if condition(&target, file)? != Condition::Intact {
                    Transfer::new(self, model, file)?.save(&target, &mut |bytes| on_progress(earlier_bytes + bytes))?;
                }
            }
            earlier_bytes += file.bytes;
        }
        Ok(folder)
    }

    /// The model's folder must exist, because `hf` takes a ref without one for a damaged cache.
    fn keep(&self, model: &Published) {
        let refs = self.repository(model.name).join("refs");
        let path = refs.join(REF_NAME);
        if fs::read_to_string(&path).is_ok_and(|revision| revision == model.revision) {
            return;
        }
        // A read-only cache must still be usable.
        if let Err(error) = fs::create_dir_all(&refs).and_then(|()| fs::write(&path, model.revision)) {
            tracing::debug!(path = %path.display(), %error, "a ref could not be written");
        }
    }
}

fn condition(path: &Path, expected: &PublishedFile) -> Result<Condition> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Condition::Absent),
        file => file?,
    };
    let mut digest = Sha256::new();
    io::copy(&mut io::BufReader::with_capacity(1 << 18, file), &mut digest)?;
    Ok(if hex::encode(digest.finalize()) == expected.sha256 { Condition::Intact } else { Condition::Damaged })
}
