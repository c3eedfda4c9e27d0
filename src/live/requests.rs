//! What clients ask of live sources.

use std::sync::Arc;
use std::time::Duration;

use super::Live;
use super::settings::settle;
use super::source::{Feed, Source, Target};
use super::streams::{self, StreamUrl};
use crate::error::{Code, Result, blocking, fail};
use crate::layers::checked_text;
use crate::mask::checked_prompt;
use crate::media::live::FramePixels;
use crate::models::sam2::Sam2;
use crate::protocol::{
    FollowLive, Following, FramePrompt, LiveFrame, LiveSettings, LiveSource, OpenLive, Recorded, Track, UpdateLive,
};

const DEFAULT_LABEL: &str = "object";
const MAX_NAME_CHARACTERS: usize = 64;
/// So that its topics' names fit.
const MAX_NAME_BYTES: usize = 240;
/// Each costs about as much time as a detection.
const MAX_TARGETS: usize = 4;
/// For the disk to take a frame, or for a source of the same name to close.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// A camera source's tie to its socket. Dropping this closes the source.
pub struct Sender(Arc<Source>);

impl Sender {
    pub fn has_ended(&self) -> bool {
        self.0.ended.initialized()
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.0.closing.cancel();
    }
}

impl Live {
    pub async fn open(self: &Arc<Self>, request: OpenLive) -> Result<(LiveSource, Option<Sender>)> {
        let OpenLive { name, url, media, repeats, preset, model, threshold, labels, record, question } = request;
        let is_forbidden = |character: char| character == '/' || character.is_control();
        if name.trim().is_empty()
            || name.chars().count() > MAX_NAME_CHARACTERS
            || name.len() > MAX_NAME_BYTES
            || name.contains(is_forbidden)
        {
            fail!(BadRequest, "a source's `name` has 1 to {MAX_NAME_CHARACTERS} characters, and no slash");
        }
        let feed = match (url, media, repeats) {
            (None, None, None) => Feed::Camera,
            (Some(url), None, None) => {
                let url = StreamUrl::parse(&url.0)?;
                self.hosts.check(&url).map(|()| Feed::Stream(url))?
            }
            (None, Some(media), repeats) => {
                let media = self.services.library.get(&media).await?;
                self.services.library.source(&media)?;
                if media.frames < 2 {
                    fail!(BadRequest, "only a video can be replayed");
                }
                Feed::Replay { media: media.into(), repeats: repeats == Some(true) }
            }
            _ => fail!(BadRequest, "give `url`, or `media` with or without `loop`, or neither for a camera"),
        };
        let wanted = UpdateLive { name: name.clone(), preset, model, threshold, labels, record, question };
        let settings = settle(&self.presets, None, &wanted).await?;

        if let Some(older) = self.find(&name).ok().filter(|older| older.closing.is_cancelled()) {
            tokio::time::timeout(MAX_WAIT, older.ended.wait()).await.map_err(|_| closing(&name))?;
        }
        let _changing = self.changing.lock().await;
        if self.find(&name).is_ok() {
            fail!(Conflict, "the live source {name:?} is open already; close it, or choose another name");
        }
        if self.sources.lock().len() >= self.max_sources {
            fail!(Overloaded, "{} live sources are open; close one, or raise `max_live_sources`", self.max_sources);
        }
        self.store(&name, &feed, Some(&settings)).await?;
        let source = self.start(name, feed, settings);
        Ok((source.describe(), matches!(source.feed, Feed::Camera).then(|| Sender(source))))
    }

    pub async fn update(&self, request: UpdateLive) -> Result<LiveSource> {
        let source = self.find_open(&request.name)?;
        let _updating = source.updating.lock().await;
        let current = source.state.lock().settings.clone();
        let settings = settle(&self.presets, Some(current), &request).await?;
        let _changing = self.changing.lock().await;
        if source.closing.is_cancelled() {
            return Err(closing(&source.name));
        }
        self.store(&source.name, &source.feed, Some(&settings)).await?;
        source.change(|state| state.settings = settings);
        Ok(source.describe())
    }

