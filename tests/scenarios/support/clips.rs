//! Clips whose frames show their own number, as eight bars over a moving texture.

use std::path::Path;

use image::RgbImage;

use super::{OutputInTime, Server, ffmpeg, photo};

pub const WIDTH: u32 = 160;
pub const HEIGHT: u32 = 96;

pub fn picture(frame: u32) -> RgbImage {
    RgbImage::from_fn(WIDTH, HEIGHT, |x, y| match y < HEIGHT / 2 {
        true => [if frame >> (x * 8 / WIDTH) & 1 == 1 { 235 } else { 20 }; 3].into(),
        false => [(x + 3 * frame) as u8, (y * 2 + frame) as u8, ((x ^ y) * 4) as u8].into(),
    })
}

pub fn jpeg(frame: u32) -> Vec<u8> {
    framewire::media::PictureFormat::Jpeg.encode(&picture(frame)).unwrap()
}

/// Encodes `frames` numbered frames at `rate`, with these output options.
pub fn numbered(path: &Path, frames: u32, rate: &str, options: &str) {
    let pictures = (0..frames).flat_map(|frame| picture(frame).into_raw());
    let raw = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&raw, pictures.collect::<Vec<_>>()).unwrap();
    ffmpeg(
        &format!("-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {rate} -i {{}} {options} {{}}"),
        &[raw.path(), path],
    )
    .unwrap();
}

/// A plain H.264 clip of 30 numbered frames, in the container that the name implies.
pub fn plain(path: &Path) {
    numbered(path, 30, "30", "-pix_fmt yuv420p -c:v libx264");
}

pub fn number_in(picture: &RgbImage) -> u32 {
    (0..8)
        .map(|bit| {
            u32::from(picture.get_pixel((2 * bit + 1) * picture.width() / 16, picture.height() / 4)[1] > 128) << bit
        })
        .sum()
}

/// The number in each frame that FFmpeg's own command decodes.
pub fn numbers_by_ffmpeg(path: &Path) -> Vec<u32> {
    let raw =
        ffmpeg(&format!("-i {{}} -fps_mode passthrough -s {WIDTH}x{HEIGHT} -f rawvideo -pix_fmt rgb24 -"), &[path])
            .unwrap();
    raw.chunks((WIDTH * HEIGHT * 3) as usize)
        .map(|pixels| number_in(&RgbImage::from_raw(WIDTH, HEIGHT, pixels.to_vec()).unwrap()))
        .collect()
}

/// One field of each entry that `ffprobe` prints.
pub fn probe(path: &Path, streams: &str, entry: &str) -> Vec<String> {
    let arguments = ["-v", "error", "-select_streams", streams, "-show_entries", entry, "-of", "default=nw=1:nk=1"];
    let output = std::process::Command::new("ffprobe").args(arguments).arg(path).output_in_time().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

/// Asserts that a file's frames are shown at exactly these times.
pub fn assert_times(path: &Path, expected: &[f64], what: &str) {
    let times: Vec<f64> = probe(path, "v:0", "frame=pts_time").iter().map(|time| time.parse().unwrap()).collect();
    assert!(
        times.len() == expected.len() && times.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-6),
        "{what}: {times:?} is not {expected:?}"
    );
}

/// Four seconds at 23.976 frames a second of the astronaut drifting across a grey ground.
pub fn drifting(server: &Server) -> String {
    let graph =
        "color=gray:s=480x270:r=24000/1001[ground];[0]scale=240:240[photo];[ground][photo]overlay=x=10+2*n:y=15";
    ffmpeg(
        &format!("-i {{}} -filter_complex {graph} -frames:v 96 -g 12 -pix_fmt yuv420p {{}}"),
        &[&photo("astronaut.png"), &server.scratch("clip.mp4")],
    )
    .unwrap();
    server.upload(&server.scratch("clip.mp4")).unwrap().0
}
