//! Timings and how they are printed.

use std::time::Instant;

use anyhow::Result;

/// Samples in milliseconds.
#[derive(Clone, Default)]
pub struct Timings(pub Vec<f64>);

impl Timings {
    pub fn time<T>(&mut self, action: impl FnOnce() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let value = action()?;
        self.0.push(started.elapsed().as_secs_f64() * 1000.0);
        Ok(value)
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// Prints our timings, then each peer's with how many times faster we are.
    pub fn print<'a>(&self, work: &str, peers: impl IntoIterator<Item = (&'a str, &'a Timings)>) {
        println!(
            "{work}: median {:.1} ms, p95 {:.1} ms ({} samples)",
            self.median(),
            self.percentile(95),
            self.0.len()
        );
        for (name, theirs) in peers {
            println!("    {:5.2}x  {name}: median {:.1} ms", theirs.median() / self.median(), theirs.median());
        }
    }
}
