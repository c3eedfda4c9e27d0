//! Reading a frame and editing a layer, as its history grows.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::bench::report::Timings;
use crate::bench::row::Row;

const EDITS_PER_ROUND: u32 = 10;
const FEW_EDITS: u32 = 100;
const MANY_EDITS: u32 = 10_000;
/// Each figure is the median of this many rounds, which follow the edits that it is named for.
const TIMED_ROUNDS: u32 = 15;
/// How many times as long the work may take after many edits.
const FLOOR: f64 = 1.5;
const TARGET: f64 = 1.1;

type Times = BTreeMap<&'static str, Timings>;

pub fn by_history(bench: &Bench) -> Result<Vec<Row>> {
    let server = bench.server()?;
    let ((media, _), mut socket) = (server.upload(&bench.pan("coffee.png", 72, 300, 30)?)?, server.socket()?);
    let layer = socket.call(json!({ "op": "layer.create", "media": media, "name": "Edits" }))?["layer"].clone();
    let frame_path = format!("/v1/layers/{}/results?first=1&last=1", layer.as_str().unwrap_or_default());
    let start = json!({ "op": "object.set", "layer": layer, "frame": 0, "label": "cup", "box": [1, 1, 9, 9] });
    let track = socket.call(start.clone())?["track"].clone();
    let draw =
        |frame: u32| json!({ "op": "object.set", "layer": layer, "frame": frame, "track": track, "box": [2, 2, 9, 9] });

    let (mut few, mut many) = (Times::new(), Times::new());
    let (first_few, first_many) = (FEW_EDITS / EDITS_PER_ROUND, MANY_EDITS / EDITS_PER_ROUND);
    for round in 0..first_many + TIMED_ROUNDS {
        let mut untimed = Times::new();
        let times = match round {
            _ if round >= first_many => &mut many,
            _ if (first_few..first_few + TIMED_ROUNDS).contains(&round) => &mut few,
            _ => &mut untimed,
        };
        let mut call =
            |work: &'static str, request: Value| times.entry(work).or_default().time(|| socket.call(request));
        for frame in 1..=4 {
            call("drawing a box", draw(frame))?;
        }
        call("removing a box", json!({ "op": "object.delete", "layer": layer, "frame": 4, "track": track }))?;
        call(
            "naming a track",
            json!({ "op": "track.update", "layer": layer, "track": track, "name": round.to_string() }),
        )?;
        let split =
            call("splitting a track", json!({ "op": "track.split", "layer": layer, "track": track, "frame": 1 }))?;
        call(
            "merging tracks",
            json!({ "op": "track.merge", "layer": layer, "tracks": [split["track"]], "into": track }),
        )?;
        call("undo", json!({ "op": "undo", "media": media }))?;
        call("redo", json!({ "op": "redo", "media": media }))?;
        let started = call("starting a track", start.clone())?;
        call("deleting a track", json!({ "op": "track.delete", "layer": layer, "track": started["track"] }))?;
        times.entry("reading a frame").or_default().time(|| server.get_json(&frame_path))?;
    }

    let mut rows = Vec::new();
    for (work, timings) in many {
        let row = Row::timed(format!("After {MANY_EDITS} edits: {work}"), timings.median(), &server)?;
        rows.push(row.beside(&format!("after {FEW_EDITS}"), few[work].median()).goal(1.0 / FLOOR, 1.0 / TARGET));
    }
    Ok(rows)
}
