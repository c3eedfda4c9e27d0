//! What a large upload does to everyone else.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::Bench;
use super::report::Timings;

const PADDING_BYTES: u32 = 2 << 30;
const PING_INTERVAL: Duration = Duration::from_millis(2);

pub fn run(bench: &Bench) -> Result<()> {
    let server = bench.server()?;
    let clip = bench.video(&server)?;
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
    println!("2 GB upload: {:.1} s", upload.median() / 1000.0);
    println!(
        "round trip meanwhile: median {:.2} ms, p99 {:.2} ms ({} samples)",
        round_trips.median(),
        round_trips.percentile(99),
        round_trips.0.len()
    );
    println!("peak memory above idle: {:.0} MB", server.peak_memory_mb()? - idle_mb);
    Ok(())
}
