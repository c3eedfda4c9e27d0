//! Byte ranges of a large file: throughput beside nginx, and readers that stall.

use std::fs::File;
use std::io::Read;
use std::net::TcpStream;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use loadtest::Server;
use serde_json::json;
use tempfile::TempDir;

use super::Row;
use super::parts::nginx::Nginx;
use super::parts::report::{TimingLimits, Timings, median, percentiles};
use super::parts::workers::in_parallel;
use super::parts::{clips, head, start_server, text};

const FILE_NAME: &str = "large.mp4";
const RANGE_BYTES: usize = 8 << 20;
const READ_BUFFER_BYTES: usize = 256 << 10;
/// While timing, only this much of each read is compared with the file.
const SAMPLE_BYTES: usize = 32;
const MIN_RATIO_TO_NGINX: f64 = 0.8;
const MAX_STALLED_MEMORY_MB: f64 = 600.0;
/// Long enough for every buffer on the way to a stalled reader to fill.
const FILL_TIME: Duration = Duration::from_millis(300);
const PROBE_RANGES: usize = 20;
/// A range's time depends on which cores the two ends are on, so both cases are sampled many times over.
const PROBE_TURNS: u64 = 10;
const MAX_PROBE_SLOWDOWN: f64 = 1.5;
/// A name, options for `listen`, and directives. Which is fastest on loopback varies between machines.
const NGINX_VARIANTS: [(&str, &str, &str); 4] = [
    ("nginx, sendfile on", "", "sendfile on; tcp_nopush on;"),
    ("nginx, sendfile off", "", "sendfile off;"),
    ("nginx, sendfile off, 256 KiB buffers", "", "sendfile off; output_buffers 2 256k;"),
    ("nginx, the same with a small send buffer", "sndbuf=128k", "sendfile off; output_buffers 2 256k;"),
];

#[derive(Parser)]
pub struct Flags {
    #[arg(long, default_value_t = 2048, value_parser = clap::value_parser!(u32).range(16..4096))]
    file_mb: u32,
    #[arg(long, default_value_t = 16)]
    connections: usize,
    /// The length of one turn.
    #[arg(long, default_value_t = 1)]
    secs: u64,
    /// How many turns each server has.
    #[arg(long, default_value_t = 11)]
    turns: u32,
    #[arg(long, default_value_t = 200)]
    stalled_readers: usize,
}

/// A server that has imported a large file, so that nginx can serve the very same pages.
struct Library {
    server: Server,
    ours: Target,
    file: File,
    folder: TempDir,
}

struct Target {
    name: &'static str,
    address: String,
    path: String,
}

pub fn run(flags: &Flags, has_peers: bool, limits: &mut TimingLimits) -> Result<()> {
    let library = Library::create(flags.file_mb)?;
    if let Some(row) = library.throughput(flags, has_peers)? {
        limits.at_least(&format!("the ratio to {}", row.peer_name), row.ours / row.peer, MIN_RATIO_TO_NGINX);
    }
    library.stalled_readers(flags.stalled_readers, limits)
}

/// Throughput against nginx at its best.
pub fn measure(flags: &Flags) -> Result<Option<Row>> {
    Library::create(flags.file_mb)?.throughput(flags, true)
}

