//! A zip of DAVIS-style PNGs, one for each frame. A pixel's palette index is its track, or 0.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use zip::ZipWriter;

use super::{Exported, stored};
use crate::error::{Code, Result, fail};

/// The PASCAL VOC colours that DAVIS uses: an index's bits are dealt in turn to the channels, highest first.
fn colour(index: u8) -> [u8; 3] {
    [0, 1, 2].map(|channel| {
        (0..3).map(|round| (u16::from(index) >> (3 * round + channel) & 1) as u8 * (0x80 >> round)).sum()
    })
}

pub fn write(exported: &Exported, out: &mut dyn Write) -> Result<()> {
    let layer = &exported.view.layer;
    let mut tracks = BTreeSet::new();
    exported.for_each(|result| {
        tracks.extend(result.objects.iter().filter(|object| object.rle.is_some()).map(|object| object.track));
        Ok(())
    })?;
    // 255 means "ignore" in DAVIS.
    if !(1..255).contains(&tracks.len()) {
        fail!(
            Conflict,
            "palette PNGs hold 1 to 254 tracks with masks, and this layer has {}; use `coco`",
            tracks.len()
        );
    }
    let keeps_numbers = tracks.last().is_some_and(|last| *last < 255);
    let indices: BTreeMap<_, u8> = tracks
        .into_iter()
        .zip(1..)
        .map(|(track, place)| (track, if keeps_numbers { track as u8 } else { place }))
        .collect();
    let mut zip = ZipWriter::new_stream(out);
    if !keeps_numbers {
        zip.start_file("index_of_track.json", stored())?;
        serde_json::to_writer(&mut zip, &indices)?;
    }
    exported.for_each(|mut result| {
        let mut pixels = vec![0; layer.width as usize * layer.height as usize];
        // Where masks overlap, the surer one is on top.
        result.objects.sort_by(|a, b| a.score.total_cmp(&b.score));
        for object in &result.objects {
            for (x, top, bottom) in exported.mask_of(object)?.iter().flat_map(|mask| mask.iter()) {
                (top..bottom)
                    .for_each(|y| pixels[y as usize * layer.width as usize + x as usize] = indices[&object.track]);
            }
        }
        zip.start_file(format!("{:05}.png", result.frame), stored())?;
        let mut encoder = png::Encoder::new(&mut zip, layer.width, layer.height);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette((0..=255).flat_map(colour).collect::<Vec<_>>());
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&pixels))
            .map_err(|error| Code::Internal.because(error.to_string()))
    })?;
    zip.finish()?;
    Ok(())
}
