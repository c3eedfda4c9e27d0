//! Timings, and how figures and tables are printed.

use std::time::Instant;

use anyhow::Result;

/// Samples in milliseconds.
#[derive(Clone, Default)]
pub struct Timings(pub Vec<f64>);

impl Timings {
    pub fn time<T>(&mut self, action: impl FnOnce() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let value = action()?;
        self.0.push(elapsed_ms(started));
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
}

pub fn elapsed_ms(started: Instant) -> f64 {
    started.elapsed().as_secs_f64() * 1000.0
}

/// About three significant digits, without dropping whole ones.
pub fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().filter(|limit| value.abs() < *limit).count();
    format!("{value:.decimals$}")
}

/// Prints a Markdown table, without the columns that are empty throughout.
pub fn print_table<const COLUMNS: usize>(headings: [&str; COLUMNS], rows: &[[String; COLUMNS]]) {
    let used: Vec<_> = (0..COLUMNS).filter(|column| rows.iter().any(|row| !row[*column].is_empty())).collect();
    if used.is_empty() {
        return;
    }
    let print = |cells: [&str; COLUMNS]| {
        println!("| {} |", used.iter().map(|column| cells[*column]).collect::<Vec<_>>().join(" | "));
    };
    print(headings);
    print(["---"; COLUMNS]);
    for row in rows {
        print(row.each_ref().map(String::as_str));
    }
    println!();
}
