//! Uploaded detectors. Each is one file in the data folder: an `Upload` as MessagePack, and then the ONNX file.
//! One rename therefore replaces the weights and the labels together.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::onnx::{Description, OnnxDetector};
use crate::error::{Code, Error, Result, blocking, fail};
use crate::runtime::{Admission, ModelPool, ModelStamp, Priority, Scheduler, Work, is_plain_name};
use crate::store::{Folder, Store};

pub const MAX_UPLOAD_BYTES: usize = 512 << 20;
const MAX_UPLOADS: usize = 100;
/// Each is held in memory while it is received and tried.
const MAX_UPLOADS_UNDER_WAY: u32 = 2;
const MAX_WAIT: Duration = Duration::from_secs(30);
const REVISION_PREFIX: &str = "blake3:";

/// This is stored, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Upload {
    /// A hash of the ONNX file and the labels.
    revision: String,
    pub kind: String,
    /// One for each class number.
    pub labels: Vec<String>,
    pub threshold: f64,
}

impl Upload {
    pub(super) fn stamp(&self, name: &str) -> ModelStamp {
        // `precision` does not apply to an ONNX file.
        ModelStamp { name: name.to_owned(), revision: Some(self.revision.clone()), precision: "f32".to_owned() }
    }

    /// An upload and its ONNX file, from a data folder that a server may be using.
    pub fn peek(data_dir: &Path, name: &str) -> Result<Option<(Self, Bytes)>> {
        let path = Folder::Detectors.inside(data_dir).join(name);
        if is_plain_name(name) && path.is_file() { Self::split(fs::read(path)?).map(Some) } else { Ok(None) }
    }

    /// Splits a stored file, which must be the one that `stamp` identifies.
    pub(super) fn unpack(stored: Vec<u8>, stamp: &ModelStamp) -> Result<(Self, Bytes)> {
        let (upload, onnx) = Self::split(stored)?;
        if stamp.revision != Some(revision_of(&onnx, &upload.labels)?) {
            fail!(Conflict, "the stored file of the detector {:?} is damaged; upload it again", stamp.name);
        }
        Ok((upload, onnx))
    }

    fn split(stored: Vec<u8>) -> Result<(Self, Bytes)> {
        let mut rest = stored.as_slice();
        let upload: Self = rmp_serde::from_read(&mut rest)?;
        let header_bytes = stored.len() - rest.len();
        Ok((upload, Bytes::from(stored).slice(header_bytes..)))
    }

    fn read_header(file: &File) -> Result<Self> {
        Ok(rmp_serde::from_read(BufReader::new(file))?)
    }
}

pub(super) fn is_upload(stamp: &ModelStamp) -> bool {
    stamp.revision.as_ref().is_some_and(|revision| revision.starts_with(REVISION_PREFIX))
}

fn revision_of(onnx: &[u8], labels: &[String]) -> Result<String> {
    let hash = blake3::Hasher::new().update(&serde_json::to_vec(labels)?).update(onnx).finalize();
    Ok(format!("{REVISION_PREFIX}{}", hash.to_hex()))
}

pub struct Uploads {
    store: Arc<Store>,
    models: Arc<ModelPool>,
    scheduler: Arc<Scheduler>,
    /// The settings' detectors, whose names an upload may not take.
    reserved_names: Vec<String>,
    by_name: Mutex<BTreeMap<String, Arc<Upload>>>,
    /// Makes a file and its entry change together, without holding up readers for the disk.
    changing: Mutex<()>,
    changes: AtomicU64,
    under_way: Admission,
}

