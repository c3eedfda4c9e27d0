//! What a large upload does to everyone else.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::Bench;
use super::report::Timings;
use super::row::{Findings, Row};

const PADDING_BYTES: u32 = 2 << 30;
const PING_INTERVAL: Duration = Duration::from_millis(2);

pub fn interference(bench: &Bench) -> Result<Findings> {
    let server = bench.server()?;
    let clip = bench.video()?;
    server.upload(&clip)?;
    let (mut socket, idle_mb) = (server.socket()?, server.memory_mb()?);

    // An MP4 stays valid with a `free` box of any size after it.
    let box_header = [(PADDING_BYTES + 8).to_be_bytes(), *b"free"].concat();
    let mut body =
        std::fs::File::open(&clip)?.chain(&box_header[..]).chain(io::repeat(0x55).take(PADDING_BYTES.into()));
    let [mut round_trips, mut upload] = <[Timings; 2]>::default();
    std::thread::scope(|scope| {
        let uploading = scope.spawn(|| {
            upload.time(|| {
                server
                    .request("POST", "/v1/media?name=large", &[], ureq::SendBody::from_reader(&mut body))?
                    .successful()
            })
        });
        while !uploading.is_finished() {
            round_trips.time(|| socket.call(json!({ "op": "ping" })))?;
            std::thread::sleep(PING_INTERVAL);
        }
        uploading.join().map_err(|_| anyhow!("the upload panicked"))?
    })?;
    let rows = vec![
        Row::timed(format!("A 2 GB upload, with {idle_mb:.0} MB before it"), upload.median(), &server)?,
        Row::timed("The socket's round trip meanwhile", round_trips.median(), &server)?,
        Row::timed("The same, p99", round_trips.percentile(99), &server)?,
    ];
    Ok(rows.into())
}
