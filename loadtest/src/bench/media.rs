//! Indexing and seeking in long videos.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use loadtest::{Server, ffmpeg};
use serde_json::json;

use super::contest::Contest;
use super::inputs::scattered_frame;
use super::row::Findings;
use super::{Bench, items, text};

const SEEKS_PER_ROUND: u32 = 4;

pub fn speed(bench: &Bench) -> Result<Findings> {
    let mut rows = Vec::new();
    for minutes in [6, 60] {
        // Importing times the index alone, without an upload's copy.
        let server = Server::start(&bench.binary, &[("import_folders", &bench.folder.path().to_string_lossy())])?;
        let long = bench.looped(&bench.video()?, minutes * 60)?;
        std::fs::File::open(&long)?.sync_all()?;

        let [mut indexing, mut seeking] = <[Contest; 2]>::default();
        for round in 0..bench.rounds {
            let media = indexing
                .ours
                .time(|| server.send_json("POST", "/v1/imports", &json!({ "path": long }))?.successful()?.json())?;
            indexing.timings_of("`ffprobe -show_packets`").time(|| {
                let mut command = Command::new("ffprobe");
                command
                    .args(["-v", "error", "-select_streams", "v:0", "-show_packets"])
                    .arg(&long)
                    .stdout(Stdio::null());
                ensure!(command.status()?.success(), "ffprobe failed");
                Ok(())
            })?;
            let route = format!("/v1/media/{}", text(&media, "id")?);
            let timestamps = server.get_json(&format!("{route}/timestamps"))?;
            let times = items(&timestamps["times"]);
            for seek in round * SEEKS_PER_ROUND..(round + 1) * SEEKS_PER_ROUND {
                let frame = scattered_frame(seek, times.len());
                seeking.ours.time(|| server.get(&format!("{route}/frames/{frame}.jpg"))?.successful())?;
                seeking.timings_of("`ffmpeg -ss`").time(|| {
                    ffmpeg(&format!("-ss {} -i {{}} -frames:v 1 -q:v 3 -f mjpeg -", times[frame]), &[&long])
                })?;
            }
            server.request("DELETE", &route, &[], ())?.successful()?;
        }
        rows.push(indexing.row(format!("Indexing {minutes} minutes"), &server)?);
        rows.push(seeking.row(format!("A random frame of {minutes} minutes, as JPEG"), &server)?);
    }
    Ok(rows.into())
}
