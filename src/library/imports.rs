//! Files that stay where they are, in the folders that the settings name.

use std::path::{Component, Path, PathBuf};

use parking_lot::MutexGuard;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Library, MAX_INDEXING_WAIT, Media};
use crate::error::{Code, Result, fail};
use crate::media::{FileStamp, Index, MediaFile};

pub struct ImportFolders(Vec<PathBuf>);

/// A file in an import folder, as it is now.
pub(super) struct ImportedFile {
    /// With its links resolved.
    pub path: String,
    pub stamp: FileStamp,
}

impl ImportedFile {
    pub fn source(&self) -> MediaFile {
        MediaFile::watched(&self.path, self.stamp, None)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    path: Option<String>,
    parent: Option<String>,
    entries: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    name: String,
    path: String,
    #[schemars(extend("enum" = ["folder", "file"]))]
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

impl ImportFolders {
    pub fn new(folders: &[PathBuf]) -> Self {
        for absent in folders.iter().filter(|folder| !folder.exists()) {
            tracing::warn!(folder = %absent.display(), "an entry of `import_folders` does not exist");
        }
        Self(folders.to_vec())
    }

    /// Resolved at each use, since a drive may be mounted later.
    fn roots(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter_map(|folder| folder.canonicalize().ok())
    }

    /// `path` with its links and `..` resolved, if that lies in an import folder.
    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        let is_inside = |path: &Path| self.roots().any(|root| path.starts_with(root));
        // A path that does not exist is judged by the part that does, so that the answer says
        // nothing about what exists outside.
        let existing = path.ancestors().find_map(|ancestor| Some((ancestor, ancestor.canonicalize().ok()?)));
        match existing.filter(|(_, resolved)| is_inside(resolved)) {
            Some((ancestor, resolved)) if ancestor == path => Ok(resolved),
            Some(_) if !path.components().any(|part| part == Component::ParentDir) => {
                fail!(NotFound, "{} does not exist", path.display())
            }
            _ => fail!(
                Forbidden,
                "{} is outside the server's `import_folders`; add its folder there, or upload it",
                path.display()
            ),
        }
    }

    fn entry(&self, path: PathBuf) -> Option<Entry> {
        let metadata =
            self.resolve(&path).ok()?.metadata().ok().filter(|metadata| metadata.is_dir() || metadata.is_file())?;
        Some(Entry {
            name: path.file_name().unwrap_or(path.as_os_str()).to_str()?.to_owned(),
            path: path.to_str()?.to_owned(),
            kind: if metadata.is_dir() { "folder" } else { "file" },
            bytes: metadata.is_file().then_some(metadata.len()),
        })
    }
}

/// These calls block.
impl Library {
    /// A folder's entries, or without `path` the import folders themselves.
    pub fn browse(&self, path: Option<&str>) -> Result<Listing> {
        let folders = &self.import_folders;
        let Some(path) = path else {
            return Ok(Listing {
                path: None,
                parent: None,
                entries: folders.roots().filter_map(|root| folders.entry(root)).collect(),
            });
        };
        let folder = folders.resolve(path.as_ref())?;
        let children =
            folder.read_dir().map_err(|error| Code::BadRequest.because(format!("{path} cannot be listed: {error}")))?;
        let mut entries: Vec<_> = children
            .filter_map(|child| folders.entry(child.ok()?.path()))
            .filter(|entry| !entry.name.starts_with('.'))
            .collect();
        entries.sort_by_cached_key(|entry| (entry.bytes.is_some(), entry.name.to_lowercase()));
        let parent = folder.parent().and_then(|parent| folders.entry(parent.to_owned())).map(|parent| parent.path);
        Ok(Listing { path: Some(folder.to_string_lossy().into_owned()), parent, entries })
    }

    /// Adds a file without copying it. One that is in the library already is returned as it is, and one
    /// that has the content of a missing item becomes that item's file.
    pub fn import(&self, path: &str) -> Result<Media> {
        let (file, importing) = (self.importable(path)?, self.lock_imports()?);
        if let Some(known) = self.store.read(|db| Media::select(db, "import_path = ?", [&file.path]))?.pop() {
            drop(importing);
            return self.find(&known.id);
        }
        let digest = file.source().digest()?;
        let alike = "digest = ? OR (digest IS NULL AND import_path IS NOT NULL AND bytes = ?)";
        for mut twin in
            self.store.read(|db| Media::select(db, alike, rusqlite::params![digest, file.stamp.bytes as i64]))?
        {
            if !self.has_changed(&mut twin) && twin.missing && self.is_same(&twin, &file, &digest)? {
                return self.link(&twin.id, &file, &digest);
            }
        }
        let index = Index::build(&file.source(), self.limits)?;
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut media = Media::new(name, Some(file.path), file.stamp, &index);
        media.digest = Some(digest);
        self.save(&media, |db| media.insert(db, &index))
    }

    pub(super) fn importable(&self, path: &str) -> Result<ImportedFile> {
        let resolved = self.import_folders.resolve(path.as_ref())?;
        let metadata = resolved.metadata()?;
        if !metadata.is_file() {
            fail!(BadRequest, "{} is not a file", resolved.display());
        }
        self.check_bytes(metadata.len())?;
        let Some(resolved) = resolved.to_str() else {
            fail!(BadRequest, "{path} leads to a name that is not UTF-8; rename the file")
        };
        Ok(ImportedFile { path: resolved.to_owned(), stamp: FileStamp::of(&metadata) })
    }

    /// Each waiter holds a thread, so there may be only so many.
    pub(super) fn lock_imports(&self) -> Result<MutexGuard<'_, ()>> {
        let waiting = self.import_waiters.try_acquire().ok();
        let busy = || Code::Overloaded.because("an imported file is being read; try again shortly");
        waiting.and_then(|_waiting| self.importing.try_lock_for(MAX_INDEXING_WAIT)).ok_or_else(busy)
    }
}
