//! What a socket costs while nothing happens.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use loadtest::Metrics;

use super::parts::audience::Audience;
use super::parts::report::percentiles;
use super::parts::{eventually, start_server};

const MAX_KB_PER_SOCKET: f64 = 32.0;

#[derive(Args)]
pub struct Flags {
    #[arg(long, default_value_t = 10_000)]
    sockets: usize,
    /// How long they stay idle. The default spans a heartbeat.
    // The publisher answers no pings, so it would not outlast `socket_timeout_secs`.
    #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u64).range(..55))]
    secs: u64,
}

pub fn run(flags: &Flags) -> Result<()> {
    let server = start_server(&[])?;
    // What the first socket pages in is no cost of each.
    Audience::join(&server.address, 1)?.terminal()?;
    let empty_mb = server.memory_mb()?;

    let mut audience = Audience::join(&server.address, flags.sockets)?;
    audience.listen_until(Instant::now() + Duration::from_secs(flags.secs))?;
    let full_mb = server.memory_mb()?;
    let kb_per_socket = (full_mb - empty_mb) * 1024.0 / flags.sockets as f64;
    println!("{} idle sockets: {kb_per_socket:.1} KB each, from {empty_mb:.0} to {full_mb:.0} MB", flags.sockets);
    println!("one event to them all: {}", percentiles(&audience.terminal()?));

    // The publisher has a socket too.
    let expected = (flags.sockets as f64 + 1.0, flags.sockets as f64);
    eventually(|| {
        let metrics = Metrics::scrape(&server)?;
        let counted = (metrics.get("framewire_sockets")?, metrics.get("framewire_subscriptions")?);
        ensure!(counted == expected, "/metrics counts {counted:?} sockets and subscriptions, not {expected:?}");
        Ok(())
    })?;
    ensure!(kb_per_socket <= MAX_KB_PER_SOCKET, "an idle socket takes more than {MAX_KB_PER_SOCKET} KB");
    Ok(())
}
