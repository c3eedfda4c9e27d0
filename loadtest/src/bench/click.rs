//! Click-to-mask over the socket. The peers time their networks alone; our times are whole round
//! trips, with frame decoding, RLE and polygons.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use loadtest::Socket;
use serde_json::{Value, json};

use super::ceiling::Work;
use super::contest::Contest;
use super::inputs::save_frame;
use super::jobs::{Job, analyze};
use super::peer::{Engine, Peer};
use super::report::{Timings, elapsed_ms};
use super::row::{Findings, Row};
use super::{Bench, accuracy, number};

const WARM_CLICKS_PER_ROUND: u32 = 10;
const HOVERS_PER_ROUND: u32 = 50;
/// About the pace of a hover preview.
const HOVER_INTERVAL: Duration = Duration::from_millis(40);
const MEMORY_FRAMES: u64 = 50;

const DECODER_GFLOP: f64 = 3.6;
const ENCODER_GFLOP: f64 = 293.0;
/// The part of that which grows with the square of the picture's area.
const GLOBAL_ATTENTION_GFLOP: f64 = 77.0;
/// A frame's encoding and one mask, at 1024 px and at 512 px.
pub const FULL_GFLOP: f64 = ENCODER_GFLOP + DECODER_GFLOP;
pub const DRAFT_GFLOP: f64 = (FULL_GFLOP - GLOBAL_ATTENTION_GFLOP) / 4.0 + GLOBAL_ATTENTION_GFLOP / 16.0;

/// One point, in a different place for each `index`, spread over the middle of the picture.
fn points(media: &Value, index: u32) -> Value {
    let spread =
        |side: &str, step: f64| media[side].as_f64().unwrap_or(0.0) * (0.2 + 0.6 * (f64::from(index) * step).fract());
    json!([{ "x": spread("width", 0.754_877), "y": spread("height", 0.569_840), "label": 1 }])
}

pub fn request(media: &Value, frame: u64, index: u32, draft: bool) -> Value {
    json!({ "op": "suggest", "media": media["id"], "frame": frame, "points": points(media, index), "draft": draft })
}

/// Returns the final masks.
pub fn click(socket: &mut Socket, request: Value) -> Result<Vec<Value>> {
    final_masks(socket.replies(request)?)
}

fn final_masks(mut replies: Vec<Value>) -> Result<Vec<Value>> {
    ensure!(replies.iter().any(|reply| reply["stage"] == "final"), "no mask came: {:?}", replies.last());
    replies.retain(|reply| reply["stage"] == "final");
    Ok(replies)
}

/// Clicks on a frame that is not encoded yet. Returns the milliseconds from `started` to the draft
/// mask, and to the final one.
pub fn draft_and_final_ms(socket: &mut Socket, request: Value, started: Instant) -> Result<(f64, f64)> {
    let id = socket.start(request)?;
    let first = socket.receive_where(|reply| reply["id"] == id)?;
    let draft_ms = elapsed_ms(started);
    ensure!(first["stage"] == "draft", "the first reply is not a draft: {first}");
    final_masks(socket.until_terminal("id", id)?)?;
    Ok((draft_ms, elapsed_ms(started)))
}

pub fn latency(bench: &Bench) -> Result<Findings> {
    let server = bench.server()?;
    let (id, media) = server.upload(&bench.video()?)?;
    let frames = number(&media, "frames")? as u64;
    ensure!(frames > 2 * u64::from(bench.rounds), "each round needs two frames of its own");
    let mut peers = Peer::start_all(bench, "sam2.py", &Engine::ALL)?;
    let mut socket = server.socket()?;
    click(&mut socket, request(&media, 0, 0, true))?;

    let [mut warm, mut cold, mut draft] = <[Contest; 3]>::default();
    for round in 0..bench.rounds {
        // Someone who clicks is looking at the frame, so it has been fetched already.
        let frame = 1 + u64::from(round) * (frames - 1) / u64::from(bench.rounds);
        let picture = save_frame(&server, &id, frame)?;
        let indices = round * WARM_CLICKS_PER_ROUND..(round + 1) * WARM_CLICKS_PER_ROUND;
        cold.ours.time(|| click(&mut socket, request(&media, frame, round, false)))?;
        for index in indices.clone() {
            warm.ours.time(|| click(&mut socket, request(&media, frame, index, true)))?;
        }
        draft.ours.0.push(draft_and_final_ms(&mut socket, request(&media, frame + 1, round, true), Instant::now())?.0);

        for peer in &mut peers {
            let encode_ms = peer.time(&json!({ "op": "encode", "image": picture }))?;
            for index in indices.clone() {
                let click_ms = peer.time(&json!({ "op": "click", "points": points(&media, index) }))?;
                warm.record(peer, click_ms);
                if index == indices.start {
                    cold.record(peer, encode_ms + click_ms);
                    // They have no draft.
                    draft.record(peer, encode_ms + click_ms);
                }
            }
        }
    }
    let rows = vec![
        warm.row("Warm click", &server)?.goal(1.6, 2.5).nominal(Work::Gflop(DECODER_GFLOP)),
        cold.row("Cold click with `draft: false`", &server)?.goal(1.5, 2.0).nominal(Work::Gflop(FULL_GFLOP)),
        draft.row("Cold click, to the draft mask", &server)?.goal(6.0, 8.0).nominal(Work::Gflop(DRAFT_GFLOP)),
    ];
    Ok(Findings { rows, checks: vec![accuracy::masks(&server, &mut peers)?] })
}

pub fn during_a_job(bench: &Bench) -> Result<Findings> {
    let server = bench.server()?;
    let ((id, media), mut socket) = (server.upload(&bench.video()?)?, server.socket()?);
    // These load both models.
    analyze(&mut socket, json!({ "media": id, "preset": "fast", "stride": 10_000 }))?;
    click(&mut socket, request(&media, 0, 0, false))?;
    let hover = |socket: &mut Socket, timings: &mut Timings| -> Result<()> {
        for index in 0..HOVERS_PER_ROUND {
            std::thread::sleep(HOVER_INTERVAL);
            timings.time(|| click(socket, request(&media, 0, index, false)))?;
        }
        Ok(())
    };
    let [mut idle, mut busy] = <[Timings; 2]>::default();
    for _ in 0..bench.rounds {
        hover(&mut socket, &mut idle)?;
        let job = Job::start(&mut socket, json!({ "op": "analyze", "media": id, "preset": "accurate" }))?;
        hover(&mut socket, &mut busy)?;
        job.cancel(&mut socket)?;
    }
    let row = Row::timed("Warm click while a job runs, p95", busy.percentile(95), &server)?;
    Ok(vec![row.beside("The same when idle", idle.percentile(95)).goal(1.0 / 3.0, 1.0 / 2.0)].into())
}

pub fn memory(bench: &Bench) -> Result<Findings> {
    let server = bench.server()?;
    let (_, media) = server.upload(&bench.video()?)?;
    let frames = number(&media, "frames")? as u64;
    let (mut socket, mut clicks) = (server.socket()?, Timings::default());
    for step in 0..MEMORY_FRAMES {
        clicks.time(|| click(&mut socket, request(&media, step * frames / MEMORY_FRAMES, step as u32, true)))?;
    }
    Ok(vec![Row::timed(format!("A cold click on each of {MEMORY_FRAMES} frames"), clicks.median(), &server)?].into())
}
