//! What a keyframe's own header says, read without decoding it.

use ffmpeg_next::codec::{Context, Id};
use ffmpeg_next::ffi;

#[derive(Clone, Copy)]
pub struct Header {
    pub size: (u32, u32),
    pub needs_other_frames: bool,
}

pub struct HeaderParser {
    parser: *mut ffi::AVCodecParserContext,
    context: Context,
}

impl HeaderParser {
    pub fn new(context: Context) -> Self {
        // SAFETY: this returns null for a codec without a parser, which `parse` checks.
        let parser = unsafe { ffi::av_parser_init((*context.as_ptr()).codec_id as _) };
        Self { parser, context }
    }

    pub fn parse(&mut self, codec: Id, keyframe: &[u8]) -> Option<Header> {
        if codec == Id::VP9 {
            // FFmpeg's VP9 parser reads no sizes. In profile 0 they are bits 36 to 67.
            let header = u64::from_be_bytes(*keyframe.get(1..)?.first_chunk()?);
            let size = ((header >> 20 & 0xffff) as u32 + 1, (header >> 4 & 0xffff) as u32 + 1);
            return (keyframe[0] & 0x38 == 0).then_some(Header { size, needs_other_frames: false });
        }
        // SAFETY: the parser is ours, and `keyframe` is a packet's data, padded as parsers need.
        unsafe {
            let parser = self.parser.as_mut().filter(|_| matches!(codec, Id::H264 | Id::HEVC | Id::VP8 | Id::AV1))?;
            parser.flags |= ffi::PARSER_FLAG_COMPLETE_FRAMES;
            let (mut output, mut output_bytes) = (std::ptr::null_mut(), 0);
            let (context, bytes) = (self.context.as_mut_ptr(), keyframe.len() as i32);
            ffi::av_parser_parse2(
                parser,
                context,
                &mut output,
                &mut output_bytes,
                keyframe.as_ptr(),
                bytes,
                ffi::AV_NOPTS_VALUE,
                ffi::AV_NOPTS_VALUE,
                0,
            );
            let needs_other_frames =
                codec == Id::H264 && parser.pict_type != ffi::AVPictureType::AV_PICTURE_TYPE_I as i32;
            (parser.width > 0)
                .then_some(Header { size: (parser.width as u32, parser.height as u32), needs_other_frames })
        }
    }
}

impl Drop for HeaderParser {
    fn drop(&mut self) {
        // SAFETY: the parser is ours, and null is accepted.
        unsafe { ffi::av_parser_close(self.parser) }
    }
}
