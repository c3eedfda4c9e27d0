//! Layers in other tools' formats, streamed, with edits applied and excluded ranges left out.
//! A frame that was never analysed is not written.

mod coco;
mod mot;
mod overlay_video;
mod palette;
mod rings;
mod tables;
mod yolo;

use std::io::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use crate::error::Result;
use crate::layers::{Annotation, Layers, Summary, View};
use crate::library::Library;
use crate::media::FrameReader;
use crate::protocol::{FrameResult, Object, RemarkKind};
use crate::segment::Runs;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Format {
    Coco,
    CocoPolygons,
    Mot,
    Yolo,
    YoloSeg,
    Png,
    Mp4,
    Jsonl,
    Csv,
    TracksCsv,
    AnnotationsCsv,
}

impl Format {
    /// The end of a file's name, and its content type.
    pub fn file_type(self) -> (&'static str, &'static str) {
        const CSV: &str = "text/csv; charset=utf-8";
        match self {
            Self::YoloSeg => ("yolo-seg.zip", "application/zip"),
            Self::Png => ("masks.zip", "application/zip"),
            Self::Mp4 => ("overlay.mp4", "video/mp4"),
            Self::Coco | Self::CocoPolygons => ("coco.json", "application/json"),
            Self::Mot => ("mot.txt", "text/plain; charset=utf-8"),
            Self::Yolo => ("yolo.zip", "application/zip"),
            Self::Jsonl => ("jsonl", "application/jsonl"),
            Self::Csv => ("csv", CSV),
            Self::TracksCsv => ("tracks.csv", CSV),
            Self::AnnotationsCsv => ("annotations.csv", CSV),
        }
    }
}

/// Writes one consistent state of the layer. It blocks.
pub fn write(layers: &Layers, library: &Library, layer: &str, format: Format, out: &mut dyn Write) -> Result<()> {
    layers.read(layer, |view| {
        let exported = Exported::new(view)?;
        match format {
            Format::Coco | Format::CocoPolygons => coco::write(&exported, format == Format::CocoPolygons, out),
            Format::Mot => mot::write(&exported, out),
            Format::Yolo | Format::YoloSeg => yolo::write(&exported, library, format == Format::YoloSeg, out),
            Format::Png => palette::write(&exported, out),
            Format::Mp4 => overlay_video::write(&exported, library, out),
            Format::Jsonl => exported.for_each(|result| {
                serde_json::to_writer(&mut *out, &result)?;
                Ok(out.write_all(b"\n")?)
            }),
            Format::Csv => tables::write_frames(&exported, out),
            Format::TracksCsv => tables::write_tracks(&exported, out),
            Format::AnnotationsCsv => tables::write_annotations(&exported, out),
        }
    })
}

/// A layer without what its annotations exclude.
struct Exported<'a> {
    view: &'a View<'a>,
    exclusions: Vec<Annotation>,
}

impl<'a> Exported<'a> {
    fn new(view: &'a View<'a>) -> Result<Self> {
        Ok(Self {
            view,
            exclusions: view
                .annotations()?
                .into_iter()
                .filter(|annotation| annotation.remark.kind == RemarkKind::Exclude)
                .collect(),
        })
    }

    fn for_each(&self, mut visit: impl FnMut(FrameResult) -> Result<()>) -> Result<()> {
        self.view.for_each(0..=u32::MAX, |mut result| {
            let is_excluded = |track| self.exclusions.iter().any(|exclusion| exclusion.excludes(result.frame, track));
            result.objects.retain(|object| !is_excluded(Some(object.track)));
            if is_excluded(None) { Ok(()) } else { visit(result) }
        })
    }

    fn mask_of(&self, object: &Object) -> Result<Option<Runs>> {
        object.rle.as_ref().map(|rle| Runs::from_rle(rle, (self.view.layer.width, self.view.layer.height))).transpose()
    }

    /// The pictures that the layer was made on.
    fn frames(&self, library: &Library) -> Result<FrameReader> {
        self.view.layer.check_current()?;
        let media = library.find(&self.view.layer.media)?;
        Ok(FrameReader::new(library.source(&media)?, library.index_now(&media)?))
    }

    fn summary(&self) -> Result<Summary> {
        Summary::of(|visit| self.for_each(visit), self.view.layer.frames)
    }

    /// Sorted. A label's place in this is its class.
    fn labels(&self) -> Result<Vec<String>> {
        Ok(self.summary()?.counts.labels.into_keys().collect())
    }
}

/// Pictures are compressed already.
fn stored() -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(CompressionMethod::Stored)
}

fn class_of(labels: &[String], label: &String) -> usize {
    labels.partition_point(|earlier| earlier < label)
}

/// A frame's file name, without its extension.
fn frame_stem(frame: u32) -> String {
    format!("frame_{frame:08}")
}

/// Left, top, width and height, without the noise of the subtraction.
fn corner_and_size([x0, y0, x1, y1]: [f32; 4]) -> [f64; 4] {
    [x0, y0, x1 - x0, y1 - y0].map(|pixels| (f64::from(pixels) * 100.0).round() / 100.0)
}

/// Writes a JSON array an item at a time.
pub struct JsonArray<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
}

impl<'a> JsonArray<'a> {
    pub fn write(out: &'a mut dyn Write, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        out.write_all(b"[")?;
        let mut array = Self { out, is_empty: true };
        fill(&mut array)?;
        Ok(array.out.write_all(b"]")?)
    }

    pub fn push(&mut self, item: &impl serde::Serialize) -> Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.write_all(b",\n")?;
        }
        Ok(serde_json::to_writer(&mut *self.out, item)?)
    }
}
