//! COCO's detection format. An image's `id` is its frame number.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Exported, JsonArray, class_of, corner_and_size, frame_stem, rings};
use crate::error::Result;
use crate::protocol::{Origin, Track};

#[derive(Serialize)]
struct Annotation {
    id: u64,
    image_id: u32,
    category_id: usize,
    bbox: [f64; 4],
    area: f64,
    iscrowd: u8,
    /// An empty list for a box. CVAT refuses an annotation without it, and would take a polygon for a mask.
    segmentation: Value,
    score: f32,
    track_id: Track,
    #[serde(skip_serializing_if = "Option::is_none")]
    track_name: Option<String>,
    source: Origin,
}

pub fn write(exported: &Exported, as_polygons: bool, out: &mut dyn Write) -> Result<()> {
    let (layer, labels) = (&exported.view.layer, exported.labels(|_| true)?);
    let info = json!({ "description": layer.name, "date_created": layer.created_at, "model": layer.model, "settings": layer.settings, "stale": layer.stale, "incomplete": layer.incomplete });
    let categories: Vec<_> = (1..).zip(&labels).map(|(id, name)| json!({ "id": id, "name": name })).collect();
    write!(out, "{{\"info\":{info},\n\"licenses\":[],\n\"categories\":{},\n\"images\":", json!(categories))?;
    // CVAT finds a video's frame by a base name of exactly this form, so the folder is what tells media apart.
    let folder = exported.media_stem();
    JsonArray::write(out, |images| {
        exported.for_each(|result| {
            let file_name = format!("{folder}/{}.jpg", frame_stem(result.frame));
            images.push(&json!({ "id": result.frame, "file_name": file_name, "width": layer.width, "height": layer.height, "frame": result.frame, "time": result.time }))
        })
    })?;
    write!(out, ",\n\"annotations\":")?;
    let mut ids = 1..;
    JsonArray::write(out, |annotations| {
        exported.for_each(|result| {
            result.objects.into_iter().zip(&mut ids).try_for_each(|(object, id)| {
                let bbox = corner_and_size(object.bounds);
                let mask = exported.mask_of(&object)?;
                let polygons = |mask| rings::of_pieces(mask).into_iter().map(Vec::into_flattened).collect::<Value>();
                let segmentation = mask
                    .as_ref()
                    .map_or(json!([]), |mask| if as_polygons { polygons(mask) } else { json!(object.rle) });
                annotations.push(&Annotation {
                    id,
                    image_id: result.frame,
                    category_id: class_of(&labels, &object.label) + 1,
                    bbox,
                    area: mask.map_or((bbox[2] * bbox[3] * 100.0).round() / 100.0, |mask| mask.area() as f64),
                    iscrowd: 0,
                    segmentation,
                    score: object.score,
                    track_id: object.track,
                    track_name: object.name,
                    source: object.source,
                })
            })
        })
    })?;
    Ok(writeln!(out, "}}")?)
}
