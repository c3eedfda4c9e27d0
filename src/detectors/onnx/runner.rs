//! The process that runs one ONNX file. It reads requests from standard input, and replies on standard output.

use std::io::{Read, Write};

use image::RgbImage;
use rlimit::Resource;
use serde::{Deserialize, Serialize};

use super::family::Network;
use super::graph::map_in_parallel;
use super::{Description, out_of_step};
use crate::error::Result;
use crate::models::detector::Found;

/// The hidden subcommand that makes this program a runner.
pub const RUNNER_COMMAND: &str = "onnx-runner";
pub const MAX_MEMORY_BYTES: u64 = 4 << 30;

/// Each is MessagePack, and raw bytes follow it.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The ONNX file follows.
    Load { bytes: usize, labels: Option<Vec<String>> },
    /// Each picture's RGB pixels follow.
    Find { sizes: Vec<(u32, u32)> },
}

/// It is sent inside a `Result`.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Loaded(Description),
    Found(Vec<Vec<Found>>),
}

/// Returns once the server closes the pipe.
pub fn serve_as_runner() -> Result<()> {
    for (resource, most) in [(Resource::DATA, MAX_MEMORY_BYTES), (Resource::CORE, 0)] {
        let most = resource.get()?.0.min(most);
        // macOS refuses some limits, and does not enforce the one on memory.
        resource.set(most, most).or_else(|error| if cfg!(target_os = "linux") { Err(error) } else { Ok(()) })?;
    }
    // A service manager signals every process at once, and the job would fail instead of resuming.
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
    let (mut input, mut output, mut network) = (std::io::stdin().lock(), std::io::stdout().lock(), None::<Network>);
    while let Ok(request) = rmp_serde::from_read::<_, Request>(&mut input) {
        let reply: Result<Reply> = match request {
            Request::Load { bytes, labels } => {
                let mut onnx = vec![0; bytes];
                input.read_exact(&mut onnx)?;
                Network::recognize(onnx, labels).map(|loaded| Reply::Loaded(network.insert(loaded).description.clone()))
            }
            Request::Find { sizes } => {
                let mut pictures =
                    Vec::from_iter(sizes.into_iter().map(|(width, height)| RgbImage::new(width, height)));
                pictures.iter_mut().try_for_each(|picture| input.read_exact(picture))?;
                let find = |network: &Network| map_in_parallel(&pictures, |picture| network.find(picture));
                network.as_ref().ok_or_else(out_of_step).and_then(find).map(Reply::Found)
            }
        };
        output.write_all(&rmp_serde::to_vec(&reply)?)?;
        output.flush()?;
    }
    Ok(())
}
