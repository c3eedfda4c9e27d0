//! Click-to-mask over the socket. The peers time their networks alone; our times are whole round
//! trips, with frame decoding, RLE and polygons.

use anyhow::{Context, Result, ensure};
use loadtest::Socket;
use serde_json::{Value, json};

use super::peer::Peer;
use super::report::Timings;
use super::{Bench, save_frame};

const WARM_CLICKS_PER_ROUND: u32 = 10;
const MEMORY_FRAMES: u64 = 50;

/// A different place for each `number`, spread over the middle of the picture.
fn point(media: &Value, number: u32) -> (f64, f64) {
    let spread =
        |side: &str, step: f64| media[side].as_f64().unwrap_or(0.0) * (0.2 + 0.6 * (f64::from(number) * step).fract());
    (spread("width", 0.754_877), spread("height", 0.569_840))
}

pub fn request(media: &Value, frame: u64, number: u32, draft: bool) -> Value {
    let (x, y) = point(media, number);
    json!({ "op": "suggest", "media": media["id"], "frame": frame, "points": [{ "x": x, "y": y, "label": 1 }], "draft": draft })
}

pub fn click(socket: &mut Socket, request: Value) -> Result<()> {
    let replies = socket.replies(request)?;
    ensure!(replies.iter().any(|reply| reply["stage"] == "final"), "no mask came: {:?}", replies.last());
    Ok(())
}

pub fn latency(bench: &Bench) -> Result<()> {
    let server = bench.server()?;
    let (id, media) = server.upload(&bench.video(&server)?)?;
    let frames = media["frames"].as_u64().context("no frames")?;
    ensure!(frames > 2 * u64::from(bench.rounds), "each round needs two frames of its own");
    let mut peers = Peer::start_all(bench, "sam2.py", &["onnxruntime", "pytorch"])?;
    let mut socket = server.socket()?;
    click(&mut socket, request(&media, 0, 0, true))?;

    let [mut warm, mut cold, mut draft] = <[Timings; 3]>::default();
    let (mut peers_warm, mut peers_cold) =
        (vec![Timings::default(); peers.len()], vec![Timings::default(); peers.len()]);
    for round in 0..bench.rounds {
        // Someone who clicks is looking at the frame, so it has been fetched already.
        let frame = 1 + u64::from(round) * (frames - 1) / u64::from(bench.rounds);
        let picture = save_frame(&server, &id, frame)?;
        let numbers = round * WARM_CLICKS_PER_ROUND..(round + 1) * WARM_CLICKS_PER_ROUND;
        cold.time(|| click(&mut socket, request(&media, frame, round, false)))?;
        for number in numbers.clone() {
            warm.time(|| click(&mut socket, request(&media, frame, number, true)))?;
        }
        let drafted = draft.time(|| {
            let id = socket.start(request(&media, frame + 1, round, true))?;
            ensure!(socket.receive()?["stage"] == "draft", "the first reply is not a draft");
            Ok(id)
        })?;
        socket.until_terminal("id", drafted)?;

        for ((peer, warm), cold) in peers.iter_mut().zip(&mut peers_warm).zip(&mut peers_cold) {
            let encode_ms = peer.time(&json!({ "op": "encode", "image": picture }))?;
            for (x, y) in numbers.clone().map(|number| point(&media, number)) {
                warm.0.push(peer.time(&json!({ "op": "click", "x": x, "y": y }))?);
            }
            cold.0.push(encode_ms + warm.0[numbers.start as usize]);
        }
    }
    let names = || peers.iter().map(|peer| &*peer.name);
    warm.print("warm click", names().zip(&peers_warm));
    cold.print("cold click, draft: false", names().zip(&peers_cold));
    draft.print("cold click, to the draft mask", names().zip(&peers_cold));
    Ok(())
}

pub fn memory(bench: &Bench) -> Result<()> {
    let server = bench.server()?;
    let (_, media) = server.upload(&bench.video(&server)?)?;
    let frames = media["frames"].as_u64().context("no frames")?;
    let mut socket = server.socket()?;
    for step in 0..MEMORY_FRAMES {
        click(&mut socket, request(&media, step * frames / MEMORY_FRAMES, step as u32, true))?;
    }
    println!("peak memory after clicking {MEMORY_FRAMES} frames: {:.0} MB", server.peak_memory_mb()?);
    Ok(())
}
