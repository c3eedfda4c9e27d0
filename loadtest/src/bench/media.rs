//! Indexing and seeking in long videos.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use loadtest::{Server, ffmpeg};
use serde_json::json;

use super::Bench;
use super::report::Timings;

const SEEKS_PER_ROUND: u32 = 4;

pub fn run(bench: &Bench) -> Result<()> {
    for minutes in [6, 60] {
        // Importing times the index alone, without an upload's copy.
        let folder = tempfile::tempdir()?;
        let server = Server::start(&bench.binary, &[("import_folders", &folder.path().to_string_lossy())])?;
        let long = folder.path().join("long.mp4");
        ffmpeg(
            &format!("-stream_loop -1 -i {{}} -t {} -an -c copy {{}}", minutes * 60),
            &[&bench.video(&server)?, &long],
        )?;
        std::fs::File::open(&long)?.sync_all()?;

        let [mut indexing, mut ffprobe, mut seeking, mut ffmpeg_seeking] = <[Timings; 4]>::default();
        for round in 0..bench.rounds {
            let media = indexing
                .time(|| server.send_json("POST", "/v1/imports", &json!({ "path": long }))?.successful()?.json())?;
            ffprobe.time(|| {
                let mut command = Command::new("ffprobe");
                command
                    .args(["-v", "error", "-select_streams", "v:0", "-show_packets"])
                    .arg(&long)
                    .stdout(Stdio::null());
                ensure!(command.status()?.success(), "ffprobe failed");
                Ok(())
            })?;
            let route = format!("/v1/media/{}", media["id"].as_str().context("no id")?);
            let times = server.get_json(&format!("{route}/timestamps"))?["times"].take();
            let times = times.as_array().context("no times")?;
            for seek in round * SEEKS_PER_ROUND..(round + 1) * SEEKS_PER_ROUND {
                let frame = ((f64::from(seek + 1) * 0.618_034).fract() * times.len() as f64) as usize;
                seeking.time(|| server.get(&format!("{route}/frames/{frame}.jpg"))?.successful())?;
                ffmpeg_seeking.time(|| {
                    ffmpeg(&format!("-ss {} -i {{}} -frames:v 1 -q:v 3 -f mjpeg -", times[frame]), &[&long])
                })?;
            }
            server.request("DELETE", &route, &[], ())?.successful()?;
        }
        indexing.print(&format!("indexing {minutes} minutes"), [("ffprobe -show_packets", &ffprobe)]);
        seeking.print(&format!("a random frame of {minutes} minutes, as JPEG"), [("ffmpeg -ss", &ffmpeg_seeking)]);
        println!("peak memory at {minutes} minutes: {:.0} MB", server.peak_memory_mb()?);
    }
    Ok(())
}
