//! Files that stay where they are, in the folders that the settings name.

use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Library, Media};
use crate::error::{Code, Result, fail};
use crate::media::{FileStamp, Index, Source};
use crate::store::Folder;

pub struct ImportFolders(Vec<PathBuf>);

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

    /// Adds a file without copying it. One that is in the library already is returned as it is.
    pub fn import(&self, path: &str) -> Result<Media> {
        let (source, stamp) = self.importable(path.as_ref())?;
        let Some(resolved) = source.path.to_str() else {
            fail!(BadRequest, "{path} leads to a name that is not UTF-8; rename the file")
        };
        let importing = self.importing.lock();
        if let Some(known) = self.store.read(|db| Media::select(db, "import_path = ?", [resolved]))?.pop() {
            drop(importing);
            return self.find(&known.id);
        }
        let index = Index::build(&source, self.limits)?;
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.save(&Media::new(name, Some(resolved.to_owned()), stamp, &index), &index)
    }

    fn importable(&self, path: &Path) -> Result<(Source, FileStamp)> {
        let path = self.import_folders.resolve(path)?;
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            fail!(BadRequest, "{} is not a file", path.display());
        }
        self.check_bytes(metadata.len())?;
        let stamp = FileStamp::of(&metadata);
        Ok((Source { path, stamp: Some(stamp) }, stamp))
    }

    /// Whether an imported source differs from what was indexed. It also sets `missing`.
    pub(super) fn has_changed(&self, media: &mut Media) -> bool {
        let now = media.import_path.as_ref().map(|path| self.importable(path.as_ref()));
        media.missing = matches!(now, Some(Err(_)));
        matches!(now, Some(Ok((_, stamp))) if stamp != media.stamp())
    }

    pub(super) fn index_again(&self, id: &str) -> Result<Media> {
        let _importing = self.importing.lock();
        let mut media = self.store.read(|db| Media::find(db, id))?;
        let Some(path) = media.import_path.clone().filter(|_| self.has_changed(&mut media)) else { return Ok(media) };
        self.forget(id);
        let indexed =
            self.importable(path.as_ref()).and_then(|(source, stamp)| Ok((Index::build(&source, self.limits)?, stamp)));
        match indexed {
            Ok((index, stamp)) => {
                let cause = Code::Conflict.because("the source file changed; start the job again");
                self.jobs.end_where(id, |_| true, Some(&cause), || self.store.remove_file(Folder::Renditions, id))?;
                self.save(&media.next_version(stamp, &index), &index)
            }
            Err(error) => {
                media.missing = true;
                media.warnings.push(format!("The source has changed and cannot be read: {error}"));
                Ok(media)
            }
        }
    }
}
