//! Videos for the scenarios: a small real one, and that one padded to any size.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use loadtest::{Server, ffmpeg, photo};
use serde_json::Value;

pub const CLIP_FRAMES: u64 = 60;
/// A prime, so that bytes taken from the wrong block of a file do not match by chance.
const PATTERN_BYTES: usize = 1_000_003;

/// Writes two seconds of 640x360 that pan over a photo of a person.
pub fn pan(folder: &Path) -> Result<PathBuf> {
    let clip = folder.join("pan.mp4");
    let filter = "loop=-1:1,scale=720:-2,crop=640:360:n:n";
    let arguments =
        format!("-r 30 -i {{}} -frames:v {CLIP_FRAMES} -vf {filter} -pix_fmt yuv420p -preset veryfast {{}}");
    ffmpeg(&arguments, &[&photo("astronaut.png"), &clip])?;
    Ok(clip)
}

/// An MP4 stays valid with a `free` box after it. This one holds noise that follows from `seed`.
pub fn padded(clip: &Path, padding_mb: u32, seed: u64) -> Result<impl Read + use<>> {
    const BOX_HEADER_BYTES: u32 = 8;
    let padding_bytes = padding_mb.checked_mul(1 << 20).context("the padding must be under 4096 MB")?;
    let mut start = std::fs::read(clip)?;
    start.extend((padding_bytes + BOX_HEADER_BYTES).to_be_bytes());
    start.extend(b"free");
    let mut pattern = vec![0; PATTERN_BYTES];
    fastrand::Rng::with_seed(seed).fill(&mut pattern);
    Ok(Cursor::new(start).chain(Repeating { pattern, offset: 0 }.take(padding_bytes.into())))
}

/// Uploads at `mb_per_sec`, or as fast as the server takes it, and returns the media.
pub fn upload(server: &Server, name: &str, body: impl Read, mb_per_sec: Option<f64>) -> Result<Value> {
    let mut body = Paced { body, mb_per_sec, started: Instant::now(), sent_bytes: 0 };
    let path = format!("/v1/media?name={name}");
    server.request("POST", &path, &[], ureq::SendBody::from_reader(&mut body))?.successful()?.json()
}

struct Repeating {
    pattern: Vec<u8>,
    offset: usize,
}

impl Read for Repeating {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&self.pattern[self.offset..]).read(buffer)?;
        self.offset = (self.offset + count) % self.pattern.len();
        Ok(count)
    }
}

struct Paced<Body> {
    body: Body,
    mb_per_sec: Option<f64>,
    started: Instant,
    sent_bytes: usize,
}

impl<Body: Read> Read for Paced<Body> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(mb_per_sec) = self.mb_per_sec {
            let due = Duration::from_secs_f64(self.sent_bytes as f64 / f64::from(1 << 20) / mb_per_sec);
            std::thread::sleep(due.saturating_sub(self.started.elapsed()));
        }
        let count = self.body.read(buffer)?;
        self.sent_bytes += count;
        Ok(count)
    }
}
