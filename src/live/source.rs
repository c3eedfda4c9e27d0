//! One source: its newest frame, its state, and its topics.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{SetOnce, watch};
use tokio_util::sync::CancellationToken;

use super::recorder::Entry;
use super::stats::Stats;
use super::streams::StreamUrl;
use crate::error::{Error, Result, blocking};
use crate::hub::{Hub, Kind};
use crate::library::Media;
use crate::media::live::{FramePixels, Sample};
use crate::models::sam2::Sam2;
use crate::protocol::{
    Binary, FramePrompt, LivePicture, LiveSettings, LiveSource, Nothing, Offline, Recorded, SourceChanged, SourceKind,
    SourceState, Topic, Track, Warning,
};

/// Encoding a stream's pictures for viewers rests this many times as long as it works.
const PICTURE_REST: u32 = 3;

pub enum Feed {
    Camera,
    Stream(StreamUrl),
    Replay { media: Box<Media>, repeats: bool },
}

pub struct Frame {
    /// Counts everything received, which is how the recorder knows it.
    pub serial: u64,
    pub number: u32,
    pub time_secs: f64,
    pub arrived: Instant,
    pub pixels: FramePixels,
    /// By the analysis, or by the frame that replaced it.
    is_claimed: AtomicBool,
}

/// An object whose mask is followed.
#[derive(Clone)]
pub struct Target {
    pub label: String,
    /// In the pixels of a picture of `size`.
    pub prompt: FramePrompt,
    pub size: (u32, u32),
    pub model: Arc<Sam2>,
}

pub struct State {
    pub settings: LiveSettings,
    pub targets: BTreeMap<Track, Target>,
    tracks_started: Track,
    phase: SourceState,
    trouble: Option<String>,
}

impl State {
    pub fn new_track(&mut self) -> Track {
        self.tracks_started += 1;
        self.tracks_started
    }
}

pub struct Source {
    pub name: String,
    pub feed: Feed,
    pub opened: Instant,
    pub opened_at: Timestamp,
    /// Changes are announced under its lock, so a snapshot agrees with the events after it.
    pub state: Mutex<State>,
    pub stats: Mutex<Stats>,
    pub newest: watch::Sender<Option<Arc<Frame>>>,
    /// That of the settings.
    pub question: watch::Sender<Option<String>>,
    pub recorder_queue: flume::Sender<Entry>,
    pub closing: CancellationToken,
    pub ended: SetOnce<Result<Recorded>>,
    /// Held while a camera's frame goes in the recorder's queue, so that none follows the queue's end.
    pub intake: tokio::sync::Mutex<()>,
    /// Held from reading the settings to replacing them, which can wait for a model.
    pub updating: tokio::sync::Mutex<()>,
    hub: Arc<Hub>,
}

impl Source {
    pub fn new(
        name: String,
        feed: Feed,
        settings: LiveSettings,
        hub: Arc<Hub>,
        recorder_queue: flume::Sender<Entry>,
        closing: CancellationToken,
    ) -> Self {
        Self {
            opened: Instant::now(),
            opened_at: Timestamp::now(),
            question: watch::Sender::new(settings.question.clone()),
            state: Mutex::new(State {
                settings,
                targets: BTreeMap::new(),
                tracks_started: 0,
                phase: SourceState::Connecting,
                trouble: None,
            }),
            stats: Mutex::default(),
            newest: watch::Sender::new(None),
            ended: SetOnce::new(),
            intake: Default::default(),
            updating: Default::default(),
            name,
            feed,
            recorder_queue,
            closing,
            hub,
        }
    }

    pub fn publish(&self, kind: Kind, fields: &impl Serialize) {
        self.hub.publish(Topic::Source(&self.name), kind, fields);
    }

    pub fn warn(&self, error: Error, frame: Option<u32>) {
        self.publish(Kind::Warning, &Warning { error, frame });
    }

    pub fn describe(&self) -> LiveSource {
        self.while_unchanged(|description| description)
    }

    pub fn while_unchanged<T>(&self, look: impl FnOnce(LiveSource) -> T) -> T {
        look(self.describe_in(&self.state.lock()))
    }

