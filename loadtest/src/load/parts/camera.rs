//! A live source that sends JPEGs at a camera's pace, and a viewer of its results.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use loadtest::{Server, Socket, ffmpeg};
use serde_json::{Value, json};
use tungstenite::Message;

use super::report::{Timings, milliseconds};
use super::workers::join;
use super::{PATIENCE, integer, items, text};

pub const FRAMES_PER_SEC: u64 = 30;
const MAX_FOOTAGE_FRAMES: u64 = 10 * FRAMES_PER_SEC;
/// Far from the ids that `Socket` gives out.
const FRAME_REQUEST_ID: u64 = 1 << 30;
/// However short a viewing is, it goes on until this many results have come.
const MIN_RESULTS: usize = 2;

/// JPEGs, which a camera sends in a loop.
pub struct Footage(Vec<Vec<u8>>);

impl Footage {
    pub fn from_clip(clip: &Path, width: u32, height: u32) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let arguments = format!("-i {{}} -frames:v {MAX_FOOTAGE_FRAMES} -vf scale={width}:{height} -q:v 4 {{}}");
        ffmpeg(&arguments, &[clip, &folder.path().join("%d.jpg")])?;
        let paths = (1..=MAX_FOOTAGE_FRAMES).map(|number| folder.path().join(format!("{number}.jpg")));
        let pictures = paths.take_while(|path| path.exists()).map(std::fs::read).collect::<Result<Vec<_>, _>>()?;
        ensure!(!pictures.is_empty(), "{} has no frames", clip.display());
        Ok(Self(pictures))
    }
}

pub struct Camera<'a> {
    pub name: String,
    pub socket: Socket,
    footage: &'a Footage,
    opened: Instant,
    sent_frames: u64,
}

impl<'a> Camera<'a> {
    /// The source gets a name of its own.
    pub fn open(server: &Server, footage: &'a Footage, records: bool) -> Result<Self> {
        let (name, mut socket) = (format!("camera-{:08x}", fastrand::u32(..)), server.socket()?);
        socket.call(json!({ "op": "live.open", "name": name, "record": records }))?;
        Ok(Self { name, socket, footage, opened: Instant::now(), sent_frames: 0 })
    }

    pub fn topic(&self) -> String {
        format!("live/{}", self.name)
    }

    /// Sends the next frame when it is due, and waits until it is received. A frame that goes out
    /// late keeps its capture time, so a server that holds up its sender hides no delay.
    pub fn send_frame(&mut self) -> Result<()> {
        let (frame, time) = (self.sent_frames, capture_time(self.sent_frames));
        std::thread::sleep(time.saturating_sub(self.opened.elapsed()));
        let fields = json!({ "id": FRAME_REQUEST_ID, "op": "live.frame", "name": self.name, "frame": frame, "time": time.as_secs_f64() });
        let picture = &self.footage.0[frame as usize % self.footage.0.len()];
        self.socket.stream.send(Message::binary(with_image(&fields, picture)?))?;
        let reply = self.socket.receive_where(|message| message["id"] == FRAME_REQUEST_ID)?;
        ensure!(reply["type"] == "done", "frame {frame} was answered with {reply}");
        self.sent_frames += 1;
        Ok(())
    }

    pub fn close(&mut self) -> Result<Value> {
        self.socket.call(json!({ "op": "live.close", "name": self.name }))
    }
}

fn capture_time(frame: u64) -> Duration {
    Duration::from_secs_f64(frame as f64 / FRAMES_PER_SEC as f64)
}

/// `Value` cannot hold bytes, so the last entry of the MessagePack map is written here.
fn with_image(fields: &Value, jpeg: &[u8]) -> Result<Vec<u8>> {
    const BIN_32: u8 = 0xc6;
    let mut message = rmp_serde::to_vec(fields)?;
    // A small map's first byte counts its entries.
    message[0] += 1;
    message.extend(rmp_serde::to_vec("image")?);
    message.push(BIN_32);
    message.extend(u32::try_from(jpeg.len())?.to_be_bytes());
    message.extend_from_slice(jpeg);
    Ok(message)
}

/// What a viewer saw of one source.
#[derive(Default)]
pub struct Viewing {
    /// Each result's capture time, and the milliseconds from then until it reached the viewer.
    results: Vec<(Duration, f64)>,
    /// One detection's time, as each `stats` gave it.
    pub detections: Timings,
}

impl Viewing {
    /// Of the frames whose capture times `is_wanted` accepts.
    pub fn latencies(&self, is_wanted: impl Fn(Duration) -> bool) -> Timings {
        Timings(self.results.iter().filter(|(time, _)| is_wanted(*time)).map(|(_, latency_ms)| *latency_ms).collect())
    }
}

/// Runs a source for `duration`, with a viewer on a socket of its own.
pub fn view(server: &Server, footage: &Footage, duration: Duration) -> Result<Viewing> {
    let mut viewer = server.socket()?;
    let camera = Camera::open(server, footage, false)?;
    viewer.subscribe(&camera.topic())?;
    let (opened, result_count) = (camera.opened, &AtomicUsize::new(0));
    std::thread::scope(|scope| {
        let viewing = scope.spawn(move || read_results(viewer, opened, result_count));
        // This drops the camera, which ends the source and the viewing even after a failure.
        let filmed =
            film(camera, duration, || viewing.is_finished() || result_count.load(Ordering::Relaxed) >= MIN_RESULTS);
        let viewing = join(viewing)?;
        filmed.map(|()| viewing)
    })
}

fn film(mut camera: Camera<'_>, duration: Duration, has_seen_enough: impl Fn() -> bool) -> Result<()> {
    while camera.opened.elapsed() < duration || !has_seen_enough() {
        ensure!(camera.opened.elapsed() < duration + PATIENCE, "the source's frames get no results");
        camera.send_frame()?;
    }
    camera.close()?;
    Ok(())
}

fn read_results(mut viewer: Socket, opened: Instant, result_count: &AtomicUsize) -> Result<Viewing> {
    const TIME_TOLERANCE_SECS: f64 = 0.001;
    let (mut viewing, mut last_frame) = (Viewing::default(), None);
    loop {
        let event = viewer.receive()?;
        match text(&event["type"])? {
            "result" => {
                let frame = integer(&event["frame"])?;
                let time = capture_time(frame);
                viewing.results.push((time, milliseconds(opened.elapsed().saturating_sub(time))));
                ensure!(last_frame < Some(frame), "frame {frame}'s result came after that of {last_frame:?}");
                let is_close = |given: f64| (given - time.as_secs_f64()).abs() < TIME_TOLERANCE_SECS;
                ensure!(event["time"].as_f64().is_some_and(is_close), "a result has another frame's time: {event}");
                items(&event["objects"])?;
                last_frame = Some(frame);
                result_count.fetch_add(1, Ordering::Relaxed);
            }
            "stats" => {
                ensure!(integer(&event["failed"])? == 0, "good frames failed: {event}");
                let handled = integer(&event["analysed"])? + integer(&event["dropped"])?;
                ensure!(handled <= integer(&event["received"])?, "frames were counted twice: {event}");
                viewing.detections.0.extend(event["detection_ms"].as_f64().filter(|time_ms| *time_ms > 0.0));
            }
            "done" => return Ok(viewing),
            "failed" | "warning" | "lagged" => bail!("the viewer got {event}"),
            _ => {}
        }
    }
}
