//! Click-to-mask: prompts in display pixels in, masks with their outlines out.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use image::RgbImage;
use schemars::JsonSchema;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::error::{Result, fail};
use crate::library::{Library, Media, MediaKey};
use crate::mask::{Runs, checked_prompt, polygons, remove_specks};
use crate::metrics::METRICS;
use crate::models::sam2::{Candidate, Embedding, Prompt, Resolution, Sam2};
use crate::nn::Precision;
use crate::protocol::{Mask, Prepare, Stage, Suggest};
use crate::runtime::{Cache, Model, ModelPool, ModelStamp, Priority, Scheduler, Weighted, Work};
use crate::settings::Settings;

const MAX_CANDIDATES: usize = 3;
const DEFAULT_TOLERANCE_PIXELS: f32 = 1.0;

/// A promptable segmentation network.
pub trait MaskModel: Model {
    type Embedding: Weighted + Send + Sync + 'static;

    fn encode(&self, picture: &RgbImage, resolution: Resolution) -> candle_core::Result<Self::Embedding>;
    fn decode(
        &self,
        embedding: &Self::Embedding,
        prompt: &Prompt,
        candidates: usize,
    ) -> candle_core::Result<Vec<Candidate>>;
}

impl Model for Sam2 {
    fn load(folder: &Path, precision: Precision) -> candle_core::Result<Self> {
        Sam2::load(folder, precision)
    }
}

impl MaskModel for Sam2 {
    type Embedding = Embedding;

    fn encode(&self, picture: &RgbImage, resolution: Resolution) -> candle_core::Result<Embedding> {
        Sam2::encode(self, picture, resolution)
    }

    fn decode(&self, embedding: &Embedding, prompt: &Prompt, candidates: usize) -> candle_core::Result<Vec<Candidate>> {
        Sam2::decode(self, embedding, prompt, candidates)
    }
}

impl Weighted for Embedding {
    fn size_bytes(&self) -> usize {
        Embedding::size_bytes(self)
    }
}

/// A frame, and what encoded it.
type EmbeddingKey = (MediaKey, u32, Resolution, ModelStamp);

pub struct Segmenter<M: MaskModel = Sam2> {
    library: Arc<Library>,
    models: Arc<ModelPool>,
    scheduler: Arc<Scheduler>,
    model: ModelStamp,
    embeddings: Arc<Cache<EmbeddingKey, M::Embedding>>,
}

/// Where a click's time went.
#[derive(Serialize, JsonSchema)]
pub struct Suggested {
    /// Waiting for the cores, the model, the frame and its embedding.
    pub queue_ms: f64,
    /// Turning the prompt into masks.
    pub compute_ms: f64,
}

/// A checked `Suggest`.
#[derive(Clone)]
struct Question {
    prompt: Prompt,
    candidates: usize,
    tolerance_pixels: f32,
    is_raw: bool,
    size: (u32, u32),
}

impl<M: MaskModel> Segmenter<M> {
    pub fn new(settings: &Settings, library: Arc<Library>, models: Arc<ModelPool>, scheduler: Arc<Scheduler>) -> Self {
        let embeddings = Arc::new(Cache::<EmbeddingKey, _>::new("embeddings", settings.embedding_cache_mb.bytes()));
        let cache = embeddings.clone();
        library.on_forget(move |id| cache.forget(|(key, ..)| key.id == id));
        Self { model: models.stamp(&settings.segment_model), library, models, scheduler, embeddings }
    }

    /// How many times a frame has been encoded, at either resolution.
    pub fn encodes(&self) -> u64 {
        self.embeddings.computations()
    }

    pub async fn prepare(&self, request: &Prepare) -> Result<()> {
        let _admission = self.scheduler.admit()?;
        let media = self.frame_of(&request.media, request.frame).await?;
        let model = self.models.get_stamped::<M>(&self.model).await?;
        self.embedding(&model, &media, request.frame, Resolution::Full, Priority::Prefetch).await.map(drop)
    }

