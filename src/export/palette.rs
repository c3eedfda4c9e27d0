//! A zip of DAVIS-style PNGs, one for each frame. A pixel's palette index is its track, or 0.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use serde_json::json;
use zip::ZipWriter;

use super::{Exported, stored};
use crate::error::{Code, Result, fail};
use crate::layers::TrackSummary;
use crate::protocol::{Object, Track};

/// 255 means "ignore" in DAVIS.
const MAX_INDEX: u8 = 254;

/// The PASCAL VOC colours that DAVIS uses: an index's bits are dealt in turn to the channels, highest first.
fn colour(index: u8) -> [u8; 3] {
    [0, 1, 2].map(|channel| {
        (0..3).map(|round| (u16::from(index) >> (3 * round + channel) & 1) as u8 * (0x80 >> round)).sum()
    })
}

pub struct Palette<'a> {
    exported: &'a Exported<'a>,
    /// Those with masks.
    tracks: Vec<TrackSummary>,
}

impl<'a> Palette<'a> {
    pub fn new(exported: &'a Exported<'a>) -> Result<Self> {
        let tracks = exported.summary(|object| object.rle.is_some())?.tracks;
        if tracks.is_empty() {
            fail!(Conflict, "there are no masks to export; save or track a mask first, or export boxes as COCO");
        }
        if tracks.len() > usize::from(MAX_INDEX) {
            fail!(
                Conflict,
                "a PNG holds the masks of {MAX_INDEX} tracks at most, and there are {}; export them as COCO",
                tracks.len()
            );
        }
        Ok(Self { exported, tracks })
    }

    pub fn write(self, out: &mut dyn Write) -> Result<()> {
        let layer = &self.exported.view.layer;
        let keeps_numbers = self.tracks.iter().all(|summary| summary.track <= Track::from(MAX_INDEX));
        let (mut indices, mut names) = (BTreeMap::new(), BTreeMap::new());
        for (summary, place) in self.tracks.iter().zip(1..=MAX_INDEX) {
            let index = if keeps_numbers { summary.track as u8 } else { place };
            indices.insert(summary.track, index);
            names.insert(index, json!({ "track": summary.track, "label": summary.label, "name": summary.name }));
        }
        let mut zip = ZipWriter::new_stream(out);
        zip.start_file("names.json", stored())?;
        serde_json::to_writer(&mut zip, &names)?;
        if !keeps_numbers {
            zip.start_file("index_of_track.json", stored())?;
            serde_json::to_writer(&mut zip, &indices)?;
        }
        self.exported.for_each(|result| {
            let pixels = self.paint(result.objects, &indices)?;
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

    /// Where masks overlap, the smaller is on top, so that a part survives its whole. Then the surer is.
    fn paint(&self, mut objects: Vec<Object>, indices: &BTreeMap<Track, u8>) -> Result<Vec<u8>> {
        objects.sort_by(|a, b| a.score.total_cmp(&b.score));
        let mut masks = Vec::new();
        for object in &objects {
            if let Some(mask) = self.exported.mask_of(object)? {
                masks.push((mask, indices[&object.track]));
            }
        }
        masks.sort_by_cached_key(|(mask, _)| Reverse(mask.area()));
        let layer = &self.exported.view.layer;
        let mut pixels = vec![0; layer.width as usize * layer.height as usize];
        for (mask, index) in masks {
            for (x, top, bottom) in mask.iter() {
                (top..bottom).for_each(|y| pixels[y as usize * layer.width as usize + x as usize] = index);
            }
        }
        Ok(pixels)
    }
}
