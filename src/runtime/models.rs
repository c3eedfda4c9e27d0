//! Loaded models, shared by everything that uses them, and the `models` topic that reports on them.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cache, Priority, Published, WeightStore, Weighted};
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelStamp {
    pub name: String,
    /// `None` for a folder of the user's.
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
    loaded: Cache<(TypeId, String, Precision), Loaded>,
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
            if published.is_none() && !Path::new(name).is_dir() {
                fail!(
                    BadRequest,
                    "`{setting}` is {name:?}, which is neither a folder nor a model in `framewire models list`"
                );
            }
            let state =
                if published.is_none_or(|published| weights.has(published)) { State::Stored } else { State::Absent };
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

    pub fn stamp(&self, name: &str) -> ModelStamp {
        let precision = self.precision.name().to_owned();
        ModelStamp {
            name: name.to_owned(),
            revision: Published::find(name).map(|published| published.revision.to_owned()),
            precision,
        }
    }

    /// How many times a model has been loaded.
    pub fn loads(&self) -> u64 {
        self.loaded.computations()
    }

    /// The model in the catalog entry or folder `name`, downloaded and loaded if need be.
    pub async fn get<M: Model>(self: &Arc<Self>, name: &str) -> Result<Arc<M>> {
        self.get_at(name, self.precision).await
    }

    /// The model that a job was queued with, which may have been on another machine.
    pub async fn get_stamped<M: Model>(self: &Arc<Self>, stamp: &ModelStamp) -> Result<Arc<M>> {
        if self.stamp(&stamp.name).revision != stamp.revision {
            fail!(Conflict, "this Framewire has other weights for {}; run one version everywhere", stamp.name);
        }
        let is_exact = stamp.precision == Precision::exact().name();
        self.get_at(&stamp.name, if is_exact { Precision::exact() } else { Precision::quickest() }).await
    }

    async fn get_at<M: Model>(self: &Arc<Self>, name: &str, precision: Precision) -> Result<Arc<M>> {
        let load = |_| {
            let (pool, name) = (self.clone(), name.to_owned());
            blocking(move || {
                let outcome = pool
                    .load::<M>(&name, precision)
                    .map_err(|error| error.during(format_args!("model {name} could not be loaded")));
                match &outcome {
                    Ok(_) => pool.report(&name, State::Ready, 0, Kind::Done, Nothing {}),
                    Err(error) => pool.report(&name, State::Failed, 0, Kind::Failed, error),
                }
                outcome.map(Arc::new)
            })
        };
        let loaded = self.loaded.get((TypeId::of::<M>(), name.to_owned(), precision), Priority::Click, load).await?;
        Ok(loaded.model.clone().downcast().expect("the key holds the model's type"))
    }

    fn load<M: Model>(&self, name: &str, precision: Precision) -> Result<Loaded> {
        let folder = match Published::find(name) {
            None => PathBuf::from(name),
            Some(published) => {
                let (total, mut reported_step) = (published.total_bytes(), None);
                self.weights.fetch(published, |done| {
                    let step = Some(done * PROGRESS_STEPS / total);
                    if std::mem::replace(&mut reported_step, step) != step {
                        self.report(
                            name,
                            State::Downloading,
                            done,
                            Kind::Progress,
                            ModelProgress { stage: "download", done, total },
                        );
                    }
                })?
            }
        };
        let checkpoint_bytes = folder.join("model.safetensors").metadata().map_or(0, |metadata| metadata.len());
        self.report(
            name,
            State::Loading,
            0,
            Kind::Progress,
            ModelProgress { stage: "load", done: 0, total: checkpoint_bytes },
        );
        let started = std::time::Instant::now();
        let model = Arc::new(M::load(&folder, precision)?);
        METRICS.model_loads.inc();
        tracing::info!(model = name, ?precision, elapsed = ?started.elapsed(), "loaded");
        Ok(Loaded { model, checkpoint_bytes: checkpoint_bytes as usize })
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
