//! Our timings and our peers' for one piece of work.

use std::collections::BTreeMap;

use anyhow::Result;
use loadtest::Server;

use super::peer::{Engine, Peer};
use super::report::Timings;
use super::row::Row;

#[derive(Default)]
pub struct Contest {
    pub ours: Timings,
    peers: BTreeMap<String, Timings>,
    int8_peer: Option<Timings>,
}

impl Contest {
    pub fn timings_of(&mut self, name: &str) -> &mut Timings {
        self.peers.entry(name.to_owned()).or_default()
    }

    pub fn record(&mut self, peer: &Peer, time_ms: f64) {
        let timings = match peer.engine {
            Engine::OnnxRuntimeInt8 => self.int8_peer.get_or_insert_default(),
            Engine::OnnxRuntime | Engine::PyTorch => self.timings_of(&peer.name),
        };
        timings.0.push(time_ms);
    }

    /// Our median beside the fastest peer's.
    pub fn row(&self, work: impl Into<String>, server: &Server) -> Result<Row> {
        let int8_ms = self.int8_peer.as_ref().map(Timings::median);
        let row = Row::timed(work, self.ours.median(), server)?.beside_int8(int8_ms);
        let medians = self.peers.iter().map(|(name, timings)| (name, timings.median()));
        Ok(match medians.min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((name, theirs_ms)) => row.beside(name, theirs_ms),
            None => row,
        })
    }
}
