//! An uploaded ONNX detector beside ONNX Runtime on the same file. The peer times the network alone; our time
//! includes decoding, scaling, tracking and storing.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::contest::Contest;
use super::jobs::analyze;
use super::peer::{Engine, Peer};
use super::report::elapsed_ms;
use super::row::Findings;
use super::{Bench, number};

/// `width` and `height` are those of the file's input.
pub fn speed(bench: &Bench, model: &Path, width: u32, height: u32) -> Result<Findings> {
    let server = bench.server()?;
    server.request("PUT", "/v1/detectors/imported", &[], std::fs::File::open(model)?)?.successful()?;
    let ((id, media), mut socket) = (server.upload(&bench.video()?)?, server.socket()?);
    let mut peers = Peer::start_all(bench, "imported.py", &[Engine::OnnxRuntime])?;
    let job = json!({ "media": id, "model": "imported", "stride": 1 });
    analyze(&mut socket, job.clone())?;

    let mut contest = Contest::default();
    for _ in 0..bench.rounds {
        let started = Instant::now();
        analyze(&mut socket, job.clone())?;
        contest.ours.0.push(elapsed_ms(started) / number(&media, "frames")?);
        for peer in &mut peers {
            let detection_ms =
                peer.time(&json!({ "op": "detect", "model": model, "width": width, "height": height }))?;
            contest.record(peer, detection_ms);
        }
    }
    Ok(vec![contest.row(format!("An imported detector, {height}×{width}"), &server)?.goal(0.5, 1.0)].into())
}
