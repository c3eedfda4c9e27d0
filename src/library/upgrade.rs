//! The part of the move to format 3 that needs more than the database.

use std::sync::Arc;

use super::identity::revive;
use super::{Library, Media, record};
use crate::error::Result;
use crate::media::Index;

const REVIVED_WARNING: &str = "The file's date changed after work on it began. That work was brought back, since the picture's size, the frames and their times are the same. If the file was replaced by another, delete the work.";

impl Library {
    /// Files are read in the background, and those that cannot be read now at a later start.
    pub fn finish_upgrade(self: &Arc<Self>) -> Result<()> {
        let unread: Vec<String> = self.store.write(|db| {
            let mut unknown =
                db.prepare("DELETE FROM earlier_versions WHERE digest IS NULL RETURNING media, version")?;
            let unknown: Vec<(String, u32)> = unknown.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
            for (id, version) in unknown {
                let media = Media::find(db, &id)?;
                if revive(db, &media, &record::load_index(db, &media.key())?, version)? {
                    record::add_warning(db, &id, REVIVED_WARNING, REVIVED_WARNING)?;
                }
            }
            Ok(db
                .prepare("SELECT media FROM unread_media")?
                .query_map([], |row| row.get(0))?
                .collect::<Result<_, _>>()?)
        })?;
        if !unread.is_empty() {
            let library = self.clone();
            std::thread::Builder::new().name("upgrade".into()).spawn(move || {
                for id in unread {
                    drop(library.read_again(&id).inspect_err(
                        |error| tracing::info!(media = id, %error, "a file will be read at the next start"),
                    ));
                }
            })?;
        }
        Ok(())
    }

    fn read_again(&self, id: &str) -> Result<()> {
        let media = self.find(id)?;
        let source = self.source(&media)?;
        let digest = (media.import_path.is_some() && media.digest.is_none()).then(|| source.digest()).transpose()?;
        let may_be_deep = ["image/png", "image/tiff"].contains(&&*media.content_type) && media.frames == 1;
        let index = may_be_deep.then(|| Index::build(&source, self.limits)).transpose()?;

        let (_importing, mut now) = (self.lock_imports()?, self.stored(id)?);
        if now.version == media.version {
            now.digest = now.digest.or(digest);
            self.store.write(|db| Ok(db.execute("UPDATE media SET digest = ? WHERE id = ?", (&now.digest, id))?))?;
            // An animation stays the photo that its layers were made on.
            if let Some(index) = index.filter(|index| !index.is_video() && !index.warnings.is_empty()) {
                let stretched = now.with_content(now.stamp(), &index);
                self.forget(id);
                self.save(&stretched, |db| stretched.update(db, &index))?;
            }
        }
        self.store.write(|db| Ok(db.execute("DELETE FROM unread_media WHERE media = ?", [id]).map(drop)?))
    }
}
