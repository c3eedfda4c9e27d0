//! Percentiles, and verdicts on timing limits.

use std::time::Duration;

use anyhow::{Result, ensure};

pub use crate::bench::report::Timings;

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

pub fn percentiles(timings: &Timings) -> String {
    let [p50, p95, p99, max] = [50, 95, 99, 100].map(|percent| timings.percentile(percent));
    format!("p50 {p50:.2}, p95 {p95:.2}, p99 {p99:.2}, max {max:.2} ms ({} samples)", timings.0.len())
}

/// The median of figures that are not times.
pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    Timings(figures.into_iter().collect()).median()
}

/// A missed limit fails the run only at its end, so that every figure is printed first.
pub struct TimingLimits {
    are_enforced: bool,
    missed: Vec<String>,
}

impl TimingLimits {
    pub fn enforced() -> Self {
        Self { are_enforced: true, missed: Vec::new() }
    }

    /// For runs that are too short, or on a machine that is too busy, for times to mean anything.
    pub fn ignored() -> Self {
        Self { are_enforced: false, missed: Vec::new() }
    }

    pub fn under(&mut self, what: &str, figure: f64, limit: f64) {
        self.judge(figure < limit, format!("{what} is {figure:.2}, and must be under {limit:.2}"));
    }

    pub fn at_most(&mut self, what: &str, figure: f64, limit: f64) {
        self.judge(figure <= limit, format!("{what} is {figure:.2}, and must be at most {limit:.2}"));
    }

    pub fn at_least(&mut self, what: &str, figure: f64, limit: f64) {
        self.judge(figure >= limit, format!("{what} is {figure:.2}, and must be at least {limit:.2}"));
    }

    fn judge(&mut self, is_met: bool, verdict: String) {
        if self.are_enforced {
            println!("{}: {verdict}", if is_met { "met" } else { "MISSED" });
            if !is_met {
                self.missed.push(verdict);
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.missed.is_empty(), "limits were missed: {}", self.missed.join("; "));
        Ok(())
    }
}
