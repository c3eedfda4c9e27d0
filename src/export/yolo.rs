//! A YOLO data set as a zip: upright images, a label file for each, and `data.yaml`.

use std::io::Write;

use image::{Rgb, RgbImage};
use zip::ZipWriter;

use super::{Boxes, Exported, Format, Options, class_of, frame_stem, rings, stored};
use crate::error::{Result, fail};
use crate::library::Library;
use crate::media::{FrameReader, PictureFormat};
use crate::protocol::{FrameResult, Object};

/// The last of this many parts is for validation. Neighbouring frames are nearly the same picture, so
/// scattered ones would validate on what was trained on.
const PARTS: usize = 5;
const BLANK_SIDE_PIXELS: u32 = 64;
const BLANK_GREY: Rgb<u8> = Rgb([114; 3]);

pub struct DataSet<'a> {
    rows: Rows<'a>,
    pictures: FrameReader,
    /// `None` where fewer than two pictures have objects.
    first_val_frame: Option<u32>,
}

impl<'a> DataSet<'a> {
    pub fn new(exported: &'a Exported<'a>, library: &Library, options: &Options) -> Result<Self> {
        let (pictures, as_outlines) = (exported.pictures(library)?, options.format == Format::YoloSeg);
        if as_outlines {
            check_masks(exported, options.boxes)?;
        }
        let labels = exported.labels(|object| !as_outlines || object.rle.is_some())?;
        let rows = Rows { exported, as_outlines, labels };
        let (mut has_pictures, mut with_objects) = (false, Vec::new());
        rows.for_each(|result| {
            has_pictures = true;
            with_objects.extend((!result.objects.is_empty()).then_some(result.frame));
            Ok(())
        })?;
        if as_outlines && with_objects.is_empty() {
            fail!(
                Conflict,
                "every picture with a mask also has a box of a masked label, which would be learned as background; give those objects masks, or exclude them"
            );
        }
        if !has_pictures {
            fail!(Conflict, "there are no pictures to export; only frames that were analysed or drawn on count");
        }
        // Only pictures with objects are counted, so that both parts have some.
        let count = with_objects.len();
        let first_val_frame = (count > 1).then(|| with_objects[count - count.div_ceil(PARTS)]);
        Ok(Self { rows, pictures, first_val_frame })
    }

    pub fn write(self, out: &mut dyn Write) -> Result<()> {
        let Self { rows, mut pictures, first_val_frame } = self;
        let (layer, media_stem) = (&rows.exported.view.layer, rows.exported.media_stem());
        let mut zip = ZipWriter::new_stream(out);
        let mut add = |path: &str, picture: &RgbImage, lines: &str| -> Result<()> {
            zip.start_file(format!("images/{path}.jpg"), stored())?;
            zip.write_all(&PictureFormat::Jpeg.encode(picture)?)?;
            zip.start_file(format!("labels/{path}.txt"), stored())?;
            Ok(zip.write_all(lines.as_bytes())?)
        };
        let (mut has_train, mut has_val) = (false, false);
        rows.for_each(|result| {
            let Some(picture) = pictures.read_intact(result.frame)? else { return Ok(()) };
            has_val = has_train && first_val_frame.is_some_and(|first| result.frame >= first);
            has_train = true;
            let path = format!("{}/{media_stem}_{}", if has_val { "val" } else { "train" }, frame_stem(result.frame));
            let lines = result.objects.iter().map(|object| rows.line(object)).collect::<Result<String>>()?;
            add(&path, &picture.render(layer.width, layer.height)?, &lines)
        })?;
        if !has_train {
            fail!(Conflict, "every picture to export is damaged; choose a format without pictures, such as COCO");
        }
        let mut note = "";
        if !has_val {
            // Ultralytics does not train without a picture to validate on.
            add("val/blank", &RgbImage::from_pixel(BLANK_SIDE_PIXELS, BLANK_SIDE_PIXELS, BLANK_GREY), "")?;
            note = "# There were too few pictures to split, so val holds only a blank one, and its scores are 0.\n";
        }
        zip.start_file("data.yaml", stored())?;
        let names: Vec<String> = rows.labels.iter().map(String::as_str).map(yaml_string).collect();
        writeln!(
            zip,
            "{note}train: images/train\nval: images/val\nnc: {}\nnames: [{}]",
            names.len(),
            names.join(", ")
        )?;
        zip.finish()?;
        Ok(())
    }
}

/// A box's corners are no outline, and a model that is trained on them learns to paint rectangles.
fn check_masks(exported: &Exported, boxes: Option<Boxes>) -> Result<()> {
    let (mut objects, mut masks) = (0, 0);
    exported.for_each(|result| {
        objects += result.objects.len();
        masks += result.objects.iter().filter(|object| object.rle.is_some()).count();
        Ok(())
    })?;
    if objects == 0 {
        fail!(Conflict, "there are no masks to export; save or track a mask first");
    }
    if masks == objects || (masks > 0 && boxes == Some(Boxes::Skip)) {
        return Ok(());
    }
    let remedy = if masks == 0 { "save or track a mask first" } else { "skip those objects (boxes=skip)" };
    fail!(Conflict, "there is no mask for {} of {objects} objects; {remedy}, or export boxes as YOLO", objects - masks)
}

/// What goes into the label files.
struct Rows<'a> {
    exported: &'a Exported<'a>,
    /// Each object is its mask's polygon, in place of its box.
    as_outlines: bool,
    labels: Vec<String>,
}

impl Rows<'_> {
    /// Whatever a picture has no row for is learned as background. So a picture is left out when a skipped
    /// box is of one of the classes, or when it has only boxes, since then nobody has masked it.
    fn for_each(&self, mut visit: impl FnMut(FrameResult) -> Result<()>) -> Result<()> {
        self.exported.for_each(|result| {
            let (objects, skipped): (Vec<Object>, Vec<Object>) =
                result.objects.into_iter().partition(|object| !self.as_outlines || object.rle.is_some());
            if skipped.iter().any(|object| objects.is_empty() || self.labels.binary_search(&object.label).is_ok()) {
                return Ok(());
            }
            visit(FrameResult { frame: result.frame, time: result.time, objects })
        })
    }

    fn line(&self, object: &Object) -> Result<String> {
        let [x0, y0, x1, y1] = object.bounds;
        let mask = if self.as_outlines { self.exported.mask_of(object)? } else { None };
        let pairs: Vec<[f32; 2]> = match mask {
            None => vec![[(x0 + x1) / 2.0, (y0 + y1) / 2.0], [x1 - x0, y1 - y0]],
            Some(mask) => {
                let ring = rings::of_pieces(&mask).into_iter().reduce(rings::bridge).unwrap_or_default();
                ring.into_iter().map(|corner| corner.map(|pixels| pixels as f32)).collect()
            }
        };
        let (width, height) = (self.exported.view.layer.width as f32, self.exported.view.layer.height as f32);
        let numbers: String = pairs.iter().map(|[x, y]| format!(" {:.6} {:.6}", x / width, y / height)).collect();
        Ok(format!("{}{numbers}\n", class_of(&self.labels, &object.label)))
    }
}

/// JSON's quoting will not do: YAML refuses some characters that JSON leaves bare, and folds others as line breaks.
fn yaml_string(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ if letter.is_alphanumeric() => letter.to_string(),
        _ => format!("\\U{:08X}", u32::from(letter)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
