//! Ranges and fan-out, as the load generator measures them.

use anyhow::Result;

use super::Bench;
use super::row::{Findings, Row, Unit};

/// The floor and the target for ranges, beside nginx.
const RANGES_GOAL: (f64, f64) = (0.8, 1.0);
const FAN_OUT_GOAL: (f64, f64) = (1.0, 2.0);

pub fn speed(bench: &Bench) -> Result<Findings> {
    // The load generator measures these only beside their peers.
    let Some(python) = &bench.python else { return Ok(Findings::default()) };
    let to_row = |measured: crate::load::Row| {
        let (floor, target) = if measured.peer_name.contains("nginx") { RANGES_GOAL } else { FAN_OUT_GOAL };
        Row::new(measured.work, Unit::Rate(measured.unit), measured.ours, measured.peak_memory_mb)
            .beside(&measured.peer_name, measured.peer)
            .goal(floor, target)
    };
    Ok(crate::load::rows(python)?.into_iter().map(to_row).collect::<Vec<_>>().into())
}
