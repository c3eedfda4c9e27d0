//! A YOLO data set as a zip: upright images, a label file for each, and `data.yaml`.

use std::io::Write;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Exported, class_of, frame_stem};
use crate::error::Result;
use crate::library::Library;
use crate::media::{FrameReader, PictureFormat};

pub fn write(exported: &Exported, library: &Library, out: &mut dyn Write) -> Result<()> {
    let layer = &exported.view.layer;
    layer.check_current()?;
    let media = library.find(&layer.media)?;
    let mut frames = FrameReader::new(library.source(&media)?, library.index_now(&media)?);
    let labels = exported.labels()?;
    let (mut zip, stored) =
        (ZipWriter::new_stream(out), SimpleFileOptions::default().compression_method(CompressionMethod::Stored));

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
            let (x, y, across, down) =
                ((x0 + x1) / 2.0 / width, (y0 + y1) / 2.0 / height, (x1 - x0) / width, (y1 - y0) / height);
            writeln!(zip, "{} {x:.6} {y:.6} {across:.6} {down:.6}", class_of(&labels, &object.label))?;
        }
        Ok(())
    })?;
    zip.finish()?;
    Ok(())
}
