//! Reading, editing and exporting a long layer.

use anyhow::{Context, Result};
use serde_json::json;

use super::{download, median_ms};
use crate::bench::click::{click, request};
use crate::bench::jobs::analyze;
use crate::bench::row::Row;
use crate::bench::{Bench, items, number};

/// Few detections fill the layer, since every frame between them gets interpolated boxes.
const STRIDE: u32 = 1500;
const WINDOW_FRAMES: u64 = 300;
const FORMATS: [&str; 10] =
    ["coco", "coco_polygons", "mot", "jsonl", "csv", "tracks_csv", "annotations_csv", "yolo", "mot_gt", "png"];

pub fn by_length(bench: &Bench) -> Result<Vec<Row>> {
    // The frames are tiny, so the exports that hold pictures show only their cost per frame.
    let (clip, mut rows) = (bench.pan("coffee.png", 72, 300, 30)?, Vec::new());
    for (name, seconds) in [("A minute", 60), ("An hour", 3600)] {
        let server = bench.server()?;
        let ((id, media), mut socket) = (server.upload(&bench.looped(&clip, seconds)?)?, server.socket()?);
        let layer = analyze(&mut socket, json!({ "media": id, "preset": "fast", "stride": STRIDE, "threshold": 0.5 }))?;
        // The `png` export needs a mask.
        let mask = click(&mut socket, request(&media, 0, 0, false))?.remove(0);
        socket.call(json!({ "op": "object.set", "layer": layer, "frame": 0, "label": "cup", "rle": mask["rle"] }))?;

        let route = format!("/v1/layers/{layer}");
        let middle = number(&media, "frames")? as u64 / 2;
        let window = format!("{route}/results?first={middle}&last={}", middle + WINDOW_FRAMES - 1);
        for (work, path) in [
            ("timestamps", format!("/v1/media/{id}/timestamps")),
            ("ten seconds of results", window),
            ("all results", format!("{route}/results")),
            ("track summaries", format!("{route}/tracks")),
            ("counts", format!("{route}/counts")),
        ] {
            rows.push(download(&server, &format!("{name}: {work}"), &path)?);
        }

        let tracks = server.get_json(&format!("{route}/tracks"))?;
        let longest = items(&tracks).iter().max_by_key(|track| track["frames"].as_u64());
        let track = &longest.context("nothing was detected")?["track"];
        let thumbnail = format!("{route}/tracks/{track}/thumbnail.jpg");
        rows.push(download(&server, &format!("{name}: a track's thumbnail"), &thumbnail)?);
        let edit_ms = median_ms(bench, |round| {
            socket.call(
                json!({ "op": "track.update", "layer": layer, "track": track, "name": format!("Cup {round}") }),
            )?;
            server.get_json(&format!("{route}/tracks"))
        })?;
        rows.push(Row::timed(format!("{name}: naming a track, and the summaries again"), edit_ms, &server)?);

        for format in FORMATS {
            rows.push(download(
                &server,
                &format!("{name}: export as `{format}`"),
                &format!("{route}/export?format={format}"),
            )?);
        }
    }
    Ok(rows)
}
