//! Analysis jobs over the socket. The peers time their networks alone; our times include decoding,
//! tracking and storing.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use super::ceiling::Work;
use super::contest::Contest;
use super::inputs::save_frame;
use super::jobs::analyze;
use super::peer::{Engine, Peer};
use super::report::elapsed_ms;
use super::row::{Findings, Row};
use super::{Bench, accuracy, number};

const DETECTIONS_PER_ROUND: usize = 10;
pub const ACCURATE_SHORT_SIDE: u32 = 800;
const FAST_SHORT_SIDE: u32 = 360;
const MAX_LONG_SIDE: f64 = 1333.0;
/// 192 GFLOP at 750×1333.
const GFLOP_PER_PIXEL: f64 = 192.0 / (750.0 * 1333.0);

pub fn peer_request(picture: &Path, short_side: u32, threshold: f64) -> Value {
    json!({ "op": "detect", "image": picture, "short_side": short_side, "threshold": threshold })
}

/// The size at which the detector sees `media`, and its work on one frame.
fn size_and_gflop(media: &Value, short_side: u32) -> Result<(String, f64)> {
    let (width, height) = (number(media, "width")?, number(media, "height")?);
    let scale = (f64::from(short_side) / width.min(height)).min(MAX_LONG_SIDE / width.max(height));
    Ok((format!("{:.0}×{:.0}", height * scale, width * scale), GFLOP_PER_PIXEL * width * height * scale * scale))
}

pub fn speed(bench: &Bench) -> Result<Findings> {
    let server = bench.server()?;
    let ((id, media), mut socket) = (server.upload(&bench.video()?)?, server.socket()?);
    let mut peers = Peer::start_all(bench, "detr.py", &Engine::ALL)?;
    let end = server.get_json(&format!("/v1/media/{id}/timestamps"))?["times"][DETECTIONS_PER_ROUND].take();
    let (accurate_job, picture) =
        (json!({ "media": id, "preset": "accurate", "end": end }), save_frame(&server, &id, 0)?);
    analyze(&mut socket, accurate_job.clone())?;

    let [mut accurate, mut fast] = <[Contest; 2]>::default();
    let mut fast_detections = 0.0;
    for _ in 0..bench.rounds {
        let started = Instant::now();
        analyze(&mut socket, accurate_job.clone())?;
        accurate.ours.0.push(elapsed_ms(started) / DETECTIONS_PER_ROUND as f64);
        for peer in &mut peers {
            let detection_ms = peer.time(&peer_request(&picture, ACCURATE_SHORT_SIDE, 1.0))?;
            accurate.record(peer, detection_ms);
        }

        let layer = fast.ours.time(|| analyze(&mut socket, json!({ "media": id, "preset": "fast" })))?;
        let stride = number(&server.get_json(&format!("/v1/layers/{layer}"))?["settings"], "stride")?;
        // The first frame and the last are both detected.
        fast_detections = ((number(&media, "frames")? - 1.0) / stride).ceil() + 1.0;
        for peer in &mut peers {
            let detection_ms = peer.time(&peer_request(&picture, FAST_SHORT_SIDE, 1.0))?;
            fast.record(peer, fast_detections * detection_ms);
        }
    }
    let (accurate_size, accurate_gflop) = size_and_gflop(&media, ACCURATE_SHORT_SIDE)?;
    let (fast_size, fast_gflop) = size_and_gflop(&media, FAST_SHORT_SIDE)?;
    let duration_secs = number(&media, "duration")?;
    let rows = vec![
        accurate
            .row(format!("Detection, {accurate_size}"), &server)?
            .goal(1.5, 2.0)
            .nominal(Work::Gflop(accurate_gflop)),
        Row::timed(
            format!("`fast` analysis, detecting {:.1} frames a second of video", fast_detections / duration_secs),
            fast.ours.median(),
            &server,
        )?
        .beside("Real time", duration_secs * 1000.0)
        .goal(1.0, 2.0),
        fast.row(format!("The same, beside {fast_detections} detections at {fast_size}"), &server)?
            .nominal(Work::Gflop(fast_detections * fast_gflop)),
    ];
    Ok(Findings { rows, checks: accuracy::boxes(bench, &server, &media, &mut peers)?.into_iter().collect() })
}

pub fn scale(bench: &Bench) -> Result<Findings> {
    let (video, mut rows) = (bench.video()?, Vec::new());
    let to_4k = "-i {} -frames:v 30 -an -vf scale=3840:2160 -preset veryfast";
    for (name, file, preset) in [
        ("1 minute", bench.looped(&video, 60)?, "fast"),
        ("10 minutes", bench.looped(&video, 600)?, "fast"),
        ("4K", bench.generate("4k.mp4", to_4k, &[&video])?, "accurate"),
    ] {
        let server = bench.server()?;
        let ((id, media), mut socket) = (server.upload(&file)?, server.socket()?);
        server.get_json("/v1/labels")?;
        let started = Instant::now();
        analyze(&mut socket, json!({ "media": id, "preset": preset }))?;
        let frame_ms = elapsed_ms(started) / number(&media, "frames")?;
        let work = format!("A frame of {name} at `{preset}`, with {:.0} MB at the end", server.memory_mb()?);
        rows.push(Row::timed(work, frame_ms, &server)?);
    }
    Ok(rows.into())
}
