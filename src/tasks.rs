//! A model's work on a job, cut into tasks that need only the media and the weights. The same task
//! runs in the job's lane or on a worker, and the lane stores what comes of it.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::detectors::{DetectorLoader, Detectors};
use crate::error::{Result, fail};
use crate::jobs::{Jobs, Run, stopped};
use crate::layers::{Layer, Layers};
use crate::library::{Library, Media};
use crate::media::{FrameReader, Index, Readable};
use crate::models::detector::Detector;
use crate::runtime::{Model, ModelPool, ModelStamp, Priority, Scheduler, Work};
use crate::store::Store;

/// What the features that run models on media share.
#[derive(Clone)]
pub struct Services {
    pub store: Arc<Store>,
    pub library: Arc<Library>,
    pub layers: Arc<Layers>,
    pub jobs: Arc<Jobs>,
    pub detectors: Arc<Detectors>,
    pub models: Arc<ModelPool>,
    pub scheduler: Arc<Scheduler>,
}

/// All that a task may use.
pub struct TaskContext {
    pub detectors: Arc<DetectorLoader>,
    pub models: Arc<ModelPool>,
    pub scheduler: Arc<Scheduler>,
    pub runtime: Handle,
    pub stop: CancellationToken,
    pub model: ModelStamp,
    pub file: Arc<dyn Readable>,
    pub index: Arc<Index>,
}

impl TaskContext {
    pub fn model<M: Model>(&self) -> Result<Arc<M>> {
        self.wait_for(self.models.get_stamped(&self.model))
    }

    pub fn detector(&self) -> Result<Arc<dyn Detector>> {
        self.wait_for(self.detectors.get(&self.model))
    }

    fn wait_for<T>(&self, loading: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(self.stop.run_until_cancelled(loading)).unwrap_or_else(|| Err(stopped()))
    }

    pub fn frames(&self) -> FrameReader {
        FrameReader::new(self.file.clone(), self.index.clone())
    }

    /// One turn on the cores. A task takes one for each frame, so that other jobs get theirs in between.
    pub fn compute<T>(&self, compute: impl FnOnce() -> Result<T>) -> Result<T> {
        self.scheduler.run_here(Work::new(Priority::Job, self.stop.clone()), compute).map(|(value, _)| value)
    }
}

pub trait Task: Serialize + DeserializeOwned {
    type Output: Serialize + DeserializeOwned;

    fn run(self, context: &TaskContext, emit: impl FnMut(Self::Output) -> Result<()>) -> Result<()>;
}

/// A job as numbered parts.
pub trait PartitionedJob {
    type Task: Task;

    /// The parts to work on now. There are none once the job is done.
    fn pending(&self) -> Vec<u32>;
    /// What is left of one part, or with `None` of the whole job.
    fn task(&self, run: &Run, part: Option<u32>) -> Result<Self::Task>;
    /// Parts' outputs may come in any order, and more than once. Returns whether this one is new.
    fn accept(&mut self, run: &mut Run, output: <Self::Task as Task>::Output) -> Result<bool>;
}

/// A `PartitionedJob` whose tasks and outputs are MessagePack.
pub trait EncodedJob {
    fn pending_parts(&self) -> Vec<u32>;
    fn packed_task(&self, run: &Run, part: u32) -> Result<Vec<u8>>;
    fn accept_packed(&mut self, run: &mut Run, output: &[u8]) -> Result<bool>;
}

impl<D: PartitionedJob> EncodedJob for D {
    fn pending_parts(&self) -> Vec<u32> {
        self.pending()
    }

    fn packed_task(&self, run: &Run, part: u32) -> Result<Vec<u8>> {
        Ok(rmp_serde::to_vec_named(&self.task(run, Some(part))?)?)
    }

    fn accept_packed(&mut self, run: &mut Run, output: &[u8]) -> Result<bool> {
        self.accept(run, rmp_serde::from_slice(output)?)
    }
}

/// Other machines that take tasks.
pub trait WorkerPool: Send + Sync {
    /// As last heard.
    fn is_present(&self) -> bool;
    /// Asks now.
    fn poll_workers(&self, stop: &CancellationToken);
    /// Returns once no part is pending, or no worker is left.
    fn distribute(&self, run: &mut Run, media: &Media, model: &ModelStamp, job: &mut dyn EncodedJob) -> Result<()>;
}

/// Where a lane gets its jobs' tasks done.
#[derive(Clone)]
pub struct JobExecutor {
    pub services: Services,
    pub runtime: Handle,
    pub workers: Option<Arc<dyn WorkerPool>>,
}

/// What a job works on.
pub struct JobInput {
    pub layer: Layer,
    pub media: Media,
    pub index: Arc<Index>,
    source: crate::media::MediaFile,
    library: Arc<Library>,
}

impl JobInput {
    /// Call it before storing a result: a source that was rewritten in place no longer has this layer's frames.
    pub fn check_unchanged(&self) -> Result<()> {
        self.source.open().map(drop)
    }

    /// For damage that shows only when a frame is decoded.
    pub fn report_damage(&self, frame: u32) -> Result<()> {
        self.library.report_damage(&self.media, frame)
    }
}

impl JobExecutor {
    pub fn input(&self, run: &Run) -> Result<JobInput> {
        let Services { library, layers, .. } = &self.services;
        let (layer, media) = layers.find(run.job.layer.as_deref().unwrap_or_default())?;
        let source = library.source(&media)?;
        layer.check_current()?;
        Ok(JobInput { index: library.index_now(&media)?, layer, media, source, library: library.clone() })
    }

    /// As `execute_with`, for a model that the settings choose. `queued_with` is the model that the job began with,
    /// and `model_name` the one that the settings name now.
    pub fn execute(
        &self,
        run: &mut Run,
        input: &JobInput,
        queued_with: Option<&ModelStamp>,
        model_name: &str,
        job: impl PartitionedJob,
    ) -> Result<()> {
        let model = self.services.models.stamp(model_name);
        if queued_with != Some(&model) {
            fail!(Conflict, "the model, `precision` or `device` has changed since this job was queued; queue it again");
        }
        self.execute_with(run, input, &model, job)
    }

    /// Has the workers do the job while there is one, and otherwise does it here.
    pub fn execute_with(
        &self,
        run: &mut Run,
        input: &JobInput,
        model: &ModelStamp,
        mut job: impl PartitionedJob,
    ) -> Result<()> {
        let Services { detectors, models, scheduler, .. } = &self.services;
        let present_workers = || self.workers.as_ref().filter(|workers| workers.is_present());
        self.workers.iter().for_each(|workers| workers.poll_workers(&run.stop));
        while !job.pending().is_empty() {
            if let Some(workers) = present_workers() {
                workers.distribute(run, &input.media, model, &mut job)?;
                continue;
            }
            let context = TaskContext {
                detectors: detectors.loader.clone(),
                models: models.clone(),
                scheduler: scheduler.clone(),
                runtime: self.runtime.clone(),
                stop: run.stop.child_token(),
                model: model.clone(),
                file: Arc::new(input.source.clone()),
                index: input.index.clone(),
            };
            let outcome = job.task(run, None)?.run(&context, |output| {
                job.accept(run, output)?;
                present_workers().into_iter().for_each(|_| context.stop.cancel());
                Ok(())
            });
            let is_handed_over = context.stop.is_cancelled() && !run.stop.is_cancelled();
            if !is_handed_over {
                return outcome;
            }
        }
        Ok(())
    }
}
