//! Opening a large library.

use std::time::Instant;

use anyhow::Result;
use loadtest::{Server, photo};

use super::{download, median_ms};
use crate::bench::report::elapsed_ms;
use crate::bench::row::Row;
use crate::bench::{Bench, items};

const THUMBNAILS_PER_SCREEN: usize = 40;

/// Subscribes as a new page does, and returns how many jobs there are.
fn jobs_snapshot(server: &Server) -> Result<usize> {
    let mut socket = server.socket()?;
    socket.subscribe("jobs")?;
    Ok(items(&socket.receive_where(|event| event["type"] == "snapshot")?["jobs"]).len())
}

fn wait_for_jobs(server: &Server) -> Result<()> {
    let mut socket = server.socket()?;
    let jobs = server.get_json("/v1/jobs")?;
    // One lane runs them in order.
    match items(&jobs).last() {
        Some(last) => socket.follow_job(&last["id"]).map(drop),
        None => Ok(()),
    }
}

pub fn by_size(bench: &Bench) -> Result<Vec<Row>> {
    // A TIFF needs a rendition, which is the cheapest job that there is.
    let files = [
        bench.pan("coffee.png", 180, 10, 30)?,
        bench.generate("tiny.tiff", "-i {} -vf scale=96:64", &[&photo("cat.png")])?,
    ];
    let (mut server, mut ids, mut rows) = (bench.server()?, Vec::new(), Vec::new());
    for size in [50, 5000] {
        let name = format!("A library of {size}");
        while ids.len() < size {
            ids.push(server.upload(&files[ids.len() % files.len()])?.0);
        }
        wait_for_jobs(&server)?;

        server.terminate()?;
        let started = Instant::now();
        server.crash_and_restart()?;
        rows.push(Row::timed(format!("{name}: restart"), elapsed_ms(started), &server)?);
        rows.push(download(&server, &format!("{name}: the list"), "/v1/media")?);

        let started = Instant::now();
        for id in ids.iter().rev().take(THUMBNAILS_PER_SCREEN) {
            server.get(&format!("/v1/media/{id}/thumbnail.jpg"))?.successful()?;
        }
        rows.push(Row::timed(format!("{name}: {THUMBNAILS_PER_SCREEN} new thumbnails"), elapsed_ms(started), &server)?);

        let started = Instant::now();
        let jobs = jobs_snapshot(&server)?;
        rows.push(Row::timed(format!("{name}: the `jobs` snapshot, with {jobs} jobs"), elapsed_ms(started), &server)?);
        let upload_ms = median_ms(bench, |_| server.upload(&files[0]))?;
        rows.push(Row::timed(format!("{name}: adding a small video"), upload_ms, &server)?);
    }
    Ok(rows)
}
