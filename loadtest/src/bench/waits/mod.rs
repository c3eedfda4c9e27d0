//! What a user waits for besides the speed targets, each on a small and a large generated input.

mod chat;
mod clicks;
mod edits;
mod library;
mod objects;
mod results;
mod seeks;
mod start;

use anyhow::Result;
use clap::ValueEnum;
use loadtest::Server;

use super::Bench;
use super::report::Timings;
use super::row::Row;

/// More would take the whole scenario past five minutes.
const MAX_ROUNDS: u32 = 3;
/// Once this much has gone into one wait, it is not repeated.
const REPEAT_BUDGET_MS: f64 = 1500.0;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Part {
    /// From starting the server to the first mask.
    Startup,
    /// Loading each model, at each precision.
    Models,
    /// Cold and warm clicks, up to 4K frames and 48-megapixel photos.
    Clicks,
    /// Masks with very long outlines.
    Ragged,
    /// Propagating one object, and ten.
    Objects,
    /// The first token as a conversation grows.
    LongChats,
    /// One chat, and eight at once.
    ManyChats,
    /// Frames from short and long GOPs.
    Seeks,
    /// Queries and exports of a minute of results, and of an hour.
    Results,
    /// Reading a frame and making each kind of edit, after 100 edits and after 10,000.
    Edits,
    /// A library of 50 items, and of 5,000.
    Library,
}

impl Part {
    pub(super) fn measure(self, bench: &Bench) -> Result<Vec<Row>> {
        match self {
            Self::Startup => start::to_first_mask(bench),
            Self::Models => start::model_loads(bench),
            Self::Clicks => clicks::by_size(bench),
            Self::Ragged => clicks::ragged(bench),
            Self::Objects => objects::propagation(bench),
            Self::LongChats => chat::long(bench),
            Self::ManyChats => chat::concurrent(bench),
            Self::Seeks => seeks::by_gop(bench),
            Self::Results => results::by_length(bench),
            Self::Edits => edits::by_history(bench),
            Self::Library => library::by_size(bench),
        }
    }
}

fn rounds(bench: &Bench) -> u32 {
    bench.rounds.min(MAX_ROUNDS)
}

/// The median time of `action`, which is given the round's number.
fn median_ms<T>(bench: &Bench, mut action: impl FnMut(u32) -> Result<T>) -> Result<f64> {
    let mut timings = Timings::default();
    for round in 0..rounds(bench) {
        timings.time(|| action(round))?;
        if timings.0.iter().sum::<f64>() > REPEAT_BUDGET_MS {
            break;
        }
    }
    Ok(timings.median())
}

/// The time to a whole body, and its size. Only the first request is timed, since a cache may serve
/// the next.
fn download(server: &Server, work: &str, path: &str) -> Result<Row> {
    let mut timings = Timings::default();
    let size_kb = timings.time(|| server.get(path)?.successful())?.body.len().div_ceil(1000);
    Row::timed(format!("{work} ({size_kb} kB)"), timings.median(), server)
}