    /// Stores a stream, or without `settings` forgets it.
    async fn store(&self, name: &str, feed: &Feed, settings: Option<&LiveSettings>) -> Result<()> {
        let Feed::Stream(url) = feed else { return Ok(()) };
        let (store, name, url, settings) =
            (self.services.store.clone(), name.to_owned(), url.clone(), settings.cloned());
        blocking(move || streams::save(&store, &name, &url, settings.as_ref())).await
    }

    fn find_open(&self, name: &str) -> Result<Arc<Source>> {
        self.find(name).and_then(|source| if source.closing.is_cancelled() { Err(closing(name)) } else { Ok(source) })
    }

    /// It waits only while the recorder's disk is slower than the camera.
    pub async fn frame(&self, LiveFrame { name, frame, time, image }: LiveFrame) -> Result<()> {
        let source = self.find(&name)?;
        if !matches!(source.feed, Feed::Camera) {
            fail!(Conflict, "the server feeds the live source {name:?} itself");
        }
        let check = || {
            if !(0.0..f64::INFINITY).contains(&time) {
                fail!(BadRequest, "`time` must be a number of seconds, zero or more");
            }
            FramePixels::from_jpeg(image.0, self.services.library.limits)
        };
        let pixels = check().inspect_err(|_| source.stats.lock().failed += 1)?;
        let _intake = source.intake.lock().await;
        if source.closing.is_cancelled() {
            return Err(closing(&name));
        }
        let (serial, entry) = source.receive(pixels.sample(time));
        let too_slow =
            |_| Code::Overloaded.because("the disk is too slow for this recording, and the frame was not kept");
        tokio::time::timeout(MAX_WAIT, source.recorder_queue.send_async(entry))
            .await
            .map_err(too_slow)?
            .map_err(|_| closing(&name))?;
        source.offer(serial, frame, time, pixels);
        Ok(())
    }

    /// The prompt is applied to the next frame that is analysed.
    pub async fn follow(&self, FollowLive { name, points, bounds, label }: FollowLive) -> Result<Following> {
        let source = self.find_open(&name)?;
        let Some(size) = source.newest.borrow().as_ref().map(|frame| frame.pixels.size()) else {
            fail!(Conflict, "the live source {name:?} has no picture yet")
        };
        checked_prompt(points.as_deref().unwrap_or_default(), bounds, size)?;
        let label = checked_text("label", label.as_deref().unwrap_or(DEFAULT_LABEL))?.to_owned();
        let model = self.services.models.get::<Sam2>(&self.mask_model_name).await?;
        source.change(|state| {
            if state.targets.len() >= MAX_TARGETS {
                fail!(Overloaded, "a live source follows at most {MAX_TARGETS} objects; use `live.unfollow` first");
            }
            let track = state.new_track();
            state.targets.insert(
                track,
                Target { label, prompt: FramePrompt { frame: 0, points, bounds, rle: None }, size, model },
            );
            Ok(Following { track })
        })
    }

    pub fn unfollow(&self, name: &str, track: Track) -> Result<()> {
        match self.find(name)?.change(|state| state.targets.remove(&track)) {
            Some(_) => Ok(()),
            None => fail!(NotFound, "the live source {name:?} does not follow track {track}"),
        }
    }

    /// The source takes no more frames once this returns. Its future ends when the last segment is media.
    pub async fn close(&self, name: &str) -> Result<impl Future<Output = Result<Recorded>> + use<>> {
        let _changing = self.changing.lock().await;
        let source = self.find(name)?;
        self.store(name, &source.feed, None).await?;
        source.closing.cancel();
        Ok(async move { source.ended.wait().await.clone() })
    }
}

fn closing(name: &str) -> crate::error::Error {
    Code::Conflict.because(format!("the live source {name:?} is closing; open it again once its topic says `done`"))
}
