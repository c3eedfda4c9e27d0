//! Builds the services and features from settings. It needs no server.

use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::runtime::Handle;

use crate::analyze::{AnalysisRunner, Analyzer};
use crate::chat::Chat;
use crate::error::{Result, fail};
use crate::hub::Hub;
use crate::jobs::{JobKind, Jobs};
use crate::layers::Layers;
use crate::library::{Library, RenditionRunner};
use crate::propagate::{PropagationRunner, Propagator};
use crate::runtime::{ModelPool, Scheduler, WeightStore};
use crate::segment::Segmenter;
use crate::settings::Settings;
use crate::store::Store;

pub struct App {
    pub settings: Settings,
    pub hub: Arc<Hub>,
    pub scheduler: Arc<Scheduler>,
    pub models: Arc<ModelPool>,
    pub jobs: Arc<Jobs>,
    pub library: Arc<Library>,
    pub layers: Arc<Layers>,
    pub segmenter: Segmenter,
    pub chat: Chat,
    pub analyzer: Arc<Analyzer>,
    pub propagator: Arc<Propagator>,
}

/// The threads that run jobs. Dropping this stops them, at their last checkpoints.
pub struct Lanes {
    jobs: Arc<Jobs>,
    threads: Vec<JoinHandle<()>>,
}

impl App {
    pub fn open(settings: Settings) -> Result<Self> {
        crate::nn::start_threads(settings.threads.into());
        let hub = Arc::new(Hub::new(&settings));
        let models = Arc::new(ModelPool::new(&settings, WeightStore::from_environment(), hub.clone())?);
        let scheduler = Arc::new(Scheduler::new(settings.max_model_requests.get()));
        let store = Arc::new(Store::open(&settings.data_dir, settings.min_free_disk_mb.bytes() as u64)?);
        let jobs = Arc::new(Jobs::new(store.clone(), hub.clone())?);
        let library = Arc::new(Library::new(&settings, store.clone(), hub.clone(), jobs.clone()));
        let segmenter = Segmenter::new(&settings, library.clone(), models.clone(), scheduler.clone());
        let layers = Arc::new(Layers::new(store.clone(), hub.clone(), library.clone(), jobs.clone()));
        let analyzer = Arc::new(Analyzer {
            store,
            library: library.clone(),
            layers: layers.clone(),
            jobs: jobs.clone(),
            models: models.clone(),
            scheduler: scheduler.clone(),
            model_name: settings.detect_model.clone(),
        });
        let propagator = Arc::new(Propagator {
            library: library.clone(),
            layers: layers.clone(),
            jobs: jobs.clone(),
            models: models.clone(),
            scheduler: scheduler.clone(),
            model_name: settings.segment_model.clone(),
        });
        let chat = Chat::new(&settings, library.clone(), models.clone(), scheduler.clone())?;
        Ok(Self { settings, hub, scheduler, models, jobs, library, layers, segmenter, chat, analyzer, propagator })
    }

    /// Call it inside the async runtime, which jobs use to wait for models.
    pub fn start_lanes(&self, kinds: &[JobKind]) -> Result<Lanes> {
        let start = |kind: &JobKind| match kind {
            JobKind::Rendition => self.jobs.start_lane(
                *kind,
                RenditionRunner { library: self.library.clone(), scheduler: self.scheduler.clone() },
            ),
            JobKind::Propagation => self.jobs.start_lane(
                *kind,
                PropagationRunner { propagator: self.propagator.clone(), runtime: Handle::current() },
            ),
            JobKind::Analysis => self
                .jobs
                .start_lane(*kind, AnalysisRunner { analyzer: self.analyzer.clone(), runtime: Handle::current() }),
        };
        Ok(Lanes { jobs: self.jobs.clone(), threads: kinds.iter().map(start).collect::<Result<_>>()? })
    }

    /// Media that holds someone's work needs `force`. It blocks.
    pub fn delete_media(&self, id: &str, force: bool) -> Result<()> {
        if !force && self.layers.has_edits(id)? {
            fail!(Conflict, "the media has edits or annotations, which would be lost; delete it with ?force=true");
        }
        self.library.delete(id, force)
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        self.jobs.stop_lanes();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
