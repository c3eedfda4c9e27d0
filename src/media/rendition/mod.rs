//! A copy of a file that browsers can play and seek, with every frame at its indexed time.

mod audio;
mod audio_encoder;
mod drawn;
mod h264;
mod remux;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use ffmpeg_next::format::context::Output;
use ffmpeg_next::{Dictionary, Packet, Rational};

use self::audio::AudioTrack;
pub use self::drawn::DrawnVideo;
use super::video::Timeline;
use super::{FrameReader, Index, MediaFile, PictureFormat, Playback};
use crate::error::{Code, Result};

pub fn content_type(index: &Index) -> &'static str {
    match index.playback {
        _ if !index.is_video() => PictureFormat::Png.content_type(),
        Playback::RemuxToWebm => "video/webm",
        _ => "video/mp4",
    }
}

/// Writes the rendition, calling `on_frame` with the number of frames done. An error from it stops the work.
pub fn write(
    source: &MediaFile,
    index: &Arc<Index>,
    target: &Path,
    mut on_frame: impl FnMut(u32) -> Result<()>,
) -> Result<()> {
    if !index.is_video() {
        let picture = FrameReader::new(source.clone(), index.clone()).read(0)?.render(index.width(), index.height())?;
        return Ok(std::fs::write(target, PictureFormat::Png.encode(&picture)?)?);
    }
    let timeline = Timeline::of(index);
    let is_webm = index.playback == Playback::RemuxToWebm;
    let mut output = create(target, is_webm)?;
    let mut video: Box<dyn VideoTrack> = match index.playback {
        Playback::Transcode => Box::new(h264::Transcoder::add_to(&mut output, source, index)?),
        _ => Box::new(remux::Remuxer::add_to(&mut output, source, timeline)?),
    };
    let mut audio = match index.animation_format() {
        Some(_) => None,
        None => AudioTrack::add_to(&mut output, source, timeline, is_webm)?,
    };
    start(&mut output)?;

    let mut frames_done = 0;
    while let Some((mut packet, frame)) = video.next_packet()? {
        packet.set_duration(timeline.duration_ticks(frame));
        write_packet(&mut output, packet, 0, timeline.time_base.into())?;
        if let Some(audio) = &mut audio {
            audio.write_until(&mut output, timeline.secs(timeline.ticks[frame as usize]))?;
        }
        frames_done += 1;
        on_frame(frames_done)?;
    }
    if let Some(audio) = &mut audio {
        audio.write_until(&mut output, f64::INFINITY)?;
    }
    Ok(output.write_trailer()?)
}

trait VideoTrack {
    /// The next packet, timed in the timeline's ticks, and the frame that it shows.
    fn next_packet(&mut self) -> Result<Option<(Packet, u32)>>;
}

fn create(target: &Path, is_webm: bool) -> Result<Output> {
    super::video::prepare_ffmpeg();
    // Moving an MP4's index to the front reopens the file by name, so a handle will not do.
    let path = target.to_str().ok_or_else(|| Code::Internal.because("the data folder's path must be UTF-8"))?;
    Ok(ffmpeg_next::format::output_as(&format!("file:{path}"), if is_webm { "webm" } else { "mp4" })?)
}

fn start(output: &mut Output) -> Result<()> {
    output.write_header_with(Dictionary::from_iter([("movflags", "+faststart")]))?;
    Ok(())
}

fn write_packet(output: &mut Output, mut packet: Packet, stream: usize, time_base: Rational) -> Result<()> {
    packet.rescale_ts(time_base, output.stream(stream).ok_or(ffmpeg_next::Error::StreamNotFound)?.time_base());
    packet.set_stream(stream);
    packet.set_position(-1);
    Ok(packet.write_interleaved(output)?)
}

/// Adds a stream that takes another file's packets as they are.
fn add_copied_stream<'a>(output: &'a mut Output, original: &ffmpeg_next::Stream) -> Result<ffmpeg_next::StreamMut<'a>> {
    let mut stream = output.add_stream(ffmpeg_next::codec::Id::None)?;
    stream.set_parameters(original.parameters());
    stream.set_time_base(original.time_base());
    // SAFETY: the stream has its parameters. One container's tag for a codec is invalid in another.
    unsafe { (*(*stream.as_mut_ptr()).codecpar).codec_tag = 0 };
    Ok(stream)
}

/// Moves the packets that an encoder has ready into `ready`.
fn drain(encoder: &mut ffmpeg_next::encoder::Encoder, ready: &mut VecDeque<Packet>) -> Result<()> {
    loop {
        let mut packet = Packet::empty();
        match encoder.receive_packet(&mut packet) {
            Ok(()) => ready.push_back(packet),
            Err(ffmpeg_next::Error::Eof | ffmpeg_next::Error::Other { errno: libc::EAGAIN }) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
    }
}