    pub fn describe_in(&self, state: &State) -> LiveSource {
        let newest = self.newest.borrow().clone();
        let (width, height) = newest.as_ref().map(|frame| frame.pixels.size()).unzip();
        let (kind, url, media) = match &self.feed {
            Feed::Camera => (SourceKind::Camera, None, None),
            Feed::Stream(url) => (SourceKind::Stream, Some(url.shown()), None),
            Feed::Replay { media, .. } => (SourceKind::Replay, None, Some(media.id.clone())),
        };
        LiveSource {
            name: self.name.clone(),
            kind,
            state: if self.closing.is_cancelled() { SourceState::Closing } else { state.phase },
            url,
            media,
            settings: state.settings.clone(),
            following: state.targets.keys().copied().collect(),
            opened_at: format!("{:.3}", self.opened_at),
            width,
            height,
            last_frame_age_secs: newest.map(|frame| frame.arrived.elapsed().as_secs_f64()),
            message: state.trouble.clone(),
        }
    }

    /// Changes the state, and tells this source's viewers and those of all sources.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let value = change(&mut state);
        if *self.question.borrow() != state.settings.question {
            self.question.send_replace(state.settings.question.clone());
        }
        self.publish(Kind::Changed, &self.describe_in(&state));
        self.hub.publish(Topic::Sources, Kind::Changed, &SourceChanged { name: self.name.clone() });
        value
    }

    pub fn is_online(&self) -> bool {
        self.state.lock().phase == SourceState::Online
    }

    pub fn go_offline(&self, message: String, retry_in: Duration) {
        self.change(|state| {
            (state.phase, state.trouble) = (SourceState::Offline, Some(message.clone()));
            self.publish(Kind::Offline, &Offline { message, retry_in_secs: retry_in.as_secs_f64() });
        });
    }

    /// Numbers a frame that has come in. The entry must go in the recorder's queue before the frame is offered.
    pub fn receive(&self, sample: Option<Sample>) -> (u64, Entry) {
        let serial = self.stats.lock().count_received();
        (serial, Entry::Frame { serial, sample, is_recorded: self.state.lock().settings.record })
    }

    /// Makes this the waiting frame.
    pub fn offer(&self, serial: u64, number: u32, time_secs: f64, pixels: FramePixels) {
        let jpeg = pixels.jpeg();
        let frame =
            Arc::new(Frame { serial, number, time_secs, arrived: Instant::now(), pixels, is_claimed: false.into() });
        if self.newest.send_replace(Some(frame.clone())).is_some_and(|older| !older.is_claimed.swap(true, Relaxed)) {
            self.stats.lock().dropped += 1;
        }
        if !self.is_online() {
            self.change(|state| {
                (state.phase, state.trouble) = (SourceState::Online, None);
                self.publish(Kind::Online, &Nothing {});
            });
        }
        jpeg.into_iter().for_each(|jpeg| self.publish_picture(&frame, jpeg));
    }

    /// The waiting frame, unless it has been taken already.
    pub fn take_newest(&self) -> Option<Arc<Frame>> {
        self.newest.borrow().as_ref().filter(|frame| !frame.is_claimed.swap(true, Relaxed)).cloned()
    }

    pub fn has_waiting_frame(&self) -> bool {
        self.newest.borrow().as_ref().is_some_and(|frame| !frame.is_claimed.load(Relaxed))
    }

    /// Encodes the frames that did not come as JPEGs, while anyone is watching.
    pub async fn show_pictures(&self) {
        let mut frames = self.newest.subscribe();
        while !matches!(self.feed, Feed::Camera) && frames.changed().await.is_ok() {
            let newest = frames.borrow_and_update().clone();
            let Some(frame) = newest.filter(|frame| {
                frame.pixels.jpeg().is_none() && self.hub.has_subscribers(&Topic::Picture(&self.name).to_string())
            }) else {
                continue;
            };
            let (started, encoded) = (Instant::now(), frame.clone());
            match blocking(move || encoded.pixels.to_jpeg()).await {
                Ok(jpeg) => self.publish_picture(&frame, jpeg),
                Err(error) => self.warn(error, Some(frame.number)),
            }
            tokio::time::sleep(started.elapsed() * PICTURE_REST).await;
        }
    }

    fn publish_picture(&self, frame: &Frame, jpeg: bytes::Bytes) {
        let picture = LivePicture { frame: frame.number, time: frame.time_secs, image: Binary(jpeg) };
        self.hub.publish(Topic::Picture(&self.name), Kind::Picture, &picture);
    }

    /// Call it once the source is closing and nothing else feeds or analyses it.
    pub async fn end_recording(&self) {
        let _intake = self.intake.lock().await;
        // A recorder that has stopped needs no telling.
        let _ = self.recorder_queue.send_async(Entry::End).await;
    }
}
