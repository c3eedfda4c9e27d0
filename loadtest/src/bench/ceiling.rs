//! The best rates that the peers' libraries reach on this machine, and a row's share of them.

use std::fmt;

use anyhow::Result;
use serde_json::json;

use super::peer::{Engine, Peer};
use super::{Bench, number};

/// What the reference implementation does. Doing less can take a share past 100%.
#[derive(Clone, Copy)]
pub enum Work {
    Gflop(f64),
    /// Weights read from memory.
    Gb(f64),
}

#[derive(Clone, Copy, Default)]
pub struct Rates {
    f32_gflop_per_sec: f64,
    int8_gop_per_sec: f64,
    memory_gb_per_sec: f64,
}

impl Rates {
    pub fn share(self, work: Work, times_per_sec: f64) -> String {
        let percent = |amount: f64, ceiling: f64| 100.0 * amount * times_per_sec / ceiling;
        match work {
            Work::Gflop(gflop) => format!(
                "{:.0}% of int8, {:.0}% of f32",
                percent(gflop, self.int8_gop_per_sec),
                percent(gflop, self.f32_gflop_per_sec)
            ),
            Work::Gb(gb) => format!("{:.0}% of memory", percent(gb, self.memory_gb_per_sec)),
        }
    }
}

impl fmt::Display for Rates {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Ceiling: {:.0} GFLOP/s in f32, {:.0} GOP/s in int8, and {:.1} GB/s from memory.",
            self.f32_gflop_per_sec, self.int8_gop_per_sec, self.memory_gb_per_sec
        )
    }
}

#[derive(Default)]
pub struct Ceiling {
    /// Over the whole run, since a shared machine's speed drifts.
    pub best: Option<Rates>,
    peers: Vec<Peer>,
}

impl Ceiling {
    pub fn measure(&mut self, bench: &Bench) -> Result<()> {
        if self.peers.is_empty() {
            self.peers = Peer::start_all(bench, "ceiling.py", &[Engine::PyTorch])?;
        }
        for peer in &mut self.peers {
            let (reply, best) = (peer.call(&json!({ "op": "measure" }))?, self.best.unwrap_or_default());
            self.best = Some(Rates {
                f32_gflop_per_sec: best.f32_gflop_per_sec.max(number(&reply, "f32_gflop_per_sec")?),
                int8_gop_per_sec: best.int8_gop_per_sec.max(number(&reply, "int8_gop_per_sec")?),
                memory_gb_per_sec: best.memory_gb_per_sec.max(number(&reply, "memory_gb_per_sec")?),
            });
        }
        Ok(())
    }
}
