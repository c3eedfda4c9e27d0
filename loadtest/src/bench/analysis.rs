//! Analysis jobs over the socket. The peers time their networks alone; our times include decoding,
//! tracking and storing.

use anyhow::{Context, Result};
use loadtest::{Server, Socket, ffmpeg};
use serde_json::{Value, json};

use super::peer::Peer;
use super::report::Timings;
use super::{Bench, click, save_frame};

const DETECTIONS_PER_ROUND: u64 = 10;
const CLICKS: u32 = 200;
/// About the pace of a hover preview.
const CLICK_INTERVAL: std::time::Duration = std::time::Duration::from_millis(40);

/// Runs a job to its end, and returns its layer.
fn analyze(socket: &mut Socket, mut request: Value) -> Result<Value> {
    request["op"] = "analyze".into();
    let mut queued = socket.call(request)?;
    socket.follow_job(&queued["job"])?;
    Ok(queued["layer"].take())
}

pub fn speed(bench: &Bench) -> Result<()> {
    let server = bench.server()?;
    let ((id, media), mut socket) = (server.upload(&bench.video(&server)?)?, server.socket()?);
    let mut peers = Peer::start_all(bench, "detr.py", &["onnxruntime", "pytorch"])?;
    let end = server.get_json(&format!("/v1/media/{id}/timestamps"))?["times"][DETECTIONS_PER_ROUND as usize].take();
    let (request, picture) = (json!({ "media": id, "preset": "accurate", "end": end }), save_frame(&server, &id, 0)?);
    analyze(&mut socket, request.clone())?;

    let (mut ours, mut theirs, mut fast) =
        (Timings::default(), vec![Timings::default(); peers.len()], Timings::default());
    for _ in 0..bench.rounds {
        ours.time(|| analyze(&mut socket, request.clone()))?;
        for (peer, timings) in peers.iter_mut().zip(&mut theirs) {
            timings.0.push(peer.time(&json!({ "op": "detect", "image": picture }))?);
        }
        fast.time(|| analyze(&mut socket, json!({ "media": id, "preset": "fast" })))?;
    }
    ours.0.iter_mut().for_each(|job_ms| *job_ms /= DETECTIONS_PER_ROUND as f64);
    ours.print("one detection, accurate", peers.iter().map(|peer| &*peer.name).zip(&theirs));
    println!(
        "fast analysis: {:.2}x real time",
        media["duration"].as_f64().context("no duration")? * 1000.0 / fast.median()
    );

    click::click(&mut socket, click::request(&media, 0, 0, false))?;
    for state in ["idle", "while a job runs"] {
        let mut clicks = Timings::default();
        for number in 0..CLICKS {
            clicks.time(|| click::click(&mut socket, click::request(&media, 0, number, false)))?;
            std::thread::sleep(CLICK_INTERVAL);
        }
        clicks.print(&format!("warm click, {state}"), []);
        socket.call(json!({ "op": "analyze", "media": id, "preset": "accurate" }))?;
    }
    Ok(())
}

pub fn scale(bench: &Bench) -> Result<()> {
    for (name, arguments, preset) in [
        ("1 minute", "-stream_loop -1 -i {} -t 60 -an -c copy {}", "fast"),
        ("10 minutes", "-stream_loop -1 -i {} -t 600 -an -c copy {}", "fast"),
        ("4K", "-i {} -frames:v 30 -an -vf scale=3840:2160 -preset veryfast {}", "accurate"),
    ] {
        let server = bench.server()?;
        ffmpeg(arguments, &[&bench.video(&server)?, &server.scratch("scaled.mp4")])?;
        let ((id, media), mut socket, mut job) =
            (server.upload(&server.scratch("scaled.mp4"))?, server.socket()?, Timings::default());
        server.get_json("/v1/labels")?;
        job.time(|| analyze(&mut socket, json!({ "media": id, "preset": preset })))?;
        let frame_ms = job.median() / media["frames"].as_f64().context("no frames")?;
        println!(
            "{name}, {preset}: {frame_ms:.1} ms a frame, memory {:.0} MB at the end and {:.0} MB at its peak",
            server.memory_mb()?,
            server.peak_memory_mb()?
        );
    }
    Ok(())
}

/// How many of `accurate`'s sure boxes `fast` has too, on every tenth frame of each video.
pub fn recall(bench: &Bench, videos: &[std::path::PathBuf]) -> Result<()> {
    let (server, mut totals) = (bench.server()?, (0, 0));
    for video in videos {
        let ((id, _), mut socket) = (server.upload(video)?, server.socket()?);
        let accurate = results(
            &server,
            &analyze(&mut socket, json!({ "media": id, "preset": "accurate", "stride": 10, "threshold": 0.9 }))?,
        )?;
        let fast = results(&server, &analyze(&mut socket, json!({ "media": id, "preset": "fast" }))?)?;
        let (mut found, mut wanted) = (0, 0);
        for (accurate, fast) in accurate.iter().zip(&fast) {
            for object in accurate.iter().filter(|object| object["source"] == "model") {
                wanted += 1;
                found +=
                    u32::from(fast.iter().any(|other| other["label"] == object["label"] && iou(object, other) >= 0.5));
            }
        }
        println!("{}: {found} of {wanted}", video.display());
        totals = (totals.0 + found, totals.1 + wanted);
    }
    println!("fast recovers {:.1}% of accurate's boxes", 100.0 * f64::from(totals.0) / f64::from(totals.1));
    Ok(())
}

/// Each frame's objects.
fn results(server: &Server, layer: &Value) -> Result<Vec<Vec<Value>>> {
    let results = server.get_json(&format!("/v1/layers/{}/results", layer.as_str().context("no layer")?))?;
    Ok(results
        .as_array()
        .into_iter()
        .flatten()
        .map(|result| result["objects"].as_array().cloned().unwrap_or_default())
        .collect())
}

fn iou(a: &Value, b: &Value) -> f64 {
    let [a, b] = [a, b].map(|object| [0, 1, 2, 3].map(|edge| object["box"][edge].as_f64().unwrap_or(0.0)));
    let shared = (a[2].min(b[2]) - a[0].max(b[0])).max(0.0) * (a[3].min(b[3]) - a[1].max(b[1])).max(0.0);
    shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)
}
