//! A YOLO data set as a zip: upright images, a label file for each, and `data.yaml`.

use std::io::Write;

use zip::ZipWriter;

use super::{Exported, class_of, frame_stem, rings, stored};
use crate::error::Result;
use crate::library::Library;
use crate::media::PictureFormat;

/// With `as_outlines`, each object is one polygon: its mask's, or its box.
pub fn write(exported: &Exported, library: &Library, as_outlines: bool, out: &mut dyn Write) -> Result<()> {
    let (layer, mut frames, labels) = (&exported.view.layer, exported.frames(library)?, exported.labels()?);
    let (mut zip, stored) = (ZipWriter::new_stream(out), stored());

    zip.start_file("data.yaml", stored)?;
    // JSON's strings are YAML's too, so any label stays one string.
    writeln!(
        zip,
        "train: images/train\nval: images/train\nnc: {}\nnames: {}",
        labels.len(),
        serde_json::to_string(&labels)?
    )?;
    let (width, height) = (layer.width as f32, layer.height as f32);
    exported.for_each(|result| {
        let picture = frames.read(result.frame)?.render(layer.width, layer.height)?;
        zip.start_file(format!("images/train/{}.jpg", frame_stem(result.frame)), stored)?;
        zip.write_all(&PictureFormat::Jpeg.encode(&picture)?)?;
        zip.start_file(format!("labels/train/{}.txt", frame_stem(result.frame)), stored)?;
        for object in &result.objects {
            let [x0, y0, x1, y1] = object.bounds;
            let pairs = match exported.mask_of(object)? {
                _ if !as_outlines => vec![[(x0 + x1) / 2.0, (y0 + y1) / 2.0], [x1 - x0, y1 - y0]],
                None => vec![[x0, y0], [x1, y0], [x1, y1], [x0, y1]],
                Some(mask) => rings::of_pieces(&mask)
                    .into_iter()
                    .reduce(rings::bridge)
                    .into_iter()
                    .flatten()
                    .map(|corner| corner.map(|pixels| pixels as f32))
                    .collect(),
            };
            let numbers: String = pairs.iter().map(|[x, y]| format!(" {:.6} {:.6}", x / width, y / height)).collect();
            writeln!(zip, "{}{numbers}", class_of(&labels, &object.label))?;
        }
        Ok(())
    })?;
    zip.finish()?;
    Ok(())
}
