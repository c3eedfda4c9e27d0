//! Layers in other tools' formats, streamed, with edits applied and excluded ranges left out.

mod coco;
mod exclusions;
mod exported;
mod look;
mod mot;
mod overlay_video;
mod painter;
mod palette;
mod rings;
mod tables;
mod yolo;

use std::io::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use self::exported::Exported;
use self::overlay_video::OverlayVideo;
use self::palette::Palette;
use self::yolo::DataSet;
use crate::error::{Result, fail};
use crate::layers::Layers;
use crate::library::Library;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Format {
    Coco,
    CocoPolygons,
    Mot,
    MotGt,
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
            Self::MotGt => ("mot-gt.zip", "application/zip"),
            Self::Yolo => ("yolo.zip", "application/zip"),
            Self::Jsonl => ("jsonl", "application/jsonl"),
            Self::Csv => ("csv", CSV),
            Self::TracksCsv => ("tracks.csv", CSV),
            Self::AnnotationsCsv => ("annotations.csv", CSV),
        }
    }

    /// Whether writing it decodes the media, which is slow, and impossible for a stale layer.
    pub fn needs_pictures(self) -> bool {
        matches!(self, Self::Yolo | Self::YoloSeg | Self::Mp4)
    }
}

/// What `yolo_seg` does with objects that have no mask, in place of refusing them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Boxes {
    Skip,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[schemars(rename = "ExportOptions")]
pub struct Options {
    pub format: Format,
    /// The first frame to export.
    pub first: Option<u32>,
    /// The last frame to export, inclusive.
    pub last: Option<u32>,
    pub boxes: Option<Boxes>,
}

/// Makes every refusal that `write` would make before it starts. It blocks, but decodes no picture.
pub fn check(layers: &Layers, library: &Library, layer: &str, options: &Options) -> Result<()> {
    read(layers, layer, options, |exported| match options.format {
        Format::Yolo | Format::YoloSeg => DataSet::new(exported, library, options).map(drop),
        Format::Png => Palette::new(exported).map(drop),
        Format::Mp4 => OverlayVideo::new(exported, library).map(drop),
        _ => Ok(()),
    })
}

/// Writes one consistent state of the layer. It blocks.
pub fn write(layers: &Layers, library: &Library, layer: &str, options: &Options, out: &mut dyn Write) -> Result<()> {
    read(layers, layer, options, |exported| match options.format {
        Format::Coco | Format::CocoPolygons => coco::write(exported, options.format == Format::CocoPolygons, out),
        Format::Mot => mot::write_tracker_output(exported, out),
        Format::MotGt => mot::write_ground_truth(exported, out),
        Format::Yolo | Format::YoloSeg => DataSet::new(exported, library, options)?.write(out),
        Format::Png => Palette::new(exported)?.write(out),
        Format::Mp4 => OverlayVideo::new(exported, library)?.write(library, out),
        Format::Jsonl => exported.for_each(|result| {
            serde_json::to_writer(&mut *out, &result)?;
            Ok(out.write_all(b"\n")?)
        }),
        Format::Csv => tables::write_frames(exported, out),
        Format::TracksCsv => tables::write_tracks(exported, out),
        Format::AnnotationsCsv => tables::write_annotations(exported, out),
    })
}

fn read(layers: &Layers, layer: &str, options: &Options, visit: impl FnOnce(&Exported) -> Result<()>) -> Result<()> {
    if options.boxes.is_some() && options.format != Format::YoloSeg {
        fail!(BadRequest, "only the format `yolo_seg` takes `boxes`; leave it out");
    }
    let (_, media) = layers.find(layer)?;
    layers.read(layer, |view| visit(&Exported::new(view, media, options)?))
}

/// Pictures are compressed already.
fn stored() -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(CompressionMethod::Stored)
}

fn class_of(labels: &[String], label: &String) -> usize {
    labels.partition_point(|earlier| earlier < label)
}

/// What a frame's files are called, without their extension.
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
