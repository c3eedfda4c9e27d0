//! Builds the services and features from settings. It needs no server.

use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::runtime::Handle;

use crate::analyze::{AnalysisRunner, Analyzer, Presets};
use crate::auth::Auth;
use crate::chat::Chat;
use crate::detectors::Detectors;
use crate::error::Result;
use crate::hub::{Hub, Snapshot};
use crate::jobs::{JobKind, Jobs};
use crate::layers::Layers;
use crate::library::{Library, RenditionRunner};
use crate::live::Live;
use crate::models::detector::ARCHITECTURES;
use crate::propagate::{PropagationRunner, Propagator};
use crate::protocol::Topic;
use crate::runtime::{ModelPool, Scheduler, WeightStore};
use crate::segment::Segmenter;
use crate::settings::Settings;
use crate::store::Store;
use crate::tasks::{JobExecutor, Services, WorkerPool};

pub struct App {
    pub settings: Settings,
    pub store: Arc<Store>,
    pub hub: Arc<Hub>,
    pub scheduler: Arc<Scheduler>,
    pub models: Arc<ModelPool>,
    pub detectors: Arc<Detectors>,
    pub presets: Arc<Presets>,
    pub jobs: Arc<Jobs>,
    pub library: Arc<Library>,
    pub layers: Arc<Layers>,
    pub segmenter: Segmenter,
    pub chat: Arc<Chat>,
    pub live: Arc<Live>,
    pub auth: Auth,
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
        let hub = Arc::new(Hub::new(&settings));
        let models = Arc::new(ModelPool::new(&settings, WeightStore::from_environment(), hub.clone())?);
        let scheduler = Arc::new(Scheduler::new(settings.max_model_requests.get()));
        let store = Arc::new(Store::open(&settings.data_dir, settings.min_free_disk_mb.bytes() as u64)?);
        let jobs = Arc::new(Jobs::new(store.clone(), hub.clone())?);
        let library = Arc::new(Library::new(&settings, store.clone(), hub.clone(), jobs.clone()));
        crate::layers::finish_upgrade(&store)?;
        library.finish_upgrade()?;
        let segmenter = Segmenter::new(&settings, library.clone(), models.clone(), scheduler.clone());
        let layers = Arc::new(Layers::new(store.clone(), hub.clone(), library.clone(), jobs.clone()));
        let detectors =
            Arc::new(Detectors::new(&settings, ARCHITECTURES, store.clone(), models.clone(), scheduler.clone())?);
        let presets = Arc::new(Presets { store: store.clone(), detectors: detectors.clone() });
        let services = Services {
            store: store.clone(),
            library: library.clone(),
            layers: layers.clone(),
            jobs: jobs.clone(),
            detectors: detectors.clone(),
            models: models.clone(),
            scheduler: scheduler.clone(),
        };
        let analyzer = Arc::new(Analyzer { services: services.clone(), presets: presets.clone() });
        let propagator =
            Arc::new(Propagator { services: services.clone(), model_name: settings.segment_model.clone() });
        let chat = Arc::new(Chat::new(&settings, library.clone(), models.clone(), scheduler.clone())?);
        let live = Arc::new(Live::new(&settings, services, presets.clone(), chat.clone(), hub.clone())?);
        let auth = Auth::new(&settings);
        Ok(Self {
            settings,
            store,
            hub,
            scheduler,
            models,
            detectors,
            presets,
            jobs,
            library,
            layers,
            segmenter,
            chat,
            live,
            auth,
            analyzer,
            propagator,
        })
    }

    /// Call it inside the async runtime, which jobs use to wait for models.
    pub fn start_lanes(&self, kinds: &[JobKind], workers: Option<Arc<dyn WorkerPool>>) -> Result<Lanes> {
        let executor = JobExecutor { services: self.analyzer.services.clone(), runtime: Handle::current(), workers };
        let start = |&kind: &JobKind| {
            let (segment_model, executor) = (self.settings.segment_model.clone(), executor.clone());
            match kind {
                JobKind::Rendition => self.jobs.start_lane(
                    kind,
                    RenditionRunner { library: self.library.clone(), scheduler: self.scheduler.clone() },
                ),
                JobKind::Propagation => {
                    self.jobs.start_lane(kind, PropagationRunner { executor, model_name: segment_model })
                }
                JobKind::Analysis => self.jobs.start_lane(kind, AnalysisRunner { executor }),
            }
        };
        Ok(Lanes { jobs: self.jobs.clone(), threads: kinds.iter().map(start).collect::<Result<_>>()? })
    }

    /// Calls `subscribe` with a topic's state, if it has one, which cannot change meanwhile. It
    /// blocks, except for an application's topic.
    pub fn with_snapshot<T>(&self, topic: Topic, subscribe: impl FnOnce(Option<Snapshot>) -> Result<T>) -> Result<T> {
        match topic {
            Topic::Models => self.models.with_snapshot(|snapshot| subscribe(Some(snapshot))),
            Topic::Jobs => self.jobs.with_snapshot(None, |snapshot| subscribe(Some(snapshot))),
            Topic::Job(id) => self.jobs.with_snapshot(Some(id), |snapshot| subscribe(Some(snapshot))),
            Topic::Media(id) => self.library.stored(id).and_then(|_| subscribe(None)),
            Topic::Sources => self.live.with_snapshot(None, subscribe),
            Topic::Source(name) => self.live.with_snapshot(Some(name), subscribe),
            Topic::Picture(_) | Topic::Library | Topic::App(_) => subscribe(None),
        }
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        self.jobs.stop_lanes();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
