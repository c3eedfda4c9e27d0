//! Fetching frames that are far from a keyframe.

use anyhow::Result;

use super::{download, median_ms};
use crate::bench::inputs::scattered_frame;
use crate::bench::row::Row;
use crate::bench::{Bench, number};

const DURATION_SECS: u32 = 120;
/// A single step could be the one that a cache holds, or the one that it does not.
const STEPS: u32 = 10;

pub fn by_gop(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (height, gop) in [(360, 30), (1080, 600)] {
        let server = bench.server()?;
        let (id, media) = server.upload(&bench.looped(&bench.pan("coffee.png", height, gop, gop)?, DURATION_SECS)?)?;
        let (name, frames) = (format!("{height}p in GOPs of {gop}"), number(&media, "frames")? as usize);
        let fetch = |frame: u32| server.get(&format!("/v1/media/{id}/frames/{frame}.jpg"))?.successful().map(drop);
        // Steps start in a later GOP than these, so that they find nothing decoded.
        let gop_end_ms = median_ms(bench, |round| fetch((round + 1) * gop - 1))?;
        let middle = 4 * gop + gop / 2;
        fetch(middle)?;
        let forward_ms =
            median_ms(bench, |round| (1..=STEPS).try_for_each(|step| fetch(middle + round * STEPS + step)))?;
        let back_ms = median_ms(bench, |round| (1..=STEPS).try_for_each(|step| fetch(middle - round * STEPS - step)))?;
        let random_ms = median_ms(bench, |round| fetch(scattered_frame(round, frames) as u32))?;
        for (work, time_ms) in [
            ("a GOP's last frame", gop_end_ms),
            ("a step forward", forward_ms / f64::from(STEPS)),
            ("a step back", back_ms / f64::from(STEPS)),
            ("a random frame", random_ms),
        ] {
            rows.push(Row::timed(format!("{name}: {work}"), time_ms, &server)?);
        }
        rows.push(download(&server, &format!("{name}: the filmstrip"), &format!("/v1/media/{id}/filmstrip.jpg"))?);
    }
    Ok(rows)
}
