//! Load and fault scenarios. Each checks what the server promises, and fails if that is broken.

mod check;
mod churn;
mod fanout;
mod faults;
mod idle;
mod live;
mod mixed;
mod parts;
mod proxy;
mod ranges;
mod slow_readers;
mod workers;

use std::path::Path;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::parts::process::raise_descriptor_limit;
use self::parts::report::TimingLimits;

#[derive(Subcommand)]
pub enum Scenario {
    /// Short versions of all the load scenarios, with no timing limits and no peers.
    Check,
    /// The memory of 10,000 idle sockets.
    Idle(idle::Flags),
    /// One topic to 1,000 subscribers, beside Bun and Python's websockets.
    Fanout(fanout::Flags),
    /// Stalled, slow and dead subscribers.
    SlowReaders(slow_readers::Flags),
    /// 100,000 abandoned sockets, which must leave nothing behind.
    Churn(churn::Flags),
    /// Byte ranges beside nginx, and stalled readers of a large file.
    Ranges(ranges::Flags),
    /// Clicks, chat, a live source, a job and an upload at once.
    Mixed(mixed::Flags),
    /// kill -9, SIGTERM, a second server and a full disk.
    Faults(faults::Flags),
    /// The socket, files and chat through nginx with TLS.
    Proxy(proxy::Flags),
    /// Live latency over five minutes, and beside an upload and a job.
    Live(live::Flags),
    /// An analysis on one single-core worker, and on two.
    Workers(workers::Flags),
    /// The part of `faults` that runs on its small disk.
    #[command(hide = true)]
    FillDisk,
}

/// A line of the benchmarks' table. Higher is better.
pub struct Row {
    pub work: String,
    pub unit: &'static str,
    pub ours: f64,
    pub peer_name: String,
    pub peer: f64,
    pub peak_memory_mb: f64,
}

/// Without `python`, no peer runs: neither Python's, nor Bun, nor nginx beside ranges.
pub fn run(scenario: &Scenario, python: Option<&Path>) -> Result<()> {
    raise_descriptor_limit();
    let mut limits = TimingLimits::enforced();
    scenario.run(python, &mut limits)?;
    limits.finish()
}

/// Ranges and fan-out at their default sizes, each against its best peer.
pub fn rows(python: &Path) -> Result<Vec<Row>> {
    raise_descriptor_limit();
    let ranges = ranges::measure(&ranges::Flags::try_parse_from(["ranges", "--turns", "7"])?)?;
    let fanout = fanout::measure(&fanout::Flags::try_parse_from(["fanout"])?, Some(python))?;
    Ok(ranges.into_iter().chain(fanout).collect())
}

impl Scenario {
    fn run(&self, python: Option<&Path>, limits: &mut TimingLimits) -> Result<()> {
        match self {
            Self::Check => check::run(),
            Self::Idle(flags) => idle::run(flags),
            Self::Fanout(flags) => fanout::run(flags, python, limits),
            Self::SlowReaders(flags) => slow_readers::run(flags, limits),
            Self::Churn(flags) => churn::run(flags),
            Self::Ranges(flags) => ranges::run(flags, python.is_some(), limits),
            Self::Mixed(flags) => mixed::run(flags, limits),
            Self::Faults(flags) => faults::run(flags, limits),
            Self::Proxy(flags) => proxy::run(flags),
            Self::Live(flags) => live::run(flags, limits),
            Self::Workers(flags) => workers::run(flags, limits),
            Self::FillDisk => faults::full_disk::fill(),
        }
    }
}
