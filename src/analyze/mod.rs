//! Analysis: frames to detections, and detections to tracks, as a job that writes into a layer.
//!
//! The two passes are separate. `detection` needs only a plan and frames, so any part of a clip can
//! be done on its own. `results` is deterministic, and its whole state is the job's checkpoint.

mod detection;
mod job;
mod plan;
mod presets;
mod results;

use std::sync::Arc;

use rusqlite::params;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

pub use self::detection::DetectionTask;
pub use self::job::AnalysisRunner;
use self::plan::Plan;
pub use self::presets::{NamedPreset, Preset, Presets};
pub use self::results::{ResultBuilder, interpolated};
use crate::error::{Result, blocking, fail};
use crate::jobs::{Job, JobKind, JobState};
use crate::layers::Layer;
use crate::library::Media;
use crate::protocol::Analyze;
use crate::store::Json;
use crate::tasks::Services;

pub struct Analyzer {
    pub services: Services,
    pub presets: Arc<Presets>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "QueuedAnalysis")]
pub struct Queued {
    pub job: String,
    pub layer: String,
}

impl Analyzer {
    /// Queues an analysis of `request.media` into a new layer.
    pub async fn analyze(self: &Arc<Self>, request: Analyze) -> Result<Queued> {
        let (Some(media), None) = (&request.media, &request.job) else {
            fail!(BadRequest, "`analyze` needs `media`, and takes no `job`")
        };
        let (analyzer, (media, plan)) = (self.clone(), self.plan(media, &request).await?);
        blocking(move || {
            let layer =
                Layer { model: plan.model.clone(), settings: Some(json!(plan)), ..Layer::new(&media, &plan.title()) };
            let job = Job {
                layer: Some(layer.id.clone()),
                settings: json!(plan),
                ..Job::new(JobKind::Analysis, &media.id, media.version, plan.frame_count())
            };
            let queued = Queued { job: job.id.clone(), layer: layer.id.clone() };
            analyzer.services.jobs.submit(|db| layer.insert(db).map(|()| Some(job)))?;
            analyzer.services.layers.announce(&media.id, &layer.changed());
            Ok(queued)
        })
        .await
    }

    /// Replaces the options of `request.job`, which must not have started.
    pub async fn update(self: &Arc<Self>, request: Analyze) -> Result<()> {
        let (None, Some(id)) = (&request.media, request.job.clone()) else {
            fail!(BadRequest, "`job.update` needs `job`, and takes no `media`")
        };
        let (analyzer, jobs) = (self.clone(), self.services.jobs.clone());
        let job = blocking(move || jobs.get(&id)).await?;
        let (media, plan) = self.plan(job.only_media()?, &request).await?;
        blocking(move || {
            let changed = analyzer.services.jobs.amend(&job.id, |db, job| {
                let is_waiting = job.kind == JobKind::Analysis
                    && job.done == 0
                    && matches!(job.state, JobState::Queued | JobState::Paused);
                let Some(layer) = job.layer.as_ref().filter(|_| is_waiting) else {
                    fail!(Conflict, "only an analysis that has not started can be changed; queue a new one")
                };
                (job.settings, job.total) = (json!(plan), plan.frame_count());
                db.execute("UPDATE layers SET model = ? WHERE id = ?", params![Json(&plan.model), layer])?;
                Layer::describe_again(db, layer, &plan.title(), &job.settings)
            })?;
            analyzer.services.layers.announce(&media.id, &changed);
            Ok(())
        })
        .await
    }

    async fn plan(&self, media: &str, request: &Analyze) -> Result<(Media, Plan)> {
        let media = self.services.library.get(media).await?;
        self.services.library.source(&media)?;
        let name = request.preset.clone().unwrap_or_else(|| presets::DEFAULT.to_owned());
        let preset = self.presets.find(&name).await?;
        let preset = Preset {
            model: request.model.clone().or(preset.model),
            stride: request.stride.or(preset.stride),
            threshold: request.threshold.or(preset.threshold),
            labels: request.labels.clone().or(preset.labels),
            ..preset
        };
        self.presets.check(&preset).await?;
        let model = self.services.detectors.stamp(preset.model.as_deref()).await?;
        let threshold = self.presets.threshold(&preset).await?;
        let index = self.services.library.index(&media).await?;
        Ok((media, Plan::new(name, preset, model, threshold, request, &index)?))
    }
}
