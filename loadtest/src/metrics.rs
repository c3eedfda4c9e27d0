//! One reading of `/metrics`.

use std::collections::BTreeMap;

use crate::Server;
use anyhow::{Context, Result};

/// By a series' name, with its labels as written.
pub struct Metrics(BTreeMap<String, f64>);

impl Metrics {
    pub fn scrape(server: &Server) -> Result<Self> {
        let page = String::from_utf8(server.get("/metrics")?.successful()?.body)?;
        let series = page.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
            let (name, value) = line.rsplit_once(' ')?;
            Some((name.to_owned(), value.parse::<f64>().ok()?))
        });
        Ok(Self(series.collect()))
    }

    pub fn get(&self, series: &str) -> Result<f64> {
        self.0.get(series).copied().with_context(|| format!("/metrics has no {series}"))
    }

    /// Each series of `name`, as its labels in braces and its value.
    pub fn labelled(&self, name: &str) -> Vec<(&str, f64)> {
        let series = self.0.iter().filter_map(|(series, value)| Some((series.strip_prefix(name)?, *value)));
        series.filter(|(labels, _)| labels.starts_with('{')).collect()
    }
}
