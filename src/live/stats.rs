//! A source's rates, drops and latency.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::source::Source;
use crate::hub::Kind;
use crate::protocol::LiveStats;

const INTERVAL: Duration = Duration::from_secs(1);
/// Long enough to hold a few results of the slowest preset.
const WINDOW: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Stats {
    pub dropped: u64,
    pub failed: u64,
    received: u64,
    analysed: u64,
    /// When each recent frame was done, its latency, and its time on the cores.
    recent: VecDeque<(Instant, Duration, Duration)>,
}

impl Stats {
    /// Returns how many came before it.
    pub fn count_received(&mut self) -> u64 {
        self.received += 1;
        self.received - 1
    }

    pub fn count_analysed(&mut self, latency: Duration, computing: Duration) {
        self.analysed += 1;
        self.recent.push_back((Instant::now(), latency, computing));
    }
}

pub async fn report(source: &Source) {
    // The counts of received and analysed frames at each recent report.
    let mut earlier = VecDeque::from([(Instant::now(), 0, 0)]);
    loop {
        tokio::time::sleep(INTERVAL).await;
        let mut stats = source.stats.lock();
        let Stats { dropped, failed, received, analysed, .. } = *stats;
        while earlier.len() > (WINDOW.as_secs() / INTERVAL.as_secs()) as usize {
            earlier.pop_front();
        }
        let (since, received_before, analysed_before) = earlier[0];
        earlier.push_back((Instant::now(), received, analysed));
        stats.recent.retain(|(done, ..)| *done >= since);
        let (mut latencies, mut computing): (Vec<_>, Vec<_>) =
            stats.recent.iter().map(|(_, latency, computing)| (*latency, *computing)).unzip();
        drop(stats);
        let per_sec = |count: u64| count as f64 / since.elapsed().as_secs_f64();
        let report = LiveStats {
            input_fps: per_sec(received - received_before),
            analysed_fps: per_sec(analysed - analysed_before),
            received,
            analysed,
            dropped,
            failed,
            latency_ms: percentile_ms(&mut latencies, 50),
            latency_p95_ms: percentile_ms(&mut latencies, 95),
            detection_ms: percentile_ms(&mut computing, 50),
        };
        source.publish(Kind::Stats, &report);
    }
}

/// Zero where there are none.
fn percentile_ms(times: &mut [Duration], percent: usize) -> f64 {
    times.sort_unstable();
    times.get(times.len() * percent / 100).map_or(0.0, |time| time.as_secs_f64() * 1000.0)
}
