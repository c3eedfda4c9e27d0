//! Sockets that come and go without a goodbye must leave nothing behind.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use loadtest::{Metrics, Server};
use serde_json::json;
use socket2::SockRef;

use super::parts::process::descriptor_count;
use super::parts::report::{Timings, percentiles};
use super::parts::wire::Wire;
use super::parts::workers::in_parallel;
use super::parts::{eventually, start_server};

const GAUGES: [&str; 4] = ["framewire_sockets", "framewire_subscriptions", "framewire_topics", "framewire_tasks"];
/// Enough to page in the code and each thread's heap.
const WARM_UP_CYCLES: usize = 500;
/// What the allocator may keep of the memory that was freed.
const MAX_RETAINED_MB: f64 = 16.0;
const START_UP_PAUSE: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Flags {
    #[arg(long, default_value_t = 100_000)]
    cycles: usize,
    /// How many cycles are under way at once.
    #[arg(long, default_value_t = 8)]
    clients: usize,
}

pub fn run(flags: &Flags) -> Result<()> {
    let server = start_server(&[("replay_secs", "1"), ("terminal_secs", "2")])?;
    // What start-up and the first scrape open for good belongs to the baseline.
    census(&server)?;
    std::thread::sleep(START_UP_PAUSE);
    let baseline = census(&server)?;
    churn(&server, WARM_UP_CYCLES, flags.clients)?;
    let baseline_mb = server.memory_mb()?;

    println!("{} cycles: {}", flags.cycles, percentiles(&churn(&server, flags.cycles, flags.clients)?));
    eventually(|| {
        for ((name, count), (_, before)) in census(&server)?.into_iter().zip(&baseline) {
            ensure!(count <= *before, "{name} is at {count}, and was at {before} before the churn");
        }
        Ok(())
    })?;
    println!("back at the baseline: {baseline:?}");
    let final_mb = eventually(|| {
        // The allocator gives pages back only while it is in use.
        server.get("/healthz")?;
        let memory_mb = server.memory_mb()?;
        ensure!(memory_mb <= baseline_mb + MAX_RETAINED_MB, "memory rose from {baseline_mb:.0} to {memory_mb:.0} MB");
        Ok(memory_mb)
    })?;
    println!(
        "memory: {baseline_mb:.0} MB before, {:.0} MB at its peak, {final_mb:.0} MB after",
        server.peak_memory_mb()?
    );
    Ok(())
}

fn census(server: &Server) -> Result<Vec<(&'static str, f64)>> {
    let mut counts = vec![("descriptors", descriptor_count(server.process_id())? as f64)];
    let metrics = Metrics::scrape(server)?;
    for name in GAUGES {
        counts.push((name, metrics.get(name)?));
    }
    Ok(counts)
}

fn churn(server: &Server, cycles: usize, clients: usize) -> Result<Timings> {
    let per_client = in_parallel(clients, |client| {
        let mut timings = Timings::default();
        for number in (client..cycles).step_by(clients) {
            timings.time(|| cycle(&server.address, number))?;
        }
        Ok(timings.0)
    })?;
    Ok(Timings(per_client.concat()))
}

/// The bits of `number` choose how the socket is used and how it is abandoned.
fn cycle(address: &str, number: usize) -> Result<()> {
    let [has_own_topic, waits_for_reply, publishes, is_terminal, resets] =
        [0, 1, 2, 3, 4].map(|bit| (number >> bit) & 1 == 1);
    let topic = if has_own_topic { format!("app/{number}") } else { "app/shared".to_owned() };
    let mut wire = Wire::connect(address)?;
    let subscribe = json!({ "op": "subscribe", "topic": topic });
    if waits_for_reply {
        wire.call(subscribe)?;
    } else {
        wire.send(&subscribe, 1)?;
    }
    if publishes {
        wire.send(&json!({ "op": "publish", "topic": topic, "data": number, "terminal": is_terminal }), 1)?;
    }
    if resets {
        SockRef::from(&wire.stream).set_linger(Some(Duration::ZERO))?;
    }
    Ok(())
}
