//! MOTChallenge's two text formats, which count both frames and pixels from one.

use std::collections::BTreeSet;
use std::io::Write;

use zip::ZipWriter;

use super::{Exported, class_of, corner_and_size, stored};
use crate::error::Result;
use crate::protocol::Object;

/// The name of the one class that holds objects of several labels.
const ANY_LABEL: &str = "object";

pub fn write_tracker_output(exported: &Exported, out: &mut dyn Write) -> Result<()> {
    write_rows(exported, out, |object| format!("{:.4},-1,-1,-1", object.score))
}

/// A row ends with a flag that it counts, its class, and how much of the object is visible.
pub fn write_ground_truth(exported: &Exported, out: &mut dyn Write) -> Result<()> {
    let labels: BTreeSet<String> = exported.labels(|_| true)?.iter().map(String::as_str).map(as_line).collect();
    let mut labels = Vec::from_iter(labels);
    let mut zip = ZipWriter::new_stream(out);
    zip.start_file("seqinfo.ini", stored())?;
    write_sequence_info(exported, &mut zip)?;

    // TrackEval takes class 1 for pedestrians, and drops the boxes of every other.
    zip.start_file("gt/gt.txt", stored())?;
    write_rows(exported, &mut zip, |_| "1,1,1".to_owned())?;
    if labels.len() > 1 {
        labels.retain(|label| label != ANY_LABEL);
        zip.start_file("gt/gt_by_label.txt", stored())?;
        write_rows(exported, &mut zip, |object| {
            let label = as_line(&object.label);
            format!("1,{},1", if label == ANY_LABEL { 1 } else { class_of(&labels, &label) + 2 })
        })?;
        labels.insert(0, ANY_LABEL.to_owned());
    }
    zip.start_file("gt/labels.txt", stored())?;
    labels.iter().try_for_each(|label| writeln!(zip, "{label}"))?;
    zip.finish()?;
    Ok(())
}

fn write_rows(exported: &Exported, out: &mut dyn Write, ending: impl Fn(&Object) -> String) -> Result<()> {
    exported.for_each(|result| {
        for object in &result.objects {
            let [left, top, width, height] = corner_and_size(object.bounds);
            let (frame, left, top) = (result.frame + 1, left + 1.0, top + 1.0);
            writeln!(out, "{frame},{},{left:.2},{top:.2},{width:.2},{height:.2},{}", object.track, ending(object))?;
        }
        Ok(())
    })
}

/// Datumaro needs exactly these keys, and a whole frame rate.
fn write_sequence_info(exported: &Exported, out: &mut dyn Write) -> Result<()> {
    let (layer, media) = (&exported.view.layer, &exported.media);
    let frames_per_sec = if media.duration > 0.0 { f64::from(media.frames) / media.duration } else { 1.0 };
    writeln!(out, "[Sequence]\nname={}\nimDir=img1", exported.media_stem())?;
    writeln!(out, "frameRate={:.0}\nseqLength={}", frames_per_sec.max(1.0), layer.frames)?;
    Ok(writeln!(out, "imWidth={}\nimHeight={}\nimExt=.jpg", layer.width, layer.height)?)
}

/// A label as a line that readers neither split nor trim.
fn as_line(label: &str) -> String {
    match label.replace(char::is_control, " ").trim() {
        "" => ANY_LABEL.to_owned(),
        line => line.to_owned(),
    }
}
