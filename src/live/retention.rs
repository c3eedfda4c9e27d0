//! Deletes the oldest recordings, where the settings ask for that.

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::error::{Code, Result};
use crate::layers::Layers;
use crate::settings::Settings;
use crate::store::{Folder, Store};

pub struct Retention {
    max_age: Option<SignedDuration>,
    max_bytes: Option<u64>,
    enforcing: Mutex<()>,
}

impl Retention {
    pub fn new(settings: &Settings) -> Self {
        Self {
            max_age: Some(SignedDuration::from_hours(settings.recording_max_age_hours.into()))
                .filter(|age| !age.is_zero()),
            max_bytes: Some(settings.recording_max_total_mb.bytes() as u64).filter(|bytes| *bytes > 0),
            enforcing: Mutex::default(),
        }
    }

    /// A recording with someone's edits or an unfinished job stays, and size never takes the newest.
    pub fn enforce(&self, store: &Store, layers: &Layers) -> Result<()> {
        if self.max_age.is_none() && self.max_bytes.is_none() {
            return Ok(());
        }
        let _enforcing = self.enforcing.lock();
        let newest_first: Vec<(String, String)> = store.read(|db| {
            let mut statement = db.prepare(
                "SELECT id, created_at FROM recordings JOIN media ON id = recordings.media ORDER BY media.rowid DESC",
            )?;
            Ok(statement.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
        })?;
        let mut total_bytes = 0;
        for (place, (id, created_at)) in newest_first.iter().enumerate() {
            let files = [Folder::Originals, Folder::Renditions].map(|folder| store.path(folder, id).metadata());
            total_bytes += files.iter().flatten().map(std::fs::Metadata::len).sum::<u64>();
            let age =
                created_at.parse().map(|created_at| Timestamp::now().duration_since(created_at)).unwrap_or_default();
            if self.max_age.is_some_and(|max_age| age > max_age)
                || (place > 0 && self.max_bytes.is_some_and(|max_bytes| total_bytes > max_bytes))
            {
                match layers.delete_media(id, false) {
                    Err(error) if !matches!(error.code, Code::Conflict | Code::NotFound) => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
