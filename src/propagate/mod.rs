//! Propagation: follows prompted objects through a video, as a job that writes masks into a layer.
//!
//! Each frame belongs to its object's nearest prompt, and is reached by tracking outwards from
//! there. So a new prompt recomputes only the frames that are nearer to it than to any other.

mod follower;
mod mask_tracker;
mod schedule;
mod spans;
mod task;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::mask_tracker::MaskTracker;
use self::schedule::Schedule;
pub use self::task::{PropagationRunner, PropagationTask};
use crate::error::{Result, fail};
use crate::jobs::{Job, JobKind};
use crate::layers::{Author, Layer, View, checked_text, record_propagation};
use crate::library::Media;
use crate::mask::{Runs, checked_prompt};
use crate::protocol::{Propagate, Quality, Track};
use crate::runtime::ModelStamp;
use crate::tasks::Services;

const MAX_OBJECTS: usize = 32;
const MAX_PROMPTS: usize = 256;

pub struct Propagator {
    pub services: Services,
    pub model_name: String,
}

/// A job's `settings`.
#[derive(Serialize, Deserialize)]
struct Plan {
    /// The edit that holds the prompts.
    pass: i64,
    quality: Quality,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    raw: bool,
    first: u32,
    last: u32,
    model: ModelStamp,
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "QueuedPropagation")]
pub struct Queued {
    pub job: String,
    pub layer: String,
    /// One for each of the request's objects.
    pub tracks: Vec<Track>,
}

impl Propagator {
    /// Records the prompts as one edit, and queues their job. It blocks.
    pub fn propagate(&self, author: &Author, request: Propagate) -> Result<Queued> {
        let media = self.services.library.find(&request.media)?;
        self.services.library.source(&media)?;
        let (first, last) = (request.first.unwrap_or(0), request.last.unwrap_or(media.frames - 1));
        check(&request, &media, first, last)?;
        let named = request.layer.as_ref().map(|id| self.services.layers.find(id)).transpose()?.map(|(layer, _)| layer);
        let layers_own =
            named.as_ref().and_then(|layer| Quality::deserialize(&layer.settings.as_ref()?["quality"]).ok());
        let default_quality = if crate::nn::device().is_cpu() { Quality::Draft } else { Quality::Full };
        let (model, quality) =
            (self.services.models.stamp(&self.model_name), request.quality.or(layers_own).unwrap_or(default_quality));
        let layer = named.unwrap_or_else(|| Layer {
            model: Some(model.clone()),
            settings: Some(json!({ "quality": quality })),
            ..Layer::new(&media, "Masks")
        });
        layer.check_current()?;
        if layer.media != media.id {
            fail!(BadRequest, "the layer belongs to other media");
        }

        let (mut queued, mut changed) = (Queued { layer: layer.id.clone(), ..Queued::default() }, None);
        self.services.jobs.submit(|db| {
            if request.layer.is_none() {
                layer.insert(db)?;
            }
            let view = View::new(db, Layer::find(db, &layer.id)?);
            let objects = request
                .objects
                .into_iter()
                .map(|object| spans::follow(db, &view, object, (request.first, request.last)))
                .collect::<Result<Vec<_>>>()?;
            let covered = || objects.iter().flat_map(|object| &object.spans);
            let first = request.first.or(covered().map(|span| span.first).min()).unwrap_or(first);
            let last = request.last.or(covered().map(|span| span.last).max()).unwrap_or(last);
            let total = Schedule::new(&objects).results();
            queued.tracks = objects.iter().map(|object| object.track).collect();
            let (pass, change) = record_propagation(db, &media, author, &layer.id, objects)?;
            let job = Job {
                layer: Some(layer.id.clone()),
                settings: json!(Plan { pass, quality, raw: request.raw == Some(true), first, last, model }),
                ..Job::new(JobKind::Propagation, &media.id, media.version, total)
            };
            (queued.job, changed) = (job.id.clone(), Some(change));
            Ok(Some(job))
        })?;
        changed.inspect(|changed| self.services.layers.announce(&media.id, changed));
        Ok(queued)
    }
}

fn check(request: &Propagate, media: &Media, first: u32, last: u32) -> Result<()> {
    media.check_range(first, last)?;
    if !(1..=MAX_OBJECTS).contains(&request.objects.len())
        || request.objects.iter().any(|object| object.prompts.len() > MAX_PROMPTS)
    {
        fail!(BadRequest, "give 1 to {MAX_OBJECTS} `objects`, each with at most {MAX_PROMPTS} `prompts`");
    }
    let mut tracks = BTreeSet::new();
    for object in &request.objects {
        if object.track.is_some_and(|track| request.layer.is_none() || !tracks.insert(track)) {
            fail!(BadRequest, "`track` needs the `layer` that it is in, and may be given once");
        }
        object.label.as_deref().map(|label| checked_text("label", label)).transpose()?;
        let mut frames = BTreeSet::new();
        for prompt in &object.prompts {
            media.check_frame(prompt.frame)?;
            if !(first..=last).contains(&prompt.frame) || !frames.insert(prompt.frame) {
                fail!(BadRequest, "each of an object's prompts needs a frame of its own, from {first} to {last}");
            }
            let mask = prompt.rle.as_ref().map(|rle| Runs::from_rle(rle, (media.width, media.height))).transpose()?;
            if mask.as_ref().is_some_and(|mask| mask.area() == 0) {
                fail!(BadRequest, "a prompt's `rle` is empty");
            }
            if mask.is_none() || prompt.has_marks() {
                checked_prompt(
                    prompt.points.as_deref().unwrap_or_default(),
                    prompt.bounds,
                    (media.width, media.height),
                )?;
            }
        }
    }
    Ok(())
}
