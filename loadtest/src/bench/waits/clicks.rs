//! Clicks on large pictures, and on pictures that give ragged masks.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use loadtest::photo;
use serde_json::{Value, json};

use super::{median_ms, rounds};
use crate::bench::click::{click, draft_and_final_ms, request};
use crate::bench::report::Timings;
use crate::bench::row::Row;
use crate::bench::{Bench, items, number};

const WARM_CLICKS_PER_ROUND: u32 = 5;

pub fn video_4k(bench: &Bench) -> Result<PathBuf> {
    bench.pan("coffee.png", 2160, 10, 30)
}

pub fn by_size(bench: &Bench) -> Result<Vec<Row>> {
    // Without grain, an enlarged photo would decode far faster than a camera's.
    let to_48_megapixels = "-i {} -vf scale=8000:6000,format=yuvj420p,noise=alls=6 -q:v 3";
    let mut rows = Vec::new();
    for (name, file) in [
        ("A 360p frame", bench.pan("coffee.png", 360, 10, 30)?),
        ("A 4K frame", video_4k(bench)?),
        ("A small photo", photo("coffee.png")),
        ("A 48-megapixel photo", bench.generate("48-megapixels.jpg", to_48_megapixels, &[&photo("coffee.png")])?),
    ] {
        let server = bench.server()?;
        let mut socket = server.socket()?;
        click(&mut socket, request(&server.upload(&photo("cat.png"))?.1, 0, 0, true))?;
        let [mut upload, mut draft, mut last, mut warm] = <[Timings; 4]>::default();
        for round in 0..rounds(bench) {
            // Each upload is a new item, of which nothing is cached.
            let (_, media) = upload.time(|| server.upload(&file))?;
            let (draft_ms, final_ms) =
                draft_and_final_ms(&mut socket, request(&media, 0, round, true), Instant::now())?;
            draft.0.push(draft_ms);
            last.0.push(final_ms);
            for index in round * WARM_CLICKS_PER_ROUND..(round + 1) * WARM_CLICKS_PER_ROUND {
                warm.time(|| click(&mut socket, request(&media, 0, index, true)))?;
            }
        }
        for (work, timings) in [
            ("upload", upload),
            ("cold click, to the draft", draft),
            ("cold click, to the final mask", last),
            ("warm click", warm),
        ] {
            rows.push(Row::timed(format!("{name}: {work}"), timings.median(), &server)?);
        }
    }
    Ok(rows)
}

fn vertex_count(mask: &Value) -> usize {
    let polygons = items(&mask["polygons"]).iter();
    let rings = polygons.flat_map(|polygon| std::iter::once(&polygon["outer"]).chain(items(&polygon["holes"])));
    rings.map(|ring| items(ring).len() / 2).sum()
}

pub fn ragged(bench: &Bench) -> Result<Vec<Row>> {
    let (server, mut rows) = (bench.server()?, Vec::new());
    let mut socket = server.socket()?;
    for (name, size) in [("360p", "640:360"), ("4K", "3840:2160")] {
        // Random black and white squares, which the model joins into hundreds of pieces.
        let blots = format!("-f lavfi -i life=s=128x72:seed=1:ratio=0.5,scale={size}:flags=neighbor -frames:v 1");
        let (id, media) = server.upload(&bench.generate(&format!("ragged-{name}.png"), &blots, &[])?)?;
        let (width, height) = (number(&media, "width")?, number(&media, "height")?);
        let bounds = [0.05 * width, 0.05 * height, 0.95 * width, 0.95 * height];
        let suggest =
            json!({ "op": "suggest", "media": id, "frame": 0, "box": bounds, "candidates": 3, "draft": false });
        let masks = click(&mut socket, suggest.clone())?;
        let vertices: usize = masks.iter().map(vertex_count).sum();
        let click_ms = median_ms(bench, |_| click(&mut socket, suggest.clone()))?;
        rows.push(Row::timed(
            format!("Three ragged masks at {name}, with {vertices} vertices: warm click"),
            click_ms,
            &server,
        )?);

        let layer = socket.call(json!({ "op": "layer.create", "media": id, "name": "Ragged" }))?["layer"].take();
        let rle = masks.iter().max_by_key(|mask| vertex_count(mask)).map(|mask| &mask["rle"]);
        let save = json!({ "op": "object.set", "layer": layer, "frame": 0, "label": "blot", "rle": rle });
        let save_ms = median_ms(bench, |_| socket.call(save.clone()))?;
        rows.push(Row::timed(format!("Saving the most ragged of them at {name}"), save_ms, &server)?);
    }
    Ok(rows)
}
