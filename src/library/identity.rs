//! An imported file is its content. A new date or a new place changes nothing, other content is a new
//! version, and work on a version returns when its content does. These calls block.

use rusqlite::{Connection, params};

use super::imports::ImportedFile;
use super::{Library, Media};
use crate::error::{Code, Result, fail};
use crate::media::Index;
use crate::store::Folder;

impl Library {
    /// Whether an imported file's stamp differs from the stored one. It also sets `missing`.
    pub(super) fn has_changed(&self, media: &mut Media) -> bool {
        let Some(path) = &media.import_path else {
            media.missing = !self.store.path(Folder::Originals, &media.id).exists();
            return false;
        };
        let now = self.importable(path);
        media.missing = now.is_err();
        now.is_ok_and(|file| file.stamp != media.stamp())
    }

    /// Reads a file whose stamp has changed.
    pub(super) fn refresh(&self, id: &str) -> Result<Media> {
        let _importing = self.lock_imports()?;
        let mut media = self.stored(id)?;
        let Some(path) = media.import_path.clone().filter(|_| self.has_changed(&mut media)) else { return Ok(media) };
        let read = || -> Result<(Option<Index>, ImportedFile, String)> {
            let file = self.importable(&path)?;
            let digest = file.source().digest()?;
            let is_same = self.is_same(&media, &file, &digest)?;
            Ok(((!is_same).then(|| Index::build(&file.source(), self.limits)).transpose()?, file, digest))
        };
        match read() {
            Ok((None, file, digest)) => self.link(id, &ImportedFile { path, ..file }, &digest),
            Ok((Some(index), file, digest)) => self.replace(media, &file, digest, &index),
            Err(error) if error.code == Code::Overloaded => Err(error),
            Err(error) => {
                self.forget(id);
                media.missing = true;
                media.warnings.push(format!("The source has changed and cannot be read: {error}"));
                Ok(media)
            }
        }
    }

    /// Points an imported item at another file with the same content.
    pub fn relink(&self, id: &str, path: &str) -> Result<Media> {
        let (file, _importing, media) = (self.importable(path)?, self.lock_imports()?, self.stored(id)?);
        if media.import_path.is_none() {
            fail!(Conflict, "{:?} was not imported from a folder, so it has no link to change", media.name);
        }
        if let Some(other) =
            self.store.read(|db| Media::select(db, "import_path = ? AND id != ?", [&file.path, id]))?.pop()
        {
            fail!(Conflict, "that file is in the library already, as {:?}; delete that item first", other.name);
        }
        let digest = file.source().digest()?;
        if !self.is_same(&media, &file, &digest)? {
            // Another file may have taken its name, as when a recorder rotates its files.
            let earlier = "SELECT 1 FROM earlier_versions WHERE media = ? AND digest = ?";
            if !self.store.read(|db| Ok(db.prepare(earlier)?.exists([id, &digest])?))? {
                fail!(
                    Conflict,
                    "that file has other content than {:?} had; choose the file that was moved",
                    media.name
                );
            }
            self.replace(media, &file, digest.clone(), &Index::build(&file.source(), self.limits)?)?;
        }
        self.link(id, &file, &digest)
    }

    /// An item from before digests, whose file was never read since, is known by its length and its frames.
    pub(super) fn is_same(&self, media: &Media, file: &ImportedFile, digest: &str) -> Result<bool> {
        Ok(match &media.digest {
            Some(known) => known == digest,
            None => {
                media.bytes == file.stamp.bytes
                    && Index::build(&file.source(), self.limits)?.has_same_frames(&*self.index_now(media)?)
            }
        })
    }

    pub(super) fn link(&self, id: &str, file: &ImportedFile, digest: &str) -> Result<Media> {
        let change = "UPDATE media SET import_path = ?, modified_ns = ?, digest = ? WHERE id = ?";
        self.store.write(|db| Ok(db.execute(change, params![file.path, file.stamp.modified_ns, digest, id])?))?;
        self.readers.forget(id);
        self.announce(id);
        self.stored(id)
    }

    fn replace(&self, old: Media, file: &ImportedFile, digest: String, index: &Index) -> Result<Media> {
        let cause = Code::Conflict.because("the source file changed; start the job again");
        self.jobs.end_where(
            &old.id,
            |_| true,
            Some(&cause),
            |db, _| {
                db.execute("UPDATE media SET rendition_type = NULL WHERE id = ?", [&old.id])?;
                self.store.remove_file(Folder::Renditions, &old.id)
            },
        )?;
        self.forget(&old.id);
        let mut new = old.with_content(file.stamp, index);
        (new.version, new.digest) = (old.version + 1, Some(digest));
        self.save(&new, |db| {
            new.update(db, index)?;
            let mut returned =
                db.prepare("DELETE FROM earlier_versions WHERE media = ? AND digest = ? RETURNING version")?;
            let returned: Vec<u32> =
                returned.query_map(params![new.id, new.digest], |row| row.get(0))?.collect::<Result<_, _>>()?;
            returned.into_iter().try_for_each(|version| revive(db, &new, index, version).map(drop))?;
            if let Some(digest) = &old.digest {
                db.execute("INSERT INTO earlier_versions VALUES (?, ?, ?)", params![old.id, old.version, digest])?;
            }
            Ok(())
        })
    }
}

/// Makes an earlier version's work current, if it has the media's size and frames, at the same times.
/// Returns whether it did.
pub(super) fn revive(db: &Connection, media: &Media, index: &Index, version: u32) -> Result<bool> {
    let work = params![media.id, version];
    let mut misshapen = db.prepare(
        "SELECT 1 FROM layers WHERE media = ? AND media_version = ? AND (width, height, frames) != (?, ?, ?)",
    )?;
    if misshapen.exists(params![media.id, version, media.width, media.height, media.frames])? {
        return Ok(false);
    }
    let mut frames = db.prepare(
        "SELECT frame, time_secs FROM results JOIN layers ON layers.id = layer WHERE media = ?1 AND media_version = ?2
         UNION ALL SELECT coalesce(frame, edit ->> '$.set_annotation.remark.last', 0), edit ->> '$.set_object.time_secs'
         FROM edits WHERE media = ?1 AND media_version = ?2",
    )?;
    for row in frames.query_map(work, |row| <(u32, Option<f64>)>::try_from(row))? {
        let (frame, time_secs) = row?;
        if frame >= media.frames || time_secs.is_some_and(|secs| (secs - index.time_secs(frame)).abs() > 1e-6) {
            return Ok(false);
        }
    }
    for change in ["layers SET revision = revision + 1,", "edits SET"] {
        db.execute(
            &format!("UPDATE {change} media_version = ? WHERE media = ? AND media_version = ?"),
            params![media.version, media.id, version],
        )?;
    }
    Ok(true)
}
