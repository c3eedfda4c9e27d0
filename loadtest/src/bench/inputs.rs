//! The files that scenarios work on.

use std::path::{Path, PathBuf};

use anyhow::Result;
use loadtest::{Server, ffmpeg, photo};

use super::Bench;

impl Bench {
    /// The file that `ffmpeg` makes with `arguments`, in which each `{}` is the next of `sources`.
    /// It is made once in a run, so `name` must identify it.
    pub fn generate(&self, name: &str, arguments: &str, sources: &[&Path]) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        if !path.exists() {
            ffmpeg(&format!("{arguments} {{}}"), &[sources, &[path.as_path()]].concat())?;
        }
        Ok(path)
    }

    /// The chosen video, or ten seconds of 720p.
    pub fn video(&self) -> Result<PathBuf> {
        match &self.video {
            Some(video) => Ok(video.clone()),
            None => self.pan("astronaut.png", 720, 300, 250),
        }
    }

    /// A 16:9 video of 30 frames a second that sways over a photo, with a keyframe every `gop` frames.
    pub fn pan(&self, photo_name: &str, height: u32, frames: u32, gop: u32) -> Result<PathBuf> {
        let (width, sway) = (height * 16 / 9, "(1-cos(n/100))/2");
        // The photo is scaled once, and then repeated.
        let filters = format!(
            "scale={}:-2,format=yuv420p,loop=-1:1,crop={width}:{height}:(iw-ow)*{sway}:(ih-oh)*{sway}",
            width * 5 / 4
        );
        self.generate(
            &format!("pan-{photo_name}-{height}-{frames}-{gop}.mp4"),
            &format!(
                "-framerate 30 -i {{}} -vf {filters} -frames:v {frames} -preset veryfast -g {gop} -sc_threshold 0"
            ),
            &[&photo(photo_name)],
        )
    }

    /// `clip`, repeated without encoding it again.
    pub fn looped(&self, clip: &Path, seconds: u32) -> Result<PathBuf> {
        let name = format!("{seconds}-seconds-of-{}.mp4", clip.file_stem().unwrap_or_default().display());
        self.generate(&name, &format!("-stream_loop -1 -i {{}} -t {seconds} -an -c copy"), &[clip])
    }
}

/// Saves a frame as the server decodes it, for a peer to read.
pub fn save_frame(server: &Server, media: &str, frame: u64) -> Result<PathBuf> {
    let path = server.scratch(&format!("frame-{frame}.png"));
    std::fs::write(&path, server.get(&format!("/v1/media/{media}/frames/{frame}.png"))?.successful()?.body)?;
    Ok(path)
}

/// A different frame for each `index`, spread evenly over the video but in no order.
pub fn scattered_frame(index: u32, frames: usize) -> usize {
    ((f64::from(index + 1) * 0.618_034).fract() * frames as f64) as usize
}
