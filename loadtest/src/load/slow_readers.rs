//! Subscribers that stall, crawl or die: what they get, and what they cost the others.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use loadtest::{Metrics, Server};
use serde_json::{Value, json};

use super::parts::audience::{Audience, FLOOD_WINDOW_EVENTS};
use super::parts::report::{TimingLimits, Timings, median, percentiles};
use super::parts::wire::Wire;
use super::parts::workers::{Worker, alongside};
use super::parts::{PATIENCE, integer, start_server};

const EVENTS_PER_SEC: u32 = 30;
const MAX_P99_RATIO: f64 = 1.2;
const QUEUE_EVENTS: usize = 256;
/// "About one queue's worth."
const MAX_OLD_EVENTS: usize = QUEUE_EVENTS + QUEUE_EVENTS / 4;
/// All that a stalled reader may have to read before it has the newest event.
const MAX_BACKLOG_EVENTS: usize = 1000;
/// A flood overflows the laggards' queues first: this many bursts, each ending in a terminal event.
const BURSTS: usize = 8;
/// A crawling reader takes about one event at this interval.
const CRAWL_INTERVAL: Duration = Duration::from_millis(100);
const CRAWL_BYTES: usize = 256;
const LARGE_EVENT_KB: usize = 16;
/// What the allocator may add while full queues turn over.
const MAX_GROWTH_MB: f64 = 32.0;
const SOCKET_TIMEOUT_SECS: u64 = 3;

#[derive(Args)]
pub struct Flags {
    /// A tenth of them lag: half of those stall, and half read slowly.
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(20..))]
    subscribers: u32,
    /// The length of one turn's steady publishing.
    #[arg(long, default_value_t = 10)]
    secs: u32,
    /// How many turns there are with the laggards, and how many without.
    #[arg(long, default_value_t = 5)]
    turns: u32,
    /// How much is published to stalled readers while memory is watched.
    #[arg(long, default_value_t = 1024)]
    flood_mb: usize,
}

pub fn run(flags: &Flags, limits: &mut TimingLimits) -> Result<()> {
    // These laggards must outlast the heartbeat.
    let server = start_server(&[("queue_events", &QUEUE_EVENTS.to_string()), ("socket_timeout_secs", "3600")])?;
    let laggard_count = flags.subscribers as usize / 10;
    let prompt_count = flags.subscribers as usize - laggard_count;
    let mut p99_ratios = Vec::new();
    for _ in 0..flags.turns {
        let alone = turn(&server, prompt_count, 0, flags.secs)?;
        println!("{prompt_count} prompt readers alone: {}", percentiles(&alone));
        let shared = turn(&server, prompt_count, laggard_count, flags.secs)?;
        println!("    beside {laggard_count} laggards: {}", percentiles(&shared));
        p99_ratios.push(shared.percentile(99) / alone.percentile(99));
    }
    limits.under("the prompt readers' p99 with laggards, over that without", median(p99_ratios), MAX_P99_RATIO);
    let evicted = Metrics::scrape(&server)?.get("framewire_events_evicted_total")?;
    ensure!(evicted > 0.0, "/metrics counts no evictions");
    memory_is_bounded(&server, laggard_count, flags.flood_mb)?;
    dead_peer_is_dropped()
}

/// Returns the prompt readers' latencies, having checked all that the laggards got.
fn turn(server: &Server, prompt_count: usize, laggard_count: usize, secs: u32) -> Result<Timings> {
    let mut audience = Audience::join(&server.address, prompt_count)?;
    let join = |_| -> Result<Laggard> {
        Ok(Laggard { wire: Wire::subscribed(&server.address, &audience.topic)?, seen: Seen::default() })
    };
    let mut laggards = (0..laggard_count).map(join).collect::<Result<Vec<_>>>()?;
    let (stalled, crawling) = laggards.split_at_mut(laggard_count / 2);
    let crawl = Worker::new("slow readers", || {
        std::thread::sleep(CRAWL_INTERVAL);
        crawling.iter_mut().try_for_each(|laggard| laggard.read(&mut [0; CRAWL_BYTES]))
    });
    let mut terminals = Vec::new();
    let (latencies, _) = alongside(vec![crawl], || {
        for _ in 0..BURSTS {
            audience.flood(FLOOD_WINDOW_EVENTS, |count| count >= QUEUE_EVENTS)?;
            audience.terminal()?;
            terminals.push(audience.published() as u64);
        }
        audience.steady(EVENTS_PER_SEC, secs)
    })?;

    let newest_seq = audience.published() as u64;
    for laggard in stalled.iter_mut().chain(crawling.iter_mut()) {
        while laggard.seen.last_seq < newest_seq {
            laggard.read(&mut [0; 16 << 10])?;
        }
        let seen = &laggard.seen.terminals;
        ensure!(*seen == terminals, "a laggard got the terminal events {seen:?}, not {terminals:?}");
    }
    for Laggard { seen, .. } in stalled.iter() {
        ensure!(seen.old_events <= MAX_OLD_EVENTS, "a stalled reader got {} old events", seen.old_events);
        ensure!(seen.events <= MAX_BACKLOG_EVENTS, "a stalled reader got {} events to catch up", seen.events);
    }
    if let Some(old_events) = stalled.iter().map(|laggard| laggard.seen.old_events).max() {
        println!("    a stalled reader got at most {old_events} old events of {newest_seq}, and then the newest");
    }
    Ok(latencies)
}

