//! From a frame's capture to its result at a viewer: alone, over minutes, and beside other work.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use loadtest::Server;

use super::parts::camera::{self, FRAMES_PER_SEC, Footage};
use super::parts::report::{TimingLimits, percentiles};
use super::parts::workers::{NETWORK_MB_PER_SEC, Worker, alongside};
use super::parts::{clips, start_server};

const WARM_UP: Duration = Duration::from_secs(1);
const MAX_DETECTION_TIMES: f64 = 2.0;
const MAX_SLOWDOWN: f64 = 1.5;
const UPLOADS: [(&str, Option<f64>); 2] = [("a paced upload", Some(NETWORK_MB_PER_SEC)), ("an unpaced upload", None)];

#[derive(Args)]
pub struct Flags {
    /// How long the source runs alone, at each size.
    #[arg(long, default_value_t = 300)]
    secs: u64,
    /// How long it runs beside a job and each kind of upload. With 0, it does not.
    #[arg(long, default_value_t = 60)]
    busy_secs: u64,
    /// The pictures' heights, at 16:9.
    #[arg(long, value_delimiter = ',', default_value = "360,720")]
    heights: Vec<u32>,
    /// The size of each of the uploads, which follow one another.
    #[arg(long, default_value_t = 1024)]
    upload_mb: u32,
    /// A video to take the pictures from, in place of the generated one.
    #[arg(long)]
    footage: Option<PathBuf>,
}

pub fn run(flags: &Flags, limits: &mut TimingLimits) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let clip = clips::pan(folder.path())?;
    for &height in &flags.heights {
        let width = height * 16 / 9;
        println!("{width}x{height} at {FRAMES_PER_SEC} frames a second, from capture to result");
        let footage = Footage::from_clip(flags.footage.as_deref().unwrap_or(&clip), width, height)?;
        let alone_ms = alone(&footage, Duration::from_secs(flags.secs), limits)?;
        if flags.busy_secs > 0 {
            for (upload, mb_per_sec) in UPLOADS {
                println!("beside a job and {upload}");
                let busy_ms = busy(flags, &footage, &clip, mb_per_sec)?;
                limits.at_most(&format!("p95 with {upload}, over that alone"), busy_ms / alone_ms, MAX_SLOWDOWN);
            }
        }
    }
    Ok(())
}

/// A server that has loaded the detector, and used it at this size.
fn warm_server(footage: &Footage) -> Result<Server> {
    let server = start_server(&[])?;
    camera::view(&server, footage, WARM_UP)?;
    Ok(server)
}

/// Returns the latency's p95 in milliseconds.
fn alone(footage: &Footage, duration: Duration, limits: &mut TimingLimits) -> Result<f64> {
    let server = warm_server(footage)?;
    let warm_mb = server.memory_mb()?;
    let viewing = camera::view(&server, footage, duration)?;
    ensure!(!viewing.detections.0.is_empty(), "no `stats` gave a detection's time");
    let whole = viewing.latencies(|_| true);
    let first = viewing.latencies(|time| time < duration / 5);
    let last = viewing.latencies(|time| time >= duration * 4 / 5);
    let (p95_ms, detection_ms) = (whole.percentile(95), viewing.detections.median());
    println!("    one detection: {detection_ms:.1} ms");
    println!("    the whole run: {}", percentiles(&whole));
    println!("    its first fifth: {}", percentiles(&first));
    println!("    its last fifth: {}", percentiles(&last));
    println!("    memory: {warm_mb:.0} MB before, {:.0} MB after", server.memory_mb()?);
    limits.under("p95, over one detection's time", p95_ms / detection_ms, MAX_DETECTION_TIMES);
    limits.at_most("p95 in the last fifth, in ms", last.percentile(95), first.percentile(95));
    Ok(p95_ms)
}

/// Returns the latency's p95 in milliseconds.
fn busy(flags: &Flags, footage: &Footage, clip: &Path, mb_per_sec: Option<f64>) -> Result<f64> {
    let server = warm_server(footage)?;
    let (media, _) = server.upload(clip)?;
    let workers =
        vec![Worker::analysing(&server, &media)?, Worker::uploading(&server, clip, flags.upload_mb, mb_per_sec)];
    let (viewing, all_steps) =
        alongside(workers, || camera::view(&server, footage, Duration::from_secs(flags.busy_secs)))?;
    let latencies = viewing.latencies(|_| true);
    println!("    the whole run: {}", percentiles(&latencies));
    for steps in all_steps {
        steps.print();
    }
    Ok(latencies.percentile(95))
}
