//! CSV tables for spreadsheets.

use std::borrow::Cow;
use std::io::Write;

use super::Exported;
use crate::error::Result;

/// One row per object. A frame in which nothing was found has one row with only its number and time.
pub fn write_frames(exported: &Exported, out: &mut dyn Write) -> Result<()> {
    let mut table =
        table(out, &["frame", "time", "track", "label", "name", "score", "x0", "y0", "x1", "y1", "source"])?;
    exported.for_each(|result| {
        if result.objects.is_empty() {
            table.serialize((result.frame, result.time, [""; 9]))?;
        }
        for object in &result.objects {
            let (label, name) = (as_text(&object.label), object.name.as_deref().map(as_text));
            table.serialize((
                result.frame,
                result.time,
                object.track,
                label,
                name,
                object.score,
                object.bounds,
                object.source,
            ))?;
        }
        Ok(())
    })?;
    Ok(table.flush()?)
}

pub fn write_tracks(exported: &Exported, out: &mut dyn Write) -> Result<()> {
    let mut table =
        table(out, &["track", "label", "name", "first", "last", "first_time", "last_time", "frames", "score"])?;
    for track in &exported.summary(|_| true)?.tracks {
        let (label, name) = (as_text(&track.label), track.name.as_deref().map(as_text));
        table.serialize((
            track.track,
            label,
            name,
            track.first,
            track.last,
            track.first_time,
            track.last_time,
            track.frames,
            track.score,
        ))?;
    }
    Ok(table.flush()?)
}

/// Those that touch the exported frames.
pub fn write_annotations(exported: &Exported, out: &mut dyn Write) -> Result<()> {
    let mut table = table(out, &["id", "kind", "label", "first", "last", "track", "note"])?;
    for annotation in exported.view.annotations()? {
        let fields = &annotation.fields;
        if fields.last < *exported.frames.start() || *exported.frames.end() < fields.first {
            continue;
        }
        table.serialize((
            &annotation.id,
            fields.kind,
            as_text(&fields.label),
            fields.first,
            fields.last,
            fields.track,
            fields.note.as_deref().map(as_text),
        ))?;
    }
    Ok(table.flush()?)
}

fn table<'a>(out: &'a mut dyn Write, columns: &[&str]) -> Result<csv::Writer<&'a mut dyn Write>> {
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    table.write_record(columns)?;
    Ok(table)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn as_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
