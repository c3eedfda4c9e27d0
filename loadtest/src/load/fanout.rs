//! One topic to many subscribers, beside Bun's pub/sub and Python's `websockets`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use serde_json::Value;

use super::Row;
use super::parts::audience::{Audience, FLOOD_WINDOW_EVENTS};
use super::parts::process::{Running, cpu_secs};
use super::parts::report::{TimingLimits, Timings, median, percentiles};
use super::parts::{integer, start_server, text};

/// Lets a JIT compile, and buffers grow, before anything is timed.
const WARM_UP: Duration = Duration::from_millis(500);

#[derive(Parser)]
pub struct Flags {
    #[arg(long, default_value_t = 1000)]
    subscribers: usize,
    /// The steady rate.
    #[arg(long, default_value_t = 30)]
    events_per_sec: u32,
    /// Flat out, this many events are on their way at once.
    #[arg(long, default_value_t = FLOOD_WINDOW_EVENTS)]
    window_events: usize,
    /// The length of one turn at one pace.
    #[arg(long, default_value_t = 1)]
    secs: u32,
    /// How many turns each server has. Many short ones even out a machine's changes of speed.
    #[arg(long, default_value_t = 15)]
    turns: u32,
}

struct Contender {
    name: String,
    address: String,
    process_id: u32,
    steady: Turns,
    flat_out: Turns,
    _peer: Option<Running>,
}

/// One server's figures at one pace, with an entry for each turn.
#[derive(Default)]
struct Turns {
    deliveries_per_sec: Vec<f64>,
    server_us_per_delivery: Vec<f64>,
    generator_us_per_delivery: Vec<f64>,
    latencies: Timings,
}

pub fn run(flags: &Flags, python: Option<&Path>, limits: &mut TimingLimits) -> Result<()> {
    for row in measure(flags, python)? {
        limits.at_least(&format!("{}: the ratio to {}", row.work, row.peer_name), row.ours / row.peer, 1.0);
    }
    Ok(())
}

/// A row for each pace, against the peer that is best at it. Without `python` there are no peers.
pub fn measure(flags: &Flags, python: Option<&Path>) -> Result<Vec<Row>> {
    let server = start_server(&[])?;
    let mut contenders = vec![Contender::new("Framewire", server.address.clone(), server.process_id(), None)];
    if let Some(python) = python {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers");
        let bun = Contender::start_peer(&folder.join("node_modules/.bin/bun"), &folder.join("fanout.js"));
        contenders.push(bun.context("Bun is needed: run `npm ci` in loadtest/peers")?);
        contenders.push(Contender::start_peer(python, &folder.join("fanout.py"))?);
    }
    for _ in 0..flags.turns {
        for contender in &mut contenders {
            contender.take_turn(flags).with_context(|| contender.name.clone())?;
        }
    }

    let peak_memory_mb = server.peak_memory_mb()?;
    let work = |pace: &str| format!("Fan-out to {} subscribers, {pace}", flags.subscribers);
    let steady = format!("{} events a second", flags.events_per_sec);
    let rows = [
        compare(work(&steady), &contenders, |contender| &contender.steady, peak_memory_mb),
        compare(work("flat out"), &contenders, |contender| &contender.flat_out, peak_memory_mb),
    ];
    println!("Framewire's peak memory: {peak_memory_mb:.0} MB");
    Ok(rows.into_iter().flatten().collect())
}

/// Prints every contender's figures at one pace. The first contender is ours.
fn compare(work: String, contenders: &[Contender], pace: fn(&Contender) -> &Turns, peak_memory_mb: f64) -> Option<Row> {
    println!("{work}");
    for contender in contenders {
        pace(contender).print(&contender.name);
    }
    let rate = |contender: &Contender| 1e6 / median(pace(contender).server_us_per_delivery.iter().copied());
    let (ours, peers) = contenders.split_first()?;
    let best = peers.iter().max_by(|a, b| rate(a).total_cmp(&rate(b)))?;
    let unit = "deliveries per CPU second";
    Some(Row { work, unit, ours: rate(ours), peer_name: best.name.clone(), peer: rate(best), peak_memory_mb })
}

impl Contender {
    fn new(name: &str, address: String, process_id: u32, peer: Option<Running>) -> Self {
        let (steady, flat_out) = (Turns::default(), Turns::default());
        Self { name: name.to_owned(), address, process_id, steady, flat_out, _peer: peer }
    }

    /// A peer prints one line about itself, and ends when its input closes.
    fn start_peer(interpreter: &Path, script: &Path) -> Result<Self> {
        let mut peer =
            Running::start(Command::new(interpreter).arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let mut line = String::new();
        BufReader::new(peer.0.stdout.as_mut().context("no output")?).read_line(&mut line)?;
        let about: Value = serde_json::from_str(&line).with_context(|| format!("{} stopped", script.display()))?;
        let address = format!("127.0.0.1:{}", integer(&about["port"])?);
        Ok(Self::new(text(&about["name"])?, address, integer(&about["pid"])?.try_into()?, Some(peer)))
    }

    fn take_turn(&mut self, flags: &Flags) -> Result<()> {
        let flood = |audience: &mut Audience, duration: Duration| {
            let started = Instant::now();
            audience.flood(flags.window_events, |_| started.elapsed() >= duration)
        };
        let mut audience = Audience::join(&self.address, flags.subscribers)?;
        flood(&mut audience, WARM_UP)?;
        self.steady.add(self.process_id, &mut audience, flags.subscribers, |audience| {
            audience.steady(flags.events_per_sec, flags.secs)
        })?;
        self.flat_out.add(self.process_id, &mut audience, flags.subscribers, |audience| {
            flood(audience, Duration::from_secs(flags.secs.into()))
        })
    }
}

impl Turns {
    fn add(
        &mut self,
        server_id: u32,
        audience: &mut Audience,
        subscribers: usize,
        publish: impl FnOnce(&mut Audience) -> Result<Timings>,
    ) -> Result<()> {
        let (server_secs, generator_secs) = (cpu_secs(server_id)?, cpu_secs(std::process::id())?);
        let (started, earlier_events) = (Instant::now(), audience.published());
        self.latencies.0.extend(publish(audience)?.0);
        let deliveries = ((audience.published() - earlier_events) * subscribers) as f64;
        self.deliveries_per_sec.push(deliveries / started.elapsed().as_secs_f64());
        self.server_us_per_delivery.push((cpu_secs(server_id)? - server_secs) * 1e6 / deliveries);
        self.generator_us_per_delivery.push((cpu_secs(std::process::id())? - generator_secs) * 1e6 / deliveries);
        Ok(())
    }

    fn print(&self, name: &str) {
        let [rate, server_us, generator_us] =
            [&self.deliveries_per_sec, &self.server_us_per_delivery, &self.generator_us_per_delivery]
                .map(|figures| median(figures.iter().copied()));
        println!("    {name}: {rate:.0} deliveries/s, {server_us:.3} µs of CPU each (the generator {generator_us:.3})");
        println!("        latency: {}", percentiles(&self.latencies));
    }
}
