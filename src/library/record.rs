//! A media item as it is stored and shown.

use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Result, fail};
use crate::media::{FileStamp, Index, Playback};
use crate::store::{self, Json, Name};

/// Identifies a set of frames exactly.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MediaKey {
    pub id: String,
    pub version: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MediaKind {
    Video,
    Image,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Media {
    pub id: String,
    pub name: String,
    pub kind: MediaKind,
    pub width: u32,
    pub height: u32,
    pub frames: u32,
    /// In seconds.
    pub duration: f64,
    pub playable: bool,
    pub bytes: u64,
    pub content_type: String,
    pub created_at: String,
    #[serde(rename = "origin", serialize_with = "origin")]
    #[schemars(with = "MediaOrigin")]
    pub(super) import_path: Option<String>,
    pub version: u32,
    /// Its file cannot be read now.
    pub missing: bool,
    pub warnings: Vec<String>,
    /// The latest attempt at a rendition, until one succeeds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rendition_job: Option<String>,
    #[serde(skip)]
    modified_ns: i64,
    #[serde(skip)]
    pub(super) digest: Option<String>,
    #[serde(skip)]
    pub(super) rendition_type: Option<String>,
}

/// Clients learn that a file was imported, not where the server keeps it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum MediaOrigin {
    Upload,
    Import,
}

fn origin<S: serde::Serializer>(import_path: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    if import_path.is_some() { MediaOrigin::Import } else { MediaOrigin::Upload }.serialize(serializer)
}

impl Media {
    pub(super) fn new(name: String, import_path: Option<String>, stamp: FileStamp, index: &Index) -> Self {
        Self {
            id: crate::ids::new_id(),
            name,
            kind: if index.is_video() { MediaKind::Video } else { MediaKind::Image },
            width: index.width(),
            height: index.height(),
            frames: index.frame_count(),
            duration: index.duration_secs(),
            playable: index.playback == Playback::Original,
            bytes: stamp.bytes,
            content_type: index.content_type.clone(),
            created_at: store::timestamp(),
            import_path,
            version: 1,
            missing: false,
            warnings: index.warnings.clone(),
            rendition_job: None,
            modified_ns: stamp.modified_ns,
            digest: None,
            rendition_type: None,
        }
    }

    /// The same item and version, as another reading of its file describes it.
    pub(super) fn with_content(&self, stamp: FileStamp, index: &Index) -> Self {
        let Self { id, name, created_at, import_path, version, digest, .. } = self.clone();
        Self { id, created_at, version, digest, ..Self::new(name, import_path, stamp, index) }
    }

    pub fn key(&self) -> MediaKey {
        MediaKey { id: self.id.clone(), version: self.version }
    }

    pub(super) fn stamp(&self) -> FileStamp {
        FileStamp { bytes: self.bytes, modified_ns: self.modified_ns }
    }

    pub fn check_frame(&self, frame: u32) -> Result<()> {
        if frame >= self.frames {
            fail!(NotFound, "there is no frame {frame}; frames run from 0 to {}", self.frames - 1);
        }
        Ok(())
    }

    pub fn check_range(&self, first: u32, last: u32) -> Result<()> {
        if first > last || last >= self.frames {
            fail!(BadRequest, "`first` and `last` must be frames from 0 to {}, in order", self.frames - 1);
        }
        Ok(())
    }

    pub fn find(db: &Connection, id: &str) -> Result<Self> {
        match Self::select(db, "id = ?", [id])?.pop() {
            Some(media) => Ok(media),
            None => fail!(NotFound, "there is no media {id:?}; GET /v1/media lists them"),
        }
    }

    pub(super) fn select(db: &Connection, condition: &str, parameters: impl Params) -> Result<Vec<Self>> {
        let mut statement = db.prepare_cached(&format!(
            "SELECT *, (SELECT id FROM jobs WHERE media = media.id AND kind = 'rendition' ORDER BY rowid DESC) AS rendition_job
             FROM media WHERE {condition} ORDER BY rowid"
        ))?;
        Ok(statement.query_map(parameters, Self::from_row)?.collect::<Result<_, _>>()?)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let rendition_type: Option<String> = row.get("rendition_type")?;
        let playable = rendition_type.is_some() || !row.get::<_, bool>("needs_rendition")?;
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            kind: row.get::<_, Name<_>>("kind")?.0,
            width: row.get("width")?,
            height: row.get("height")?,
            frames: row.get("frames")?,
            duration: row.get("duration_secs")?,
            playable,
            bytes: row.get::<_, i64>("bytes")?.unsigned_abs(),
            content_type: row.get("content_type")?,
            created_at: row.get("created_at")?,
            import_path: row.get("import_path")?,
            version: row.get("version")?,
            missing: false,
            warnings: row.get::<_, Json<_>>("warnings")?.0,
            rendition_job: row.get::<_, Option<_>>("rendition_job")?.filter(|_| !playable),
            modified_ns: row.get("modified_ns")?,
            digest: row.get("digest")?,
            rendition_type,
        })
    }

    /// Fails if the item has been deleted meanwhile.
    pub(super) fn update(&self, db: &Connection, index: &Index) -> Result<()> {
        Self::find(db, &self.id).and_then(|_| self.insert(db, index))
    }

    pub(super) fn insert(&self, db: &Connection, index: &Index) -> Result<()> {
        const CONTENT: &str = "version, bytes, modified_ns, kind, content_type, width, height, frames, duration_secs, warnings, needs_rendition, digest, rendition_type";
        const VALUES: &str = "?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, NULL";
        db.execute(
            &format!(
                "INSERT INTO media (id, name, created_at, import_path, {CONTENT}) VALUES (?1, ?2, ?3, ?4, {VALUES})
                 ON CONFLICT (id) DO UPDATE SET ({CONTENT}) = ({VALUES})"
            ),
            params![
                self.id,
                self.name,
                self.created_at,
                self.import_path,
                self.version,
                self.bytes as i64,
                self.modified_ns,
                Name(self.kind),
                self.content_type,
                self.width,
                self.height,
                self.frames,
                self.duration,
                Json(&self.warnings),
                !self.playable,
                self.digest
            ],
        )?;
        db.execute(
            "INSERT OR REPLACE INTO frame_indexes VALUES (?, ?)",
            params![self.id, rmp_serde::to_vec_named(index)?],
        )?;
        Ok(())
    }
}

/// Adds it unless the media has a warning with this opening. Returns whether it did.
pub(super) fn add_warning(db: &Connection, id: &str, opening: &str, warning: &str) -> Result<bool> {
    let add = "UPDATE media SET warnings = json_insert(warnings, '$[#]', ?) WHERE id = ? AND NOT instr(warnings, ?)";
    Ok(db.execute(add, [warning, id, opening])? > 0)
}

pub(super) fn load_index(db: &Connection, key: &MediaKey) -> Result<Index> {
    let query =
        "SELECT msgpack FROM frame_indexes JOIN media ON media.id = frame_indexes.media WHERE id = ? AND version = ?";
    match db.query_one(query, params![key.id, key.version], |row| row.get::<_, Vec<u8>>(0)).optional()? {
        Some(msgpack) => Ok(rmp_serde::from_slice(&msgpack)?),
        None => fail!(Conflict, "the media was deleted or its source changed just now; try again"),
    }
}
