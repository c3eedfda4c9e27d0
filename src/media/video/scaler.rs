//! Pixel format conversion with an explicit matrix and range, which FFmpeg's wrapper leaves unset.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video;
use ffmpeg_next::software::scaling::{Context, Flags};
use ffmpeg_next::{color, ffi};

use crate::error::Result;

/// How the YUV side of a conversion is encoded.
#[derive(Clone, Copy, PartialEq)]
pub struct Colours {
    pub matrix: color::Space,
    pub is_full_range: bool,
}

/// Which lines of a picture to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Planes {
    Whole,
    /// One field of an interlaced picture, stretched to its full height.
    Field {
        is_top: bool,
    },
}

#[derive(Default)]
pub struct Scaler {
    prepared: Option<(Conversion, Context)>,
}

#[derive(Clone, Copy, PartialEq)]
struct Conversion {
    from: Pixel,
    to: Pixel,
    size: (u32, u32),
    source_lines: u32,
    colours: Colours,
}

// SAFETY: a scaling context has no tie to the thread that made it, and `&mut self` guards its use.
unsafe impl Send for Scaler {}

impl Scaler {
    /// Converts between YUV and RGB, in either direction, keeping the size.
    pub fn convert(&mut self, source: &Video, planes: Planes, to: Pixel, colours: Colours) -> Result<Video> {
        let (line_step, first_line) = match planes {
            Planes::Field { is_top } if has_even_planes(source) => (2, usize::from(!is_top)),
            _ => (1, 0),
        };
        let size = (source.width(), source.height());
        let conversion = Conversion { from: source.format(), to, size, source_lines: size.1 / line_step, colours };
        let (_, context) = match self.prepared.take().filter(|(prepared, _)| *prepared == conversion) {
            Some(prepared) => self.prepared.insert(prepared),
            None => self.prepared.insert((conversion, conversion.context()?)),
        };
        let mut target = Video::new(to, size.0, size.1);
        // SAFETY: both frames have the formats and sizes that the context was made for. A field
        // is every second line of each plane, and all planes have an even number of lines.
        unsafe {
            let (from, into) = (&*source.as_ptr(), &*target.as_mut_ptr());
            if into.data[0].is_null() {
                return Err(ffmpeg_next::Error::Other { errno: libc::ENOMEM }.into());
            }
            let starts: [*const u8; 4] = std::array::from_fn(|plane| {
                from.data[plane].wrapping_offset(first_line as isize * from.linesize[plane] as isize).cast_const()
            });
            let strides = from.linesize.map(|stride| stride * line_step as i32);
            let lines = conversion.source_lines as i32;
            let status = ffi::sws_scale(
                context.as_mut_ptr(),
                starts.as_ptr(),
                strides.as_ptr(),
                0,
                lines,
                into.data.as_ptr(),
                into.linesize.as_ptr(),
            );
            if status < 0 {
                return Err(ffmpeg_next::Error::from(status).into());
            }
        }
        Ok(target)
    }
}

/// Whether every plane splits into two fields of whole lines. Chroma planes can have a quarter of the lines.
fn has_even_planes(picture: &Video) -> bool {
    let chroma_step = picture.format().descriptor().map(|format| 1 << format.log2_chroma_h());
    picture.format() != Pixel::PAL8
        && chroma_step.is_some_and(|step: u32| picture.height().is_multiple_of(2 * step.max(2)))
}

impl Conversion {
    fn context(self) -> Result<Context> {
        const UNCHANGED: i32 = 1 << 16;
        let (width, height) = self.size;
        let mut context = Context::get(self.from, width, self.source_lines, self.to, width, height, Flags::BILINEAR)?;
        let range = i32::from(self.colours.is_full_range);
        // SAFETY: the context is live, and any matrix number gives a static table. FFmpeg ignores
        // the matrix and range of the RGB side.
        unsafe {
            let matrix = ffi::sws_getCoefficients(ffi::AVColorSpace::from(self.colours.matrix) as i32);
            ffi::sws_setColorspaceDetails(context.as_mut_ptr(), matrix, range, matrix, range, 0, UNCHANGED, UNCHANGED);
        }
        Ok(context)
    }
}
