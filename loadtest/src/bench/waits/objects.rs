//! Propagating many objects at once.

use std::time::Instant;

use anyhow::Result;

use crate::bench::Bench;
use crate::bench::propagation::{start, time_frames, wait_for_frame};
use crate::bench::report::{Timings, elapsed_ms};
use crate::bench::row::Row;

pub fn propagation(bench: &Bench) -> Result<Vec<Row>> {
    let (server, mut rows) = (bench.server()?, Vec::new());
    let ((_, media), mut socket) = (server.upload(&bench.pan("coins.png", 720, 60, 30)?)?, server.socket()?);
    // This loads the model.
    let warm_up = start(&mut socket, &media, 1, "draft")?;
    wait_for_frame(&mut socket, &warm_up, 1)?;
    warm_up.cancel(&mut socket)?;
    for (name, count, quality) in
        [("One object", 1, "draft"), ("Ten objects", 10, "draft"), ("Ten objects", 10, "full")]
    {
        let (started, mut frames) = (Instant::now(), Timings::default());
        let job = start(&mut socket, &media, count, quality)?;
        wait_for_frame(&mut socket, &job, 0)?;
        let first_ms = elapsed_ms(started);
        time_frames(&mut socket, job, &mut frames)?;
        rows.push(Row::timed(format!("{name} at `{quality}`: to the first result"), first_ms, &server)?);
        rows.push(Row::timed(format!("{name} at `{quality}`: a frame"), frames.median(), &server)?);
    }
    Ok(rows)
}
