//! Mask tracking. PyTorch times its network alone; our times include decoding, RLE and storing.

use anyhow::{Context, Result};
use loadtest::{Socket, ffmpeg};
use serde_json::{Value, json};

use super::peer::Peer;
use super::report::Timings;
use super::{Bench, save_frame};

/// The model's memory is full from this frame on.
const FIRST_TIMED_FRAME: u64 = 7;

fn boxes(media: &Value, count: usize) -> Vec<[f64; 4]> {
    let [width, height] = ["width", "height"].map(|side| media[side].as_f64().unwrap_or(0.0));
    [0.35, 0.05, 0.65][..count]
        .iter()
        .map(|left| [left * width, 0.2 * height, (left + 0.3) * width, 0.8 * height])
        .collect()
}

/// Starts a job, and subscribes to it.
fn start(socket: &mut Socket, media: &Value, boxes: &[[f64; 4]], quality: &str, last: u64) -> Result<()> {
    let objects: Vec<_> =
        boxes.iter().map(|bounds| json!({ "label": "object", "prompts": [{ "frame": 0, "box": bounds }] })).collect();
    let queued = socket.call(
        json!({ "op": "propagate", "media": media["id"], "objects": objects, "quality": quality, "last": last }),
    )?;
    socket.subscribe(&format!("job/{}", queued["job"].as_str().context("no job")?)).map(drop)
}

fn wait_for_frame(socket: &mut Socket, frame: u64) -> Result<()> {
    loop {
        let event = socket.receive()?;
        anyhow::ensure!(event["type"] != "failed", "{event}");
        if event["frame"] == frame {
            return Ok(());
        }
    }
}

pub fn speed(bench: &Bench) -> Result<()> {
    let server = bench.server()?;
    let ((id, media), mut socket) = (server.upload(&bench.video(&server)?)?, server.socket()?);
    let mut peers = Peer::start_all(bench, "sam2_video.py", &["pytorch"])?;
    let end = FIRST_TIMED_FRAME + u64::from(bench.rounds);
    let images = (0..end).map(|frame| save_frame(&server, &id, frame)).collect::<Result<Vec<_>>>()?;
    for (quality, side, count) in [("draft", 512, 1), ("draft", 512, 3), ("full", 1024, 1), ("full", 1024, 3)] {
        let (boxes, mut ours, mut theirs) = (boxes(&media, count), Timings::default(), Timings::default());
        start(&mut socket, &media, &boxes, quality, end - 1)?;
        wait_for_frame(&mut socket, FIRST_TIMED_FRAME - 1)?;
        (FIRST_TIMED_FRAME..end).try_for_each(|frame| ours.time(|| wait_for_frame(&mut socket, frame)))?;
        for peer in &mut peers {
            theirs.0.push(peer.time(
                &json!({ "op": "track", "images": images, "side": side, "boxes": boxes, "skipped": FIRST_TIMED_FRAME }),
            )?);
        }
        ours.print(
            &format!("a frame at {quality}, {count} of 3 objects"),
            peers.iter().map(|peer| (&*peer.name, &theirs)),
        );
    }
    println!("peak memory: {:.0} MB", server.peak_memory_mb()?);
    Ok(())
}

pub fn memory(bench: &Bench) -> Result<()> {
    let server = bench.server()?;
    ffmpeg(
        "-stream_loop -1 -i {} -frames:v 1100 -an -c copy {}",
        &[&bench.video(&server)?, &server.scratch("long.mp4")],
    )?;
    let ((_, media), mut socket) = (server.upload(&server.scratch("long.mp4"))?, server.socket()?);
    start(&mut socket, &media, &boxes(&media, 1), "draft", 1050)?;
    for frame in [100, 1000] {
        wait_for_frame(&mut socket, frame)?;
        println!("memory at frame {frame}: {:.0} MB, peak {:.0} MB", server.memory_mb()?, server.peak_memory_mb()?);
    }
    Ok(())
}
