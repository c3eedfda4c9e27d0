//! Draws an object on a picture, with the measures of the viewer's `paintObject.ts`.

use ab_glyph::{Font, FontRef, GlyphId, PxScale, ScaleFont, point};
use image::{Rgb, RgbImage};

use crate::error::{Code, Result};
use crate::mask::Runs;

/// The measures suit a picture with this longer side, and grow with a larger one.
const REFERENCE_SIDE_PIXELS: f32 = 960.0;
const CAPTION_HEIGHT_PIXELS: f32 = 18.0;
const CAPTION_PADDING_PIXELS: f32 = 5.0;
const LONGEST_CAPTION_PIXELS: f32 = 240.0;
/// From ascent to descent, for letters of the viewer's 12 pixels.
const TEXT_HEIGHT_PIXELS: f32 = 14.0;
const TEXT_COLOUR: Rgb<u8> = Rgb([0; 3]);
const MASK_OPACITY: f32 = 0.45;

pub struct Painter {
    font: FontRef<'static>,
    scale: f32,
}

impl Painter {
    /// For pictures of this size.
    pub fn new(width: u32, height: u32) -> Result<Self> {
        let font = FontRef::try_from_slice(dejavu::sans::regular())
            .map_err(|error| Code::Internal.because(format!("the captions' font could not be read: {error}")))?;
        Ok(Self { font, scale: (width.max(height) as f32 / REFERENCE_SIDE_PIXELS).max(1.0) })
    }

    pub fn paint(&self, picture: &mut RgbImage, bounds: [f32; 4], mask: Option<&Runs>, caption: &str, colour: Rgb<u8>) {
        for (x, top, bottom) in mask.into_iter().flat_map(Runs::iter) {
            (top..bottom).for_each(|y| blend(picture, x, y, colour, MASK_OPACITY));
        }
        let [x0, y0, x1, y1] = bounds;
        let half_line = if mask.is_some() { self.scale / 2.0 } else { self.scale };
        for [left, top, right, bottom] in [[x0, y0, x1, y0], [x0, y1, x1, y1], [x0, y0, x0, y1], [x1, y0, x1, y1]] {
            fill(picture, [left - half_line, top - half_line, right + half_line, bottom + half_line], colour);
        }
        self.paint_caption(picture, [x0, y0], caption, colour);
    }

    /// Above the box's corner, or inside it at the top of the picture. A long caption is squeezed.
    fn paint_caption(&self, picture: &mut RgbImage, [x0, y0]: [f32; 2], caption: &str, colour: Rgb<u8>) {
        let [height, padding, longest, text_height] =
            [CAPTION_HEIGHT_PIXELS, CAPTION_PADDING_PIXELS, LONGEST_CAPTION_PIXELS, TEXT_HEIGHT_PIXELS]
                .map(|pixels| pixels * self.scale);
        let glyphs: Vec<GlyphId> =
            caption.chars().map(|letter| self.font.glyph_id(if letter.is_control() { ' ' } else { letter })).collect();
        let unsqueezed = self.font.as_scaled(text_height);
        let natural_width: f32 = glyphs.iter().map(|glyph| unsqueezed.h_advance(*glyph)).sum();
        let squeeze = longest / natural_width.max(longest);
        let font = self.font.as_scaled(PxScale { x: text_height * squeeze, y: text_height });

        let width = natural_width * squeeze + 2.0 * padding;
        let left = (x0 - self.scale).min(picture.width() as f32 - width).max(0.0).round();
        let top = if y0 >= height { y0 - height } else { y0 };
        fill(picture, [left, top, left + width, top + height], colour);
        let mut pen = point(left + padding, (top + (height + font.ascent() + font.descent()) / 2.0).round());
        for glyph in glyphs {
            if let Some(outline) = self.font.outline_glyph(glyph.with_scale_and_position(font.scale, pen)) {
                let corner = outline.px_bounds().min;
                outline.draw(|x, y, coverage| {
                    let (x, y) = ((corner.x + x as f32) as u32, (corner.y + y as f32) as u32);
                    blend(picture, x, y, TEXT_COLOUR, coverage.min(1.0));
                });
            }
            pen.x += font.h_advance(glyph);
        }
    }
}

fn fill(picture: &mut RgbImage, edges: [f32; 4], colour: Rgb<u8>) {
    let [left, top, right, bottom] = edges.map(|edge| edge.round() as u32);
    for y in top..bottom.min(picture.height()) {
        for x in left..right.min(picture.width()) {
            picture.put_pixel(x, y, colour);
        }
    }
}

fn blend(picture: &mut RgbImage, x: u32, y: u32, colour: Rgb<u8>, opacity: f32) {
    if let Some(pixel) = picture.get_pixel_mut_checked(x, y) {
        for (level, added) in pixel.0.iter_mut().zip(colour.0) {
            *level = (f32::from(*level) * (1.0 - opacity) + f32::from(added) * opacity).round() as u8;
        }
    }
}
