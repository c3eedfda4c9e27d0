//! Live sources: cameras in, fresh results out.
//!
//! Each source keeps one waiting frame, which a newer one replaces. Analysis, viewers' pictures and
//! the standing question each take the newest when they are ready. Only the recorder sees them all.

mod analysis;
mod archive;
mod detector;
mod feeds;
mod journal;
mod question;
mod recorder;
mod requests;
mod retention;
mod settings;
mod source;
mod stats;
mod streams;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::archive::Archive;
use self::recorder::Recorder;
pub use self::requests::Sender;
use self::source::{Feed, Source};
use self::streams::Hosts;
use crate::analyze::Presets;
use crate::chat::Chat;
use crate::error::{Result, blocking, fail};
use crate::hub::{Hub, Kind, Snapshot};
use crate::protocol::{LiveSettings, LiveSource, LiveSources, Nothing, Recorded, SourceChanged, Topic};
use crate::settings::Settings;
use crate::tasks::Services;

const RETENTION_INTERVAL: Duration = Duration::from_secs(60);

pub struct Live {
    services: Services,
    presets: Arc<Presets>,
    chat: Arc<Chat>,
    hub: Arc<Hub>,
    archive: Arc<Archive>,
    hosts: Hosts,
    mask_model_name: String,
    segment_length: Duration,
    max_sources: usize,
    /// Its lock goes before any source's.
    sources: Mutex<BTreeMap<String, Arc<Source>>>,
    /// Makes a stream's row and its source change together.
    changing: tokio::sync::Mutex<()>,
    /// That of `resume`'s caller, since the runtime of the socket that opens a source ends sooner.
    runtime: OnceLock<Handle>,
    shutdown: CancellationToken,
}

impl Live {
    pub fn new(
        settings: &Settings,
        services: Services,
        presets: Arc<Presets>,
        chat: Arc<Chat>,
        hub: Arc<Hub>,
    ) -> Result<Self> {
        Ok(Self {
            archive: Arc::new(Archive::new(settings, services.clone())),
            hosts: Hosts::new(&settings.live_hosts)?,
            mask_model_name: settings.segment_model.clone(),
            segment_length: settings.recording_segment_secs.secs(),
            max_sources: settings.max_live_sources.get(),
            sources: Mutex::default(),
            changing: Default::default(),
            runtime: OnceLock::new(),
            shutdown: CancellationToken::new(),
            services,
            presets,
            chat,
            hub,
        })
    }

    /// Keeps the recordings that a crash interrupted, and pulls the stored streams again. Call it
    /// before any source opens.
    pub fn resume(self: &Arc<Self>) -> Result<()> {
        let (archive, interrupted) = (self.archive.clone(), self.services.store.journals()?);
        self.runtime.get_or_init(Handle::current).spawn(async move {
            let recovering = archive.clone();
            drop(spawn_blocking(move || recovering.recover(&interrupted)).await);
            loop {
                let archive = archive.clone();
                drop(spawn_blocking(move || archive.enforce_retention()).await);
                tokio::time::sleep(RETENTION_INTERVAL).await;
            }
        });
        for (name, url, settings) in self.services.store.read(streams::all)? {
            self.start(name, Feed::Stream(url), settings);
        }
        Ok(())
    }

    /// Ends every source and its recording. Streams stay stored.
    pub async fn stop(&self) {
        self.shutdown.cancel();
        let sources: Vec<_> = self.sources.lock().values().cloned().collect();
        join_all(sources.iter().map(|source| source.ended.wait())).await;
    }

    pub fn list(&self) -> Vec<LiveSource> {
        self.sources.lock().values().map(|source| source.describe()).collect()
    }

    /// Calls `subscribe` with the state of one source's topic, if it is open, or of all sources'.
    pub fn with_snapshot<T>(&self, name: Option<&str>, subscribe: impl FnOnce(Option<Snapshot>) -> T) -> T {
        let sources = self.sources.lock();
        match name.map(|name| sources.get(name)) {
            Some(None) => subscribe(None),
            Some(Some(source)) => source.while_unchanged(|state| subscribe(Some(Snapshot::of(state)))),
            None => {
                let mut states: Vec<_> = sources.values().map(|source| (source, source.state.lock())).collect();
                let sources = states.iter_mut().map(|(source, state)| source.describe_in(state)).collect();
                subscribe(Some(Snapshot::of(LiveSources { sources })))
            }
        }
    }

    fn find(&self, name: &str) -> Result<Arc<Source>> {
        match self.sources.lock().get(name) {
            Some(source) => Ok(source.clone()),
            None => fail!(NotFound, "there is no live source {name:?}; open it with `live.open`"),
        }
    }

    fn start(self: &Arc<Self>, name: String, feed: Feed, settings: LiveSettings) -> Arc<Source> {
        let (recorder_queue, entries) = flume::bounded(recorder::BACKLOG_FRAMES);
        let source =
            Arc::new(Source::new(name, feed, settings, self.hub.clone(), recorder_queue, self.shutdown.child_token()));
        self.sources.lock().insert(source.name.clone(), source.clone());
        source.change(|_| {});
        // A source outlives the op that opened it.
        let span = tracing::info_span!(parent: None, "source", source = source.name);
        self.runtime
            .get_or_init(Handle::current)
            .spawn(self.clone().supervise(source.clone(), entries).instrument(span));
        source
    }

    async fn supervise(self: Arc<Self>, source: Arc<Source>, entries: flume::Receiver<recorder::Entry>) {
        // If this task is dropped, nobody is left to close the source or to end its recorder's queue.
        let (live, recorded, stop) = (self.clone(), source.clone(), CancellationToken::new());
        let _stops_its_threads = (source.closing.clone().drop_guard(), stop.clone().drop_guard());
        let recording = blocking(move || {
            let _closes_with_it = recorded.closing.clone().drop_guard();
            Recorder::run(&recorded, &live.archive, live.segment_length, &live.shutdown, &stop, entries)
        });
        let watching = async {
            let (live, fed) = (self.clone(), source.clone());
            let feeding = blocking(move || {
                let _closes_with_it = fed.closing.clone().drop_guard();
                feeds::run(&fed, &live.hosts, &live.services.library)
            });
            let beside = async {
                tokio::join!(stats::report(&source), source.show_pictures(), question::answer(&source, &self.chat))
            };
            let (fed, (), _) = tokio::join!(feeding, self.analyse(&source), source.closing.run_until_cancelled(beside));
            source.end_recording().await;
            fed
        };
        let (fed, recorded) = tokio::join!(watching, recording);
        self.finish(&source, fed.and(recorded));
    }

    fn finish(&self, source: &Source, outcome: Result<Recorded>) {
        // Under the lock, so that a new source of this name starts after this one's last events.
        let mut sources = self.sources.lock();
        sources.remove(&source.name);
        match &outcome {
            Ok(recorded) => source.publish(Kind::Done, recorded),
            Err(error) => source.publish(Kind::Failed, error),
        }
        self.hub.publish(Topic::Picture(&source.name), Kind::Done, &Nothing {});
        self.hub.publish(Topic::Sources, Kind::Changed, &SourceChanged { name: source.name.clone() });
        drop(source.ended.set(outcome));
    }
}
