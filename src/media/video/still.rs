//! Single pictures through FFmpeg, for the kinds that the photo library lacks.

use ffmpeg_next::codec::{Context, Id};
use ffmpeg_next::frame::Video;
use ffmpeg_next::{Dictionary, Packet, decoder, ffi};

use super::damage::{has_hole, units};

/// Coded pictures are rounded up to whole blocks.
const PADDING_PIXELS: u64 = 128;

/// `header` is the codec's configuration record, where it has one. A picture that is much larger than
/// the size that its file states is refused.
pub fn decode_still(codec: Id, header: &[u8], bytes: &[u8], (width, height): (u32, u32)) -> Option<Video> {
    super::prepare_ffmpeg();
    if codec == Id::HEVC && units(bytes, 4).iter().flatten().any(|unit| has_hole(codec, unit)) {
        return None;
    }
    let mut context = Context::new_with_codec(decoder::find(codec)?);
    if !header.is_empty() {
        let header_bytes = header.len().try_into().ok()?;
        // SAFETY: the context is ours and frees this copy, which has the padding that decoders read.
        unsafe {
            let copy = ffi::av_mallocz(header.len() + ffi::AV_INPUT_BUFFER_PADDING_SIZE as usize).cast::<u8>();
            std::ptr::NonNull::new(copy)?.as_ptr().copy_from_nonoverlapping(header.as_ptr(), header.len());
            let raw = &mut *context.as_mut_ptr();
            (raw.extradata, raw.extradata_size) = (copy, header_bytes);
        }
    }
    let max_pixels =
        ((u64::from(width) + PADDING_PIXELS) * (u64::from(height) + PADDING_PIXELS)).min(i32::MAX as u64).to_string();
    // A strict TIFF decoder refuses tags that it does not know.
    let strictness = if codec == Id::TIFF { "0" } else { "+explode" };
    let options = Dictionary::from_iter([("max_pixels", &*max_pixels), ("err_detect", strictness)]);
    let (mut decoder, mut picture) = (context.decoder().open_as_with(codec, options).ok()?, Video::empty());
    decoder.send_packet(&Packet::copy(bytes)).and_then(|()| decoder.send_eof()).ok()?;
    decoder.receive_frame(&mut picture).ok().map(|()| picture)
}
