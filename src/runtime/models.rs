//! Loaded models, shared by everything that uses them, and the `models` topic that reports on them.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalog::{CONFIG_FILE, WEIGHTS_FILE};
use super::{Cache, Priority, Published, WeightStore, Weighted, is_repository_name};
use crate::error::{Code, Result, blocking, fail};
use crate::hub::{Hub, Kind, Snapshot};
use crate::metrics::METRICS;
use crate::nn::{self, Backend, Precision};
use crate::protocol::{Nothing, Topic};
use crate::settings::{DeviceSetting, PrecisionSetting, Settings};

const PROGRESS_STEPS: u64 = 200;

pub trait Model: Sized + Send + Sync + 'static {
    fn load(folder: &Path, precision: Precision) -> candle_core::Result<Self>;
}

/// The weights that made a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ModelStamp {
    pub name: String,
    /// A repository's commit, or a hash of an upload. `None` for a folder of the user's.
    pub revision: Option<String>,
    pub precision: String,
}

struct Loaded {
    model: Arc<dyn Any + Send + Sync>,
    checkpoint_bytes: usize,
}

impl Weighted for Loaded {
    fn size_bytes(&self) -> usize {
        self.checkpoint_bytes
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ModelState")]
enum State {
    Absent,
    Downloading,
    Stored,
    Loading,
    Ready,
    Failed,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "ModelStatus")]
struct Status {
    model: String,
    state: State,
    done: u64,
    total: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct ModelList {
    models: Vec<Status>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Model{Fields}Event")]
pub struct ModelEvent<Fields> {
    model: String,
    #[serde(flatten)]
    fields: Fields,
}

/// In bytes.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Loading")]
pub struct ModelProgress {
    #[schemars(extend("enum" = ["download", "load"]))]
    stage: &'static str,
    done: u64,
    total: u64,
}

pub struct ModelPool {
    loaded: Cache<(TypeId, ModelStamp), Loaded>,
    weights: WeightStore,
    precision: Precision,
    statuses: Mutex<BTreeMap<String, Status>>,
    hub: Arc<Hub>,
}

impl ModelPool {
    pub fn new(settings: &Settings, weights: WeightStore, hub: Arc<Hub>) -> Result<Self> {
        let mut statuses = BTreeMap::new();
        for (setting, name) in settings.models() {
            let published = Published::find(name);
            let is_folder = published.is_none() && Path::new(name).is_dir();
            if published.is_none() && !is_folder && !(Settings::names_detector(setting) && is_repository_name(name)) {
                fail!(
                    BadRequest,
                    "`{setting}` is {name:?}, which is neither a folder nor a model in `framewire models list`"
                );
            }
            let is_stored = is_folder || published.is_some_and(|published| weights.has(published));
            let state = if is_stored { State::Stored } else { State::Absent };
            statuses.insert(
                name.to_owned(),
                Status { model: name.to_owned(), state, done: 0, total: published.map_or(0, Published::total_bytes) },
            );
        }
        nn::start_threads(settings.threads.into());
        let backend = match settings.device {
            DeviceSetting::Auto => None,
            DeviceSetting::Cpu => Some(Backend::Cpu),
            DeviceSetting::Cuda => Some(Backend::Cuda),
            DeviceSetting::Metal => Some(Backend::Metal),
        };
        nn::choose_device(backend).map_err(|cause| Code::BadRequest.because(format!("setting `device`: {cause}")))?;
        let precision = match settings.precision {
            PrecisionSetting::Int8 => Precision::quickest(),
            PrecisionSetting::F32 => Precision::exact(),
        };
        Ok(Self {
            loaded: Cache::persistent("models", settings.model_cache_mb.bytes()),
            weights,
            precision,
            statuses: Mutex::new(statuses),
            hub,
        })
    }

    /// The stamp of a catalog entry or a folder.
    pub fn stamp(&self, name: &str) -> ModelStamp {
        let precision = self.precision.name().to_owned();
        ModelStamp {
            name: name.to_owned(),
            revision: Published::find(name).map(|published| published.revision.to_owned()),
            precision,
        }
    }

    /// The stamp of a Hugging Face repository, at the commit of its first use. It blocks.
    pub fn pin(&self, name: &str) -> Result<ModelStamp> {
        let commit = self.weights.with_published(name, None, |published| Ok(published.revision.to_owned()))?;
        Ok(ModelStamp { revision: Some(commit), ..self.stamp(name) })
    }

    /// How many times a model has been loaded.
    pub fn loads(&self) -> u64 {
        self.loaded.computations()
    }

    /// The model in the catalog entry or folder `name`, downloaded and loaded if need be.
    pub async fn get<M: Model>(self: &Arc<Self>, name: &str) -> Result<Arc<M>> {
        self.get_stamped(&self.stamp(name)).await
    }

    /// The model that a job was queued with, which may have been on another machine.
    pub async fn get_stamped<M: Model>(self: &Arc<Self>, stamp: &ModelStamp) -> Result<Arc<M>> {
        let (pool, wanted) = (self.clone(), stamp.clone());
        let load = move |precision: Precision| -> Result<(M, usize)> {
            let (folder, checkpoint_bytes) = pool.fetch(&wanted)?;
            Ok((M::load(&folder, precision)?, checkpoint_bytes))
        };
        self.get_with(stamp, load).await
    }

    /// The one `T` for `stamp`. If nobody has it, `load` runs off the async threads, and also gives its size in bytes.
    pub async fn get_with<T: Send + Sync + 'static>(
        self: &Arc<Self>,
        stamp: &ModelStamp,
        load: impl FnOnce(Precision) -> Result<(T, usize)> + Send + 'static,
    ) -> Result<Arc<T>> {
        let is_exact = stamp.precision == Precision::exact().name();
        let precision = if is_exact { Precision::exact() } else { Precision::quickest() };
        let (pool, name) = (self.clone(), stamp.name.clone());
        let compute = move |_| {
            blocking(move || {
                let started = std::time::Instant::now();
                let outcome =
                    load(precision).map_err(|error| error.during(format_args!("model {name} could not be loaded")));
                let (model, checkpoint_bytes) =
                    outcome.inspect_err(|error| pool.report(&name, State::Failed, 0, Kind::Failed, error))?;
                METRICS.model_loads.inc();
                tracing::info!(model = name.as_str(), ?precision, elapsed = ?started.elapsed(), "loaded");
                pool.report(&name, State::Ready, 0, Kind::Done, Nothing {});
                Ok(Arc::new(Loaded { model: Arc::new(model), checkpoint_bytes }))
            })
        };
        let loaded = self.loaded.get((TypeId::of::<T>(), stamp.clone()), Priority::Click, compute).await?;
        Ok(loaded.model.clone().downcast().expect("the key holds the model's type"))
    }

    /// Unloads the models of this name, once their users are done.
    pub fn forget(&self, name: &str) {
        self.loaded.forget(|(_, stamp)| stamp.name == name);
    }

    /// Where a model's files are, or will be.
    pub fn folder(&self, stamp: &ModelStamp) -> PathBuf {
        match &stamp.revision {
            Some(commit) => self.weights.snapshot(&stamp.name, commit),
            None => PathBuf::from(&stamp.name),
        }
    }

    /// The model's folder, once its `config.json` is there. It blocks.
    pub fn fetch_config(&self, stamp: &ModelStamp) -> Result<PathBuf> {
        let Some(commit) = stamp.revision.as_deref() else { return Ok(self.folder(stamp)) };
        self.weights.with_published(&stamp.name, Some(commit), |published| {
            let config = published.files.iter().find(|file| file.name == CONFIG_FILE);
            let files = config.map(std::slice::from_ref).unwrap_or_default();
            self.weights.fetch(&Published { name: published.name, revision: published.revision, files }, drop)
        })
    }

    /// The model's folder once all its files are there, and the size of its weights in bytes. It blocks.
    pub fn fetch(&self, stamp: &ModelStamp) -> Result<(PathBuf, usize)> {
        let (name, folder) = (stamp.name.as_str(), self.folder(stamp));
        if let Some(commit) = stamp.revision.as_deref() {
            self.weights.with_published(name, Some(commit), |published| {
                let (total, mut reported_step) = (published.total_bytes(), None);
                self.weights.fetch(published, |done| {
                    let step = Some(done * PROGRESS_STEPS / total);
                    if std::mem::replace(&mut reported_step, step) != step {
                        let progress = ModelProgress { stage: "download", done, total };
                        self.report(name, State::Downloading, done, Kind::Progress, progress);
                    }
                })
            })?;
        }
        let total = folder.join(WEIGHTS_FILE).metadata().map_or(0, |metadata| metadata.len());
        self.report(name, State::Loading, 0, Kind::Progress, ModelProgress { stage: "load", done: 0, total });
        Ok((folder, total as usize))
    }

    fn report(&self, name: &str, state: State, done: u64, kind: Kind, fields: impl Serialize) {
        let mut statuses = self.statuses.lock();
        if let Some(status) = statuses.get_mut(name) {
            (status.state, status.done) = (state, done);
        }

        self.hub.publish(Topic::Models, kind, &ModelEvent { model: name.to_owned(), fields });
    }

    /// Calls `subscribe` with the topic's state, which cannot change meanwhile.
    pub fn with_snapshot<T>(&self, subscribe: impl FnOnce(Snapshot) -> T) -> T {
        let statuses = self.statuses.lock();
        subscribe(Snapshot::of(ModelList { models: statuses.values().cloned().collect() }))
    }
}
