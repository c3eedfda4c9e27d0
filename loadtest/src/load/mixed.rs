//! Clicks, chat, a live source, a job and an upload at once; and then far too many clicks.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use loadtest::{Metrics, Server, Socket};
use serde_json::{Value, json};

use super::parts::camera::{self, Footage};
use super::parts::clips::{self, CLIP_FRAMES};
use super::parts::report::{TimingLimits, Timings, milliseconds, percentiles};
use super::parts::workers::{NETWORK_MB_PER_SEC, Worker, alongside};
use super::parts::{eventually, integer, start_server};

/// Small enough that the run has to evict.
const BUDGETS: [(&str, &str); 3] = [("embedding_cache_mb", "64"), ("vision_cache_mb", "2"), ("frame_cache_mb", "8")];
const CLICK_INTERVAL: Duration = Duration::from_millis(100);
const SCRAPE_INTERVAL: Duration = Duration::from_millis(250);
const LIVE_SESSION: Duration = Duration::from_secs(3);
const UPLOAD_MB: u32 = 128;
const MAX_CLICK_SLOWDOWN: f64 = 3.0;
/// A step that takes longer than this was starved.
const MAX_STEP_MS: f64 = 15_000.0;
/// Over the default `max_model_requests`, and under `max_requests_per_socket`.
const OVERLOAD_CLICKS: u64 = 200;
const MAX_REFUSAL_MS: f64 = 100.0;

#[derive(Args)]
pub struct Flags {
    /// How long everything runs together. Clicks run alone first, for a quarter of that.
    #[arg(long, default_value_t = 60)]
    secs: u64,
}

pub fn run(flags: &Flags, limits: &mut TimingLimits) -> Result<()> {
    let (server, folder) = (start_server(&BUDGETS)?, tempfile::tempdir()?);
    let clip = clips::pan(folder.path())?;
    let (footage, (media, _)) = (Footage::from_clip(&clip, 640, 360)?, server.upload(&clip)?);
    let mut clicker = server.socket()?;
    // Load the three models, and encode the frame that is clicked.
    click(&mut clicker, &media, 0)?;
    chat(&mut clicker, &media, 0)?;
    server.get_json("/v1/labels")?;

    let duration = Duration::from_secs(flags.secs);
    let alone = keep_clicking(&mut clicker, &media, duration / 4)?;
    let (mut chatter, mut chat_count) = (server.socket()?, 0_u64);
    let workers = vec![
        Worker::new("a chat about a new frame", || {
            chat_count += 1;
            chat(&mut chatter, &media, chat_count % CLIP_FRAMES)
        }),
        Worker::new("a short live session", || camera::view(&server, &footage, LIVE_SESSION).map(drop)),
        Worker::analysing(&server, &media)?,
        Worker::uploading(&server, &clip, UPLOAD_MB, Some(NETWORK_MB_PER_SEC)),
        Worker::new("a pause and a scrape", || {
            std::thread::sleep(SCRAPE_INTERVAL);
            check_budgets(&server).map(drop)
        }),
    ];
    let (shared, all_steps) = alongside(workers, || keep_clicking(&mut clicker, &media, duration))?;

    println!("warm click, alone: {}", percentiles(&alone));
    println!("warm click, with all the rest: {}", percentiles(&shared));
    for steps in &all_steps {
        steps.print();
    }
    let slowdown = shared.percentile(95) / alone.percentile(95);
    limits.at_most("a click's p95, over that alone", slowdown, MAX_CLICK_SLOWDOWN);
    for steps in &all_steps {
        limits.under(&format!("the most ms for {}", steps.name), steps.timings.percentile(100), MAX_STEP_MS);
    }

    limits.under("the ms until overload is refused", overload(&server, &media)?, MAX_REFUSAL_MS);
    // The overload's socket has gone, and its places must come free.
    eventually(|| click(&mut clicker, &media, 0))?;
    let (budgets_mb, peak_mb) = (check_budgets(&server)?, server.peak_memory_mb()?);
    println!("peak memory: {peak_mb:.0} MB, with {budgets_mb:.0} MB of budgets");
    ensure!(peak_mb <= budgets_mb, "the server took more memory than all its budgets together");
    Ok(())
}

/// `number` chooses the place.
fn click_request(media: &str, frame: u64, number: u64) -> Value {
    let point = json!({ "x": 100 + number * 37 % 440, "y": 60 + number * 23 % 240, "label": 1 });
    json!({ "op": "suggest", "media": media, "frame": frame, "points": [point], "draft": false })
}

fn click(socket: &mut Socket, media: &str, number: u64) -> Result<()> {
    let replies = socket.replies(click_request(media, 0, number))?;
    ensure!(replies.iter().any(|reply| reply["stage"] == "final"), "a click got no mask: {:?}", replies.last());
    Ok(())
}

fn keep_clicking(socket: &mut Socket, media: &str, duration: Duration) -> Result<Timings> {
    let (started, mut timings) = (Instant::now(), Timings::default());
    while started.elapsed() < duration {
        let number = timings.0.len() as u64;
        timings.time(|| click(socket, media, number))?;
        std::thread::sleep(CLICK_INTERVAL);
    }
    Ok(timings)
}

fn chat(socket: &mut Socket, media: &str, frame: u64) -> Result<()> {
    let content = json!([{ "type": "frame", "media": media, "frame": frame }, { "type": "text", "text": "Describe this image." }]);
    let done =
        socket.call(json!({ "op": "chat", "max_tokens": 16, "messages": [{ "role": "user", "content": content }] }))?;
    ensure!(integer(&done["usage"]["completion_tokens"])? > 0, "a chat got no answer: {done}");
    Ok(())
}

/// Fails if a cache is over its budget, and returns the budgets' sum in MB.
fn check_budgets(server: &Server) -> Result<f64> {
    let metrics = Metrics::scrape(server)?;
    let budgets = metrics.labelled("framewire_cache_budget_bytes");
    ensure!(!budgets.is_empty(), "/metrics lists no caches");
    for (labels, budget_bytes) in &budgets {
        let bytes = metrics.get(&format!("framewire_cache_bytes{labels}"))?;
        ensure!(bytes <= *budget_bytes, "{labels} holds {bytes} bytes, with a budget of {budget_bytes}");
    }
    Ok(budgets.iter().map(|(_, bytes)| bytes).sum::<f64>() / f64::from(1 << 20))
}

/// Clicks on many frames at once, and returns the milliseconds until the first refusal.
fn overload(server: &Server, media: &str) -> Result<f64> {
    let mut socket = server.socket()?;
    let started = Instant::now();
    for number in 0..OVERLOAD_CLICKS {
        socket.start(click_request(media, 1 + number % (CLIP_FRAMES - 1), number))?;
    }
    // Each of these needs its frame encoded, so a prompt refusal comes before any of them is done.
    let first_ending = socket.receive_where(|reply| reply["type"] != "mask")?;
    ensure!(first_ending["code"] == "overloaded", "of too many clicks, the first to end got {first_ending}");
    Ok(milliseconds(started.elapsed()))
}
