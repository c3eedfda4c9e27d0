//! A short version of every scenario, for its correctness checks alone.

use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;

use super::Scenario;
use super::parts::report::TimingLimits;
use super::parts::workers::in_parallel;

/// The scenarios spend much of their time waiting, so the lanes run at once.
const LANES: [&[&str]; 3] = [
    &[
        "idle --sockets 2000 --secs 1",
        "fanout --subscribers 100 --secs 1 --turns 1",
        "slow-readers --subscribers 40 --secs 1 --turns 1 --flood-mb 128",
        "churn --cycles 3000",
        "ranges --file-mb 64 --connections 4 --secs 1 --turns 1",
        "proxy --timeout-secs 4 --idle-secs 5 --upload-mb 16",
    ],
    &["mixed --secs 2", "live --secs 3 --busy-secs 0 --heights 720"],
    &["faults --kills 3"],
];

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Line {
    #[command(subcommand)]
    scenario: Scenario,
}

pub fn run() -> Result<()> {
    in_parallel(LANES.len(), |lane| LANES[lane].iter().copied().try_for_each(run_line))?;
    println!("every check passed");
    Ok(())
}

fn run_line(line: &str) -> Result<()> {
    let (scenario, started) = (Line::try_parse_from(line.split(' '))?.scenario, Instant::now());
    // Another lane may go on for a while, so say at once which line failed.
    let outcome = scenario.run(None, &mut TimingLimits::ignored());
    println!(
        "{} in {:.0} s: {line}",
        if outcome.is_ok() { "passed" } else { "FAILED" },
        started.elapsed().as_secs_f64()
    );
    outcome.with_context(|| line.to_owned())
}
