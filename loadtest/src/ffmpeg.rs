//! Clips drawn with the `ffmpeg` command.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::OutputInTime;

/// One of the project's freely licensed photos.
pub fn photo(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/photos").join(name)
}

/// Runs `ffmpeg` and returns its output. `arguments` is split at spaces, and each `{}` in it
/// stands for the next of `paths`.
pub fn ffmpeg(arguments: &str, paths: &[&Path]) -> Result<Vec<u8>> {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error", "-nostdin", "-y"]);
    let mut paths = paths.iter();
    for argument in arguments.split_whitespace() {
        command.arg(if argument == "{}" {
            paths.next().context("too few paths")?.as_os_str()
        } else {
            argument.as_ref()
        });
    }
    let output = command.output_in_time().context("ffmpeg could not be run")?;
    ensure!(output.status.success(), "ffmpeg {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}