struct Laggard {
    wire: Wire,
    seen: Seen,
}

impl Laggard {
    fn read(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.wire.wait_and_read(buffer, |text| self.seen.add(&serde_json::from_slice(text)?))
    }
}

#[derive(Default)]
struct Seen {
    last_seq: u64,
    /// What a `lagged` has said of the gap before the next event.
    announced_gap: u64,
    /// Terminal events are counted in neither of these.
    events: usize,
    /// Those before the latest gap.
    old_events: usize,
    terminals: Vec<u64>,
}

impl Seen {
    fn add(&mut self, message: &Value) -> Result<()> {
        if message["type"] == "lagged" {
            let dropped = integer(&message["dropped"])?;
            ensure!(self.announced_gap == 0 && dropped > 0, "{message} reports no gap of its own");
            (self.announced_gap, self.old_events) = (dropped, self.events);
            return Ok(());
        }
        let (seq, gap) = (integer(&message["seq"])?, std::mem::take(&mut self.announced_gap));
        ensure!(seq == self.last_seq + gap + 1, "event {seq} followed {}, with {gap} reported lost", self.last_seq);
        self.last_seq = seq;
        if message["type"] == "done" {
            self.terminals.push(seq);
        } else {
            self.events += 1;
        }
        Ok(())
    }
}

/// Once the queues are full, publishing three times as much again must take no more memory.
fn memory_is_bounded(server: &Server, stalled_count: usize, flood_mb: usize) -> Result<()> {
    const TOPIC: &str = "app/large";
    let _stalled = (0..stalled_count).map(|_| Wire::subscribed(&server.address, TOPIC)).collect::<Result<Vec<_>>>()?;
    let request = json!({ "op": "publish", "topic": TOPIC, "data": "x".repeat(LARGE_EVENT_KB << 10) });
    let mut publisher = server.socket()?;
    let mut memory_after = |published_mb: usize| -> Result<f64> {
        for _ in 0..published_mb * 1024 / LARGE_EVENT_KB {
            publisher.call(request.clone())?;
        }
        server.memory_mb()
    };
    let (early_mb, late_mb) = (memory_after(flood_mb / 4)?, memory_after(flood_mb - flood_mb / 4)?);
    println!(
        "{flood_mb} MB to {stalled_count} stalled readers: {early_mb:.0} MB after a quarter, {late_mb:.0} MB after all"
    );
    ensure!(late_mb - early_mb <= MAX_GROWTH_MB, "memory grows while readers stall");
    Ok(())
}

/// Of two silent sockets, only the one that answers pings may stay.
fn dead_peer_is_dropped() -> Result<()> {
    let server = start_server(&[("heartbeat_secs", "1"), ("socket_timeout_secs", &SOCKET_TIMEOUT_SECS.to_string())])?;
    let mut alive = Wire::subscribed(&server.address, "app/quiet")?;
    let _dead = Wire::subscribed(&server.address, "app/quiet")?;
    let started = Instant::now();
    loop {
        alive.wait_and_read(&mut [0; 1024], |_| Ok(()))?;
        let metrics = Metrics::scrape(&server)?;
        if metrics.get("framewire_sockets")? <= 1.0 && metrics.get("framewire_subscriptions")? <= 1.0 {
            break;
        }
        ensure!(started.elapsed() < PATIENCE, "a peer that answers no pings is never dropped");
    }
    let waited_secs = started.elapsed().as_secs_f64();
    println!("a dead peer was gone after {waited_secs:.1} s, with a time-out of {SOCKET_TIMEOUT_SECS} s");
    alive.call(json!({ "op": "ping" }))
}