impl Library {
    fn create(file_mb: u32) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(FILE_NAME);
        let mut file = File::create(&path)?;
        std::io::copy(&mut clips::padded(&clips::pan(folder.path())?, file_mb, 0)?, &mut file)?;
        // Otherwise it is written back while the servers are being timed.
        file.sync_all()?;
        let server = start_server(&[("import_folders", &folder.path().to_string_lossy())])?;
        let media = server.send_json("POST", "/v1/imports", &json!({ "path": path }))?.successful()?.json()?;
        let route = format!("/v1/media/{}/content", text(&media["id"])?);
        let ours = Target { name: "Framewire", address: server.address.clone(), path: route };
        Ok(Self { server, ours, file: File::open(&path)?, folder })
    }

    fn start_nginx(&self, (name, options, directives): (&'static str, &str, &str)) -> Result<(Nginx, Target)> {
        let root = self.folder.path().display();
        let nginx = Nginx::start(|address| {
            let listen = format!("listen {address} reuseport {options}");
            Ok(format!("server {{ {listen}; keepalive_requests 1000000; root \"{root}\"; {directives} }}"))
        })?;
        let target = Target { name, address: nginx.address.clone(), path: format!("/{FILE_NAME}") };
        Ok((nginx, target))
    }

    fn throughput(&self, flags: &Flags, has_peers: bool) -> Result<Option<Row>> {
        let variants = NGINX_VARIANTS.into_iter().filter(|_| has_peers);
        let peers = variants.map(|variant| self.start_nginx(variant)).collect::<Result<Vec<_>>>()?;
        let peers = peers.iter().map(|(_, target)| target);
        let targets: Vec<&Target> = std::iter::once(&self.ours).chain(peers).collect();
        let mut figures = vec![(Vec::new(), Timings::default()); targets.len()];
        // Otherwise whoever goes first pays for the first reading of each page.
        std::io::copy(&mut File::open(self.folder.path().join(FILE_NAME))?, &mut std::io::sink())?;
        for _ in 0..flags.turns {
            for (target, (rates, timings)) in targets.iter().zip(&mut figures) {
                let started = Instant::now();
                let is_over = |_| started.elapsed() >= Duration::from_secs(flags.secs);
                let ranges_ms = in_parallel(flags.connections, |seed| {
                    Ok(self.fetch(target, seed as u64, SAMPLE_BYTES, is_over)?.0)
                })?
                .concat();
                rates.push(ranges_ms.len() as f64 * RANGE_BYTES as f64 / 1e9 / started.elapsed().as_secs_f64());
                timings.0.extend(ranges_ms);
            }
        }

        let work = format!("{} MiB ranges, {} connections", RANGE_BYTES >> 20, flags.connections);
        println!("{work}");
        let mut medians = Vec::new();
        for (target, (rates, timings)) in targets.iter().zip(figures) {
            let gb_per_sec = median(rates.clone());
            println!("    {}: {gb_per_sec:.2} GB/s, of {rates:.2?}; a range: {}", target.name, percentiles(&timings));
            medians.push((target.name, gb_per_sec));
        }
        let (ours, peak_memory_mb) = (medians[0].1, self.server.peak_memory_mb()?);
        let best = medians.into_iter().skip(1).max_by(|a, b| a.1.total_cmp(&b.1));
        Ok(best.map(|(name, peer)| Row { work, unit: "GB/s", ours, peer_name: name.to_owned(), peer, peak_memory_mb }))
    }

    fn stalled_readers(&self, count: usize, limits: &mut TimingLimits) -> Result<()> {
        // These compare every byte.
        let probe = |seed| self.fetch(&self.ours, seed, READ_BUFFER_BYTES, |ranges| ranges >= PROBE_RANGES);
        let stall = |_| -> Result<TcpStream> {
            let mut stream = head::connect(&self.ours.address)?;
            let status = head::get(&mut stream, &self.ours.path, "Range: bytes=0-\r\n")?.status;
            ensure!(status == 206, "an open range was answered with status {status}");
            Ok(stream)
        };
        let (mut alone, mut shared) = (Timings::default(), Timings::default());
        for turn in 0..PROBE_TURNS {
            std::thread::sleep(FILL_TIME);
            alone.0.extend(probe(2 * turn)?.0);
            let _stalled = (0..count).map(stall).collect::<Result<Vec<_>>>()?;
            std::thread::sleep(FILL_TIME);
            shared.0.extend(probe(2 * turn + 1)?.0);
        }
        let peak_mb = self.server.peak_memory_mb()?;
        println!("one reader's range, alone: {}", percentiles(&alone));
        println!("    beside {count} stalled readers: {}", percentiles(&shared));
        println!("peak memory with them: {peak_mb:.0} MB");
        ensure!(peak_mb < MAX_STALLED_MEMORY_MB, "stalled readers take {MAX_STALLED_MEMORY_MB} MB or more");
        let slowdown = shared.median() / alone.median();
        limits.at_most("a range's median time beside stalled readers, over that alone", slowdown, MAX_PROBE_SLOWDOWN);
        Ok(())
    }

    /// Times random ranges on one connection until `is_over` accepts their count, and compares the
    /// first `compared_bytes` of each read with the file.
    fn fetch(
        &self,
        target: &Target,
        seed: u64,
        compared_bytes: usize,
        is_over: impl Fn(usize) -> bool,
    ) -> Result<Timings> {
        let (mut stream, mut random) = (head::connect(&target.address)?, fastrand::Rng::with_seed(seed));
        let (mut buffer, mut expected) = (vec![0; READ_BUFFER_BYTES], vec![0; compared_bytes]);
        let mut compare = |received: &[u8], offset: u64| -> Result<()> {
            let count = received.len().min(compared_bytes);
            self.file.read_exact_at(&mut expected[..count], offset)?;
            ensure!(received[..count] == expected[..count], "{} sent wrong bytes from {offset}", target.name);
            Ok(())
        };
        let (last_start, mut timings) = (self.file.metadata()?.len() - RANGE_BYTES as u64, Timings::default());
        while !is_over(timings.0.len()) {
            let first = random.u64(..=last_start);
            let range = format!("Range: bytes={first}-{}\r\n", first + RANGE_BYTES as u64 - 1);
            timings.time(|| {
                let head = head::get(&mut stream, &target.path, &range)?;
                let answer = (head.status, head.content_bytes);
                ensure!(answer == (206, Some(RANGE_BYTES)), "{} gave the status and length {answer:?}", target.name);
                compare(&head.body_start, first)?;
                let mut received_bytes = head.body_start.len();
                while received_bytes < RANGE_BYTES {
                    let count = stream.read(&mut buffer)?;
                    ensure!(count > 0, "{} cut a range short", target.name);
                    compare(&buffer[..count], first + received_bytes as u64)?;
                    received_bytes += count;
                }
                Ok(())
            })?;
        }
        Ok(timings)
    }
}
