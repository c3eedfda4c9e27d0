//! The sources that the server feeds itself: RTSP streams, and replays of stored video.

use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::source::{Feed, Source};
use super::streams::{Hosts, StreamUrl};
use crate::error::Result;
use crate::library::{Library, Media};
use crate::media::FrameReader;
use crate::media::live::{FramePixels, Rtsp, Sample};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A connection that lasted this long starts the back-off again.
const HEALTHY_CONNECTION: Duration = Duration::from_secs(3);
const SILENT_CAMERA: Duration = Duration::from_secs(5);

/// Blocks until the source closes, or its replay ends.
pub fn run(source: &Source, hosts: &Hosts, library: &Library) -> Result<()> {
    match &source.feed {
        Feed::Replay { media, repeats } => return replay(source, library, media, *repeats),
        Feed::Stream(url) => pull(source, hosts, library, url),
        Feed::Camera => {
            while rest(source, SILENT_CAMERA / 5) {
                let is_silent =
                    source.newest.borrow().as_ref().is_some_and(|frame| frame.arrived.elapsed() > SILENT_CAMERA);
                if is_silent && source.is_online() {
                    source.go_offline("the camera has stopped sending frames".to_owned(), Duration::ZERO);
                }
            }
        }
    }
    Ok(())
}

/// Returns whether the source is still open.
fn rest(source: &Source, duration: Duration) -> bool {
    Handle::current()
        .block_on(source.closing.run_until_cancelled(async { tokio::time::sleep(duration).await }))
        .is_some()
}

fn queue_for_recorder(source: &Source, sample: Option<Sample>) -> u64 {
    let (serial, entry) = source.receive(sample);
    // A recorder that has stopped closes the source.
    let _ = source.recorder_queue.send(entry);
    serial
}

fn pull(source: &Source, hosts: &Hosts, library: &Library, url: &StreamUrl) {
    let (mut retry_in, mut number) = (FIRST_RETRY, 0_u32);
    loop {
        let started = Instant::now();
        // A stored stream's host may have been taken off the list since.
        let connection = hosts
            .check(url)
            .and_then(|()| Rtsp::connect(url.with_credentials(), library.limits, source.closing.clone()));
        let decoded = |serial, time_secs, pixels| {
            source.offer(serial, number, time_secs, pixels);
            number = number.wrapping_add(1);
        };
        let Err(error) = connection
            .and_then(|rtsp| rtsp.run(source.opened, |sample| queue_for_recorder(source, Some(sample)), decoded));
        if source.closing.is_cancelled() {
            return;
        }
        if source.is_online() && started.elapsed() >= HEALTHY_CONNECTION {
            retry_in = FIRST_RETRY;
        }
        tracing::info!(source = source.name, url = url.shown(), %error, ?retry_in, "a stream is offline");
        source.go_offline(error.message, retry_in);
        if !rest(source, retry_in) {
            return;
        }
        retry_in = (retry_in * 2).min(LONGEST_RETRY);
    }
}

/// Frames keep their numbers in the media. Those whose time passes before they can be decoded are
/// skipped, as are damaged ones.
fn replay(source: &Source, library: &Library, media: &Media, repeats: bool) -> Result<()> {
    let (index, file) = (library.index_now(media)?, library.source(media)?);
    let (mut reader, last) = (FrameReader::new(file.clone(), index.clone()), index.frame_count() - 1);
    let now_secs = || source.opened.elapsed().as_secs_f64();
    let (mut offset_secs, mut frame) = (now_secs() - index.time_secs(0), 0);
    loop {
        // The reader's own handle would outlive the file.
        file.open().map_err(|error| error.during("the replay has ended"))?;
        let (mut pixels, time_secs) =
            (reader.read_intact(frame)?.map(FramePixels::from_picture), offset_secs + index.time_secs(frame));
        if source.state.lock().settings.record {
            pixels = pixels.map(|pixels| FramePixels::from_jpeg(pixels.to_jpeg()?, library.limits)).transpose()?;
        }
        if !rest(source, Duration::try_from_secs_f64(time_secs - now_secs()).unwrap_or_default()) {
            return Ok(());
        }
        if let Some(pixels) = pixels {
            source.offer(queue_for_recorder(source, pixels.sample(time_secs)), frame, time_secs, pixels);
        }
        match frame == last {
            false => frame = index.frames_before(now_secs() - offset_secs).saturating_sub(1).clamp(frame + 1, last),
            true if repeats => {
                (offset_secs, frame) = ((offset_secs + index.duration_secs()).max(now_secs() - index.time_secs(0)), 0)
            }
            true => return Ok(()),
        }
    }
}
