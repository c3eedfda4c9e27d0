//! The exported frames as a silent MP4, with boxes and masks drawn in.

use std::io::Write;

use image::RgbImage;

use super::Exported;
use crate::error::{Result, fail};
use crate::library::Library;
use crate::media::rendition::DrawnVideo;
use crate::protocol::Object;
use crate::segment::Runs;

const MASK_OPACITY: f32 = 0.45;
/// Lines are a pixel wide for each this many of the picture's shorter side.
const PIXELS_PER_LINE_WIDTH: u32 = 240;

pub fn write(exported: &Exported, library: &Library, out: &mut dyn Write) -> Result<()> {
    let (layer, mut frames) = (&exported.view.layer, exported.frames(library)?);
    // An MP4's index is known only at its end, and players want it first.
    let staged = library.stage()?;
    let (mut video, mut is_empty) = (DrawnVideo::create(staged.path(), frames.index())?, true);
    exported.for_each(|result| {
        let mut picture = frames.read(result.frame)?.render(layer.width, layer.height)?;
        for object in &result.objects {
            draw(&mut picture, object, exported.mask_of(object)?);
        }
        is_empty = false;
        video.push(&picture, result.frame)?;
        // Flushing nothing fails once the client has gone.
        Ok(out.flush()?)
    })?;
    if is_empty {
        fail!(Conflict, "the layer has no frames to export");
    }
    video.finish()?;
    std::io::copy(&mut staged.reopen()?, out)?;
    Ok(())
}

/// Hues a golden angle apart, so that near numbers never look alike.
fn colour(track: u32) -> [f32; 3] {
    let hue = (f64::from(track) * 0.381_966).fract() as f32 * 6.0;
    [0.0, 4.0, 2.0].map(|offset| 60.0 + 195.0 * (((hue + offset) % 6.0 - 3.0).abs() - 1.0).clamp(0.0, 1.0))
}

fn draw(picture: &mut RgbImage, object: &Object, mask: Option<Runs>) {
    let (colour, line) = (colour(object.track), picture.width().min(picture.height()).div_ceil(PIXELS_PER_LINE_WIDTH));
    let mut paint = |x, rows: std::ops::Range<u32>, opacity: f32| {
        for y in rows {
            if let Some(pixel) = picture.get_pixel_mut_checked(x, y) {
                pixel.0 = std::array::from_fn(|channel| {
                    (f32::from(pixel[channel]) * (1.0 - opacity) + colour[channel] * opacity) as u8
                });
            }
        }
    };
    mask.iter().flat_map(Runs::iter).for_each(|(x, top, bottom)| paint(x, top..bottom, MASK_OPACITY));
    let [x0, y0, x1, y1] = object.bounds.map(|edge| edge.round() as u32);
    for x in x0..x1 {
        let is_side = x < x0 + line || x + line >= x1;
        paint(x, y0..if is_side { y1 } else { y0 + line }, 1.0);
        paint(x, y1.saturating_sub(line)..y1, 1.0);
    }
}
