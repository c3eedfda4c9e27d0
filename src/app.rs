//! Builds the services and features from settings. It needs no server.

use std::sync::Arc;
use std::thread::JoinHandle;

use crate::error::Result;
use crate::hub::Hub;
use crate::jobs::{JobKind, Jobs};
use crate::library::{Library, RenditionRunner};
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
    pub segmenter: Segmenter,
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
        let library = Arc::new(Library::new(&settings, store, hub.clone(), jobs.clone()));
        let segmenter = Segmenter::new(&settings, library.clone(), models.clone(), scheduler.clone());
        Ok(Self { settings, hub, scheduler, models, jobs, library, segmenter })
    }

    pub fn start_lanes(&self) -> Result<Lanes> {
        let renditions = RenditionRunner { library: self.library.clone(), scheduler: self.scheduler.clone() };
        Ok(Lanes { jobs: self.jobs.clone(), threads: vec![self.jobs.start_lane(JobKind::Rendition, renditions)?] })
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        self.jobs.stop_lanes();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