impl Uploads {
    pub(super) fn open(
        store: Arc<Store>,
        models: Arc<ModelPool>,
        scheduler: Arc<Scheduler>,
        reserved_names: Vec<String>,
    ) -> Result<Self> {
        let mut by_name = BTreeMap::new();
        for entry in store.path(Folder::Detectors, "").read_dir()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            match File::open(entry.path()).map_err(Error::from).and_then(|file| Upload::read_header(&file)) {
                Ok(upload) => drop(by_name.insert(name, Arc::new(upload))),
                Err(error) => tracing::warn!(detector = name, %error, "an uploaded detector cannot be read"),
            }
        }
        Ok(Self {
            store,
            models,
            scheduler,
            reserved_names,
            by_name: Mutex::new(by_name),
            changing: Mutex::default(),
            changes: AtomicU64::new(0),
            under_way: Admission::new(MAX_UPLOADS_UNDER_WAY, MAX_WAIT, "detectors are being uploaded"),
        })
    }

    pub(super) fn find(&self, name: &str) -> Option<Arc<Upload>> {
        self.by_name.lock().get(name).cloned()
    }

    pub(super) fn all(&self) -> BTreeMap<String, Arc<Upload>> {
        self.by_name.lock().clone()
    }

    /// How many times an upload has been added, replaced or deleted.
    pub fn changes(&self) -> u64 {
        self.changes.load(SeqCst)
    }

    /// Tries an ONNX file, and keeps it if it is a detector. `onnx` is awaited only once there is room for it.
    pub async fn save(
        self: &Arc<Self>,
        name: String,
        labels: Option<Vec<String>>,
        onnx: impl Future<Output = Result<Bytes>>,
    ) -> Result<Arc<Upload>> {
        if !is_plain_name(&name) {
            fail!(
                BadRequest,
                "a detector's name has 1 to 96 letters, digits, dots, dashes or underscores, and no dot first"
            );
        }
        self.check_not_reserved(&name)?;
        let permit = self.under_way.admit(1).await?;
        let (uploads, onnx) = (self.clone(), onnx.await?);
        blocking(move || {
            let _permit = permit;
            uploads.store.check_space(onnx.len() as u64)?;
            let trial = || OnnxDetector::load(&onnx, labels).map(|detector| detector.description);
            let (Description { kind, labels, threshold, .. }, _) =
                uploads.scheduler.run_here(Work::new(Priority::Job, CancellationToken::new()), trial)?;
            let upload = Arc::new(Upload { revision: revision_of(&onnx, &labels)?, kind, labels, threshold });
            uploads.keep(&name, &upload, &onnx).map(|()| upload)
        })
        .await
    }

    fn keep(&self, name: &str, upload: &Arc<Upload>, onnx: &[u8]) -> Result<()> {
        let mut staged = self.store.stage()?;
        staged.write_all(&rmp_serde::to_vec_named(upload)?)?;
        staged.write_all(onnx)?;
        let _changing = self.changing.lock();
        let all = self.all();
        // Some file systems would give the two names one file.
        if let Some(other) = all.keys().find(|other| *other != name && other.eq_ignore_ascii_case(name)) {
            fail!(
                Conflict,
                "there is a detector {other:?} already; use that name, or one that differs by more than case"
            );
        }
        if all.len() >= MAX_UPLOADS && !all.contains_key(name) {
            fail!(Conflict, "{MAX_UPLOADS} detectors are uploaded; delete one first");
        }
        self.store.keep(staged, Folder::Detectors, name)?;
        self.by_name.lock().insert(name.to_owned(), upload.clone());
        self.note_change(name);
        Ok(())
    }

    /// It blocks.
    pub fn delete(&self, name: &str) -> Result<()> {
        let _changing = self.changing.lock();
        if self.find(name).is_none() {
            self.check_not_reserved(name)?;
            fail!(NotFound, "there is no uploaded detector {name:?}");
        }
        self.store.remove_file(Folder::Detectors, name)?;
        self.by_name.lock().remove(name);
        self.note_change(name);
        Ok(())
    }

    fn note_change(&self, name: &str) {
        self.models.forget(name);
        self.changes.fetch_add(1, SeqCst);
    }

    fn check_not_reserved(&self, name: &str) -> Result<()> {
        if self.reserved_names.iter().any(|reserved| reserved == name) {
            fail!(Conflict, "the detector {name:?} comes from the server's settings, and cannot be changed here");
        }
        Ok(())
    }

    /// Part of the stored file that `stamp` identifies. It blocks.
    pub fn read(&self, stamp: &ModelStamp, first_byte: u64, max_bytes: u64) -> Result<Vec<u8>> {
        let gone = || Code::Conflict.because(format!("the detector {:?} has been replaced or deleted", stamp.name));
        // Only the name of an upload becomes a path.
        self.find(&stamp.name).ok_or_else(gone)?;
        let mut file = File::open(self.store.path(Folder::Detectors, &stamp.name))?;
        if stamp.revision != Some(Upload::read_header(&file)?.revision) {
            return Err(gone());
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(first_byte))?;
        file.take(max_bytes).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
