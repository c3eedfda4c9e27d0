//! The exported frames as a silent MP4, with boxes, masks and captions drawn in.

use std::io::Write;

use super::Exported;
use super::look::{Colours, caption};
use super::painter::Painter;
use crate::error::{Result, fail};
use crate::library::Library;
use crate::media::FrameReader;
use crate::media::rendition::DrawnVideo;
use crate::protocol::Object;

pub struct OverlayVideo<'a> {
    exported: &'a Exported<'a>,
    pictures: FrameReader,
}

impl<'a> OverlayVideo<'a> {
    pub fn new(exported: &'a Exported<'a>, library: &Library) -> Result<Self> {
        let pictures = exported.pictures(library)?;
        if !pictures.index().is_video() {
            fail!(BadRequest, "a photo cannot be exported as a video; choose another format");
        }
        if exported.kept_frames().next().is_none() {
            fail!(Conflict, "every frame to export is excluded; choose other frames, or remove an exclusion");
        }
        Ok(Self { exported, pictures })
    }

    pub fn write(self, library: &Library, out: &mut dyn Write) -> Result<()> {
        let Self { exported, mut pictures } = self;
        let layer = &exported.view.layer;
        let (painter, mut colours) = (Painter::new(layer.width, layer.height)?, Colours::of_layer(exported.view)?);
        // An MP4's index is known only at its end, and players want it first.
        let staged = library.stage()?;
        let mut video = DrawnVideo::create(staged.path(), pictures.index())?;
        for_each_frame(exported, |frame, objects| {
            // Flushing nothing fails once the client has gone.
            out.flush()?;
            let Some(picture) = pictures.read_intact(frame)? else { return Ok(()) };
            let mut picture = picture.render(layer.width, layer.height)?;
            for object in objects {
                let (mask, colour) = (exported.mask_of(object)?, colours.of_object(object));
                painter.paint(&mut picture, object.bounds, mask.as_ref(), &caption(object, layer.width), colour);
            }
            video.push(&picture, frame)
        })?;
        if video.is_empty() {
            fail!(Conflict, "every frame to export is damaged; choose other frames");
        }
        video.finish()?;
        std::io::copy(&mut staged.reopen()?, out)?;
        Ok(())
    }
}

/// A frame without a result is visited too, with no objects.
fn for_each_frame(exported: &Exported, mut visit: impl FnMut(u32, &[Object]) -> Result<()>) -> Result<()> {
    let mut frames = exported.kept_frames().peekable();
    exported.for_each(|result| {
        while let Some(frame) = frames.next_if(|frame| *frame <= result.frame) {
            visit(frame, if frame == result.frame { result.objects.as_slice() } else { &[] })?;
        }
        Ok(())
    })?;
    frames.try_for_each(|frame| visit(frame, &[]))
}