    /// Calls `emit` with each draft mask, if the frame is not encoded yet, and then each final one.
    pub async fn suggest(
        &self,
        request: &Suggest,
        cancel: &CancellationToken,
        mut emit: impl FnMut(Mask),
    ) -> Result<Suggested> {
        let (_admission, started) = (self.scheduler.admit()?, Instant::now());
        let media = self.frame_of(&request.media, request.frame).await?;
        let question = Question::new(request, &media)?;
        let model = self.models.get_stamped::<M>(&self.model).await?;
        let mut compute_ms = 0.0;
        let mut answer = async |embedding: Arc<M::Embedding>, stage| -> Result<()> {
            let (model, question) = (model.clone(), question.clone());
            let decode =
                move || Ok(question.masks(model.decode(&embedding, &question.prompt, question.candidates)?, stage));
            let (masks, timing) = self.scheduler.run(Work::new(Priority::Click, cancel.clone()), decode).await?;
            compute_ms += timing.computing.as_secs_f64() * 1000.0;
            masks.into_iter().for_each(&mut emit);
            Ok(())
        };

        let wants_draft = request.draft != Some(false)
            && self.embeddings.peek(&(media.key(), request.frame, Resolution::Full, self.model.clone())).is_none();
        let draft = async {
            if wants_draft {
                answer(
                    self.embedding(&model, &media, request.frame, Resolution::Draft, Priority::Draft).await?,
                    Stage::Draft,
                )
                .await?;
            }
            Ok(())
        };
        // Waiting for both at once lifts a `prepare` that is under way, and keeps it from being abandoned.
        let ((), full) =
            tokio::try_join!(draft, self.embedding(&model, &media, request.frame, Resolution::Full, Priority::Encode))?;
        answer(full, Stage::Final).await?;
        Ok(Suggested { queue_ms: started.elapsed().as_secs_f64() * 1000.0 - compute_ms, compute_ms })
    }

    async fn frame_of(&self, media: &str, frame: u32) -> Result<Media> {
        let media = self.library.get(media).await?;
        self.library.source(&media)?;
        media.check_frame(frame).map(|()| media)
    }

    async fn embedding(
        &self,
        model: &Arc<M>,
        media: &Media,
        frame: u32,
        resolution: Resolution,
        priority: Priority,
    ) -> Result<Arc<M::Embedding>> {
        let encode = |work| {
            let (library, scheduler, model, media) =
                (self.library.clone(), self.scheduler.clone(), model.clone(), media.clone());
            async move {
                let side = resolution.side_pixels() as u32;
                let stretched = library.rendered(&media, frame, move |picture| picture.render(side, side)).await?;
                let (embedding, _) = scheduler.run(work, move || Ok(model.encode(&stretched, resolution)?)).await?;
                METRICS.encodes.get_or_create(&[("cache", "embeddings")]).inc();
                Ok(Arc::new(embedding))
            }
        };
        self.embeddings.get((media.key(), frame, resolution, self.model.clone()), priority, encode).await
    }
}

impl Question {
    fn new(request: &Suggest, media: &Media) -> Result<Self> {
        let candidates = request.candidates.unwrap_or(1);
        if !(1..=MAX_CANDIDATES).contains(&candidates) {
            fail!(BadRequest, "`candidates` must be 1 to {MAX_CANDIDATES}");
        }
        let tolerance_pixels = request.tolerance.unwrap_or(DEFAULT_TOLERANCE_PIXELS);
        if !(0.0..f32::INFINITY).contains(&tolerance_pixels) {
            fail!(BadRequest, "`tolerance` must be a number of pixels, zero or more");
        }
        let size = (media.width, media.height);
        let prompt = checked_prompt(request.points.as_deref().unwrap_or_default(), request.bounds, size)?;
        Ok(Self { prompt, candidates, tolerance_pixels, is_raw: request.raw == Some(true), size })
    }

    fn masks(&self, candidates: Vec<Candidate>, stage: Stage) -> Vec<Mask> {
        let mask = |(rank, mut candidate): (usize, Candidate)| {
            if !self.is_raw {
                remove_specks(&mut candidate.logits, candidate.side, &self.prompt.points);
            }
            let runs = Runs::from_logits(&candidate.logits, candidate.side, self.size);
            let polygons = polygons(&runs, self.tolerance_pixels);
            Mask {
                stage,
                rank,
                score: candidate.score,
                bounds: runs.bounds(),
                area: runs.area(),
                rle: runs.to_rle(),
                polygons,
            }
        };
        candidates.into_iter().enumerate().map(mask).collect()
    }
}
