//! Mask tracking. PyTorch times its network alone; our times include decoding, RLE and storing.

use anyhow::{Result, ensure};
use loadtest::Socket;
use serde_json::{Value, json};

use super::ceiling::Work;
use super::contest::Contest;
use super::inputs::save_frame;
use super::jobs::Job;
use super::peer::{Engine, Peer};
use super::report::Timings;
use super::row::{Findings, Row};
use super::{Bench, click};

/// The model's memory is full from this frame on.
const FIRST_TIMED_FRAME: u64 = 7;
const TIMED_FRAMES_PER_JOB: u64 = 2;

/// Attending over seven memories in four layers, and encoding one more.
const FULL_MEMORY_GFLOP: f64 = 617.0;
const DRAFT_MEMORY_GFLOP: f64 = 51.0;

/// Tall boxes: one in the middle, and the others spread across the picture.
fn boxes(media: &Value, count: u32) -> Vec<[f64; 4]> {
    let [width, height] = ["width", "height"].map(|side| media[side].as_f64().unwrap_or(0.0));
    (0..count)
        .map(|index| 0.7 * (0.5 + f64::from(index) / f64::from(count)).fract())
        .map(|left| [left * width, 0.2 * height, (left + 0.3) * width, 0.8 * height])
        .collect()
}

pub fn start(socket: &mut Socket, media: &Value, object_count: u32, quality: &str) -> Result<Job> {
    let objects: Vec<_> = boxes(media, object_count)
        .iter()
        .map(|bounds| json!({ "label": "object", "prompts": [{ "frame": 0, "box": bounds }] }))
        .collect();
    Job::start(socket, json!({ "op": "propagate", "media": media["id"], "objects": objects, "quality": quality }))
}

pub fn wait_for_frame(socket: &mut Socket, job: &Job, frame: u64) -> Result<()> {
    loop {
        let event = socket.receive_where(|event| event["topic"] == job.topic)?;
        ensure!(event["type"] != "failed" && event["type"] != "done", "frame {frame} did not come: {event}");
        if event["frame"] == frame {
            return Ok(());
        }
    }
}

/// Times some frames once the memory is full, and then cancels the job.
pub fn time_frames(socket: &mut Socket, job: Job, timings: &mut Timings) -> Result<()> {
    wait_for_frame(socket, &job, FIRST_TIMED_FRAME - 1)?;
    for frame in FIRST_TIMED_FRAME..FIRST_TIMED_FRAME + TIMED_FRAMES_PER_JOB {
        timings.time(|| wait_for_frame(socket, &job, frame))?;
    }
    job.cancel(socket)
}

pub fn speed(bench: &Bench, object_counts: &[u32]) -> Result<Findings> {
    let (mut peers, mut rows) = (Peer::start_all(bench, "sam2_video.py", &[Engine::PyTorch])?, Vec::new());
    for (quality, side, one_object_gflop) in
        [("full", 1024, click::FULL_GFLOP + FULL_MEMORY_GFLOP), ("draft", 512, click::DRAFT_GFLOP + DRAFT_MEMORY_GFLOP)]
    {
        for &count in object_counts {
            let server = bench.server()?;
            let ((id, media), mut socket) = (server.upload(&bench.video()?)?, server.socket()?);
            let images = (0..FIRST_TIMED_FRAME + u64::from(bench.rounds))
                .map(|frame| save_frame(&server, &id, frame))
                .collect::<Result<Vec<_>>>()?;
            let fill_memory = json!({
                "op": "start", "images": images, "side": side,
                "boxes": boxes(&media, count), "skipped": FIRST_TIMED_FRAME,
            });
            for peer in &mut peers {
                peer.call(&fill_memory)?;
            }
            // The peer goes on by a frame in each round. A job cannot stand still, so ours starts again.
            let mut contest = Contest::default();
            for _ in 0..bench.rounds {
                let job = start(&mut socket, &media, count, quality)?;
                time_frames(&mut socket, job, &mut contest.ours)?;
                for peer in &mut peers {
                    let frame_ms = peer.time(&json!({ "op": "step" }))?;
                    contest.record(peer, frame_ms);
                }
            }
            let work = format!("Propagation, a frame at `{quality}` ({side} px)");
            rows.push(match count {
                1 => contest.row(work, &server)?.goal(1.7, 2.5).nominal(Work::Gflop(one_object_gflop)),
                _ => contest.row(format!("{work}, {count} objects"), &server)?,
            });
        }
    }
    Ok(rows.into())
}

pub fn memory(bench: &Bench) -> Result<Findings> {
    let server = bench.server()?;
    let video =
        bench.generate("1100-frames.mp4", "-stream_loop -1 -i {} -frames:v 1100 -an -c copy", &[&bench.video()?])?;
    let ((_, media), mut socket, mut rows) = (server.upload(&video)?, server.socket()?, Vec::new());
    let job = start(&mut socket, &media, 1, "draft")?;
    for frames in [0..100, 100..1000] {
        let (end, mut timings) = (frames.end, Timings::default());
        for frame in frames {
            timings.time(|| wait_for_frame(&mut socket, &job, frame))?;
        }
        let work = format!("A frame at `draft`, up to frame {end}, with {:.0} MB there", server.memory_mb()?);
        rows.push(Row::timed(work, timings.median(), &server)?);
    }
    Ok(rows.into())
}
