//! A job as it is stored and shown.

use rusqlite::{Connection, Params, Row, params};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Code, Error, Result};
use crate::hub::Kind;
use crate::store::{self, Json, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobKind {
    Rendition,
    Analysis,
    Propagation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Queued,
    Running,
    Paused,
    Done,
    Failed,
    Cancelled,
}

impl JobKind {
    pub const ALL: [Self; 3] = [Self::Rendition, Self::Analysis, Self::Propagation];
}

impl JobState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Job {
    pub id: String,
    pub kind: JobKind,
    /// Absent from a job on many items, or on none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media: Option<String>,
    #[serde(skip)]
    pub media_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    pub state: JobState,
    /// Lower runs sooner.
    pub position: i64,
    /// In frames, or for a job on many items, in items.
    pub done: u32,
    pub total: u32,
    pub created_at: String,
    pub settings: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

#[derive(Serialize, JsonSchema)]
pub struct JobList {
    pub jobs: Vec<Job>,
}

#[derive(Serialize, JsonSchema)]
pub struct JobProgress {
    pub job: String,
    pub done: u32,
    pub total: u32,
}

/// The ids of the jobs that were forgotten.
#[derive(Serialize, JsonSchema)]
pub struct Cleared {
    pub jobs: Vec<String>,
}

impl Job {
    /// Of `as_event_fields` and `ending`.
    pub fn event_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Self::json_schema(generator).to_value();
        let (id, error) = (
            schema["properties"].as_object_mut().and_then(|fields| fields.shift_remove("id")),
            Error::json_schema(generator).to_value(),
        );
        for (name, field) in [
            ("job", id.as_ref()),
            ("code", error["properties"].get("code")),
            ("message", error["properties"].get("message")),
        ] {
            schema["properties"][name] = json!(field);
        }
        schema["required"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter(|name| **name == "id")
            .for_each(|name| *name = json!("job"));
        generator.definitions_mut().insert("JobFields".into(), schema);
        Schema::new_ref("#/$defs/JobFields".into())
    }

    pub fn new(kind: JobKind, media: &str, media_version: u32, total: u32) -> Self {
        Self { media: Some(media.to_owned()), media_version, ..Self::without_media(kind, total) }
    }

    pub fn without_media(kind: JobKind, total: u32) -> Self {
        Self {
            id: crate::ids::new_id(),
            kind,
            media: None,
            media_version: 0,
            layer: None,
            state: JobState::Queued,
            position: 0,
            done: 0,
            total,
            created_at: store::timestamp(),
            settings: json!({}),
            error: None,
        }
    }

    /// For the kinds of job that are about one item.
    pub fn only_media(&self) -> Result<&str> {
        self.media.as_deref().ok_or_else(|| Code::Conflict.because("this job is not about one media item"))
    }

    pub(super) fn insert(self, db: &Connection) -> Result<Self> {
        let position = db.query_one(
            "INSERT INTO jobs (id, kind, media, media_version, layer, state, position, done, total, created_at, settings)
             VALUES (?, ?, ?, ?, ?, ?, (SELECT coalesce(max(position), 0) + 1 FROM jobs), ?, ?, ?, ?) RETURNING position",
            params![self.id, Name(self.kind), self.media, self.media_version, self.layer, Name(self.state), self.done, self.total, self.created_at, Json(&self.settings)],
            |row| row.get(0),
        )?;
        Ok(Self { position, ..self })
    }

    pub(super) fn select(db: &Connection, condition: &str, parameters: impl Params) -> Result<Vec<Self>> {
        let mut statement = db.prepare_cached(&format!("SELECT * FROM jobs WHERE {condition} ORDER BY position"))?;
        Ok(statement.query_map(parameters, Self::from_row)?.collect::<Result<_, _>>()?)
    }

    /// The media's jobs that have not ended.
    pub fn unfinished(db: &Connection, media: &str) -> Result<Vec<Self>> {
        Self::select(db, "media = ? AND state IN ('queued', 'running', 'paused')", [media])
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            kind: row.get::<_, Name<_>>("kind")?.0,
            media: row.get("media")?,
            media_version: row.get("media_version")?,
            layer: row.get("layer")?,
            state: row.get::<_, Name<_>>("state")?.0,
            position: row.get("position")?,
            done: row.get("done")?,
            total: row.get("total")?,
            created_at: row.get("created_at")?,
            settings: row.get::<_, Json<_>>("settings")?.0,
            error: row.get::<_, Option<Json<_>>>("error")?.map(|error| error.0),
        })
    }

    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        db.execute(
            "UPDATE jobs SET state = ?, position = ?, done = ?, total = ?, settings = ?, error = ? WHERE id = ?",
            params![
                Name(self.state),
                self.position,
                self.done,
                self.total,
                Json(&self.settings),
                self.error.as_ref().map(Json),
                self.id
            ],
        )?;
        if self.state.has_ended() {
            super::Remainder::keep(db, &self.id)?;
            db.execute("DELETE FROM checkpoints WHERE job = ?", [&self.id])?;
        }
        Ok(())
    }

    /// The job's fields for an event, where `job` names it: only replies have an `id`.
    pub(super) fn as_event_fields(&self) -> Value {
        let mut fields = json!(self);
        fields["job"] = fields.as_object_mut().and_then(|fields| fields.shift_remove("id")).unwrap_or_default();
        fields
    }

    /// The terminal event of a job that has ended.
    pub(super) fn ending(&self) -> Option<(Kind, Value)> {
        let kind = match self.state {
            JobState::Done => Kind::Done,
            JobState::Failed => Kind::Failed,
            JobState::Cancelled => Kind::Cancelled,
            _ => return None,
        };
        let mut fields = self.as_event_fields();
        if let Some(error) = &self.error {
            (fields["code"], fields["message"]) = (json!(error.code), json!(error.message));
        }
        Some((kind, fields))
    }
}
