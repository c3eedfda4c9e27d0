//! Packets from a file that FFmpeg reads only through our handle.

use ffmpeg_next::codec::Id;
use ffmpeg_next::format::context::{Input, StreamIo};
use ffmpeg_next::format::stream::Disposition;
use ffmpeg_next::media::Type;
use ffmpeg_next::{Dictionary, Error as AvError, Packet, Rational, Stream, ffi};

use super::log::{prepare_ffmpeg, watching};
use super::timeline::Keyframe;
use crate::error::{Code, Result};
use crate::media::Readable;
use crate::media::container::{self, Container};

pub struct Demuxer {
    input: Input,
    pub container: Container,
    /// Whether data that makes no sense was stepped over, since this was last cleared.
    pub met_damage: bool,
    /// When the latest packet so far ends, in any stream that is read.
    end_secs: f64,
}

impl Demuxer {
    pub fn open(source: &dyn Readable) -> Result<Self> {
        prepare_ffmpeg();
        let mut options = Dictionary::new();
        options.set("format_whitelist", &container::allowed_demuxers());
        options.set("protocol_whitelist", "none");
        let stream = StreamIo::from_read_seek(source.reader()?)?;
        let input = ffmpeg_next::format::input_from_stream(stream, None, Some(options)).map_err(|_| {
            Code::UnsupportedMedia.because(
                "the file is not a video or photo that can be opened; audio alone, a playlist or an archive is not enough",
            )
        })?;
        Ok(Self { container: Container::of_demuxer(input.format().name()), input, met_damage: false, end_secs: 0.0 })
    }

    pub fn content_type(&self, head: &[u8]) -> &'static str {
        container::content_type(self.input.format().name(), head)
    }

    /// The length that the file's header states, or that FFmpeg estimates.
    pub fn duration_secs(&self) -> f64 {
        self.input.duration().max(0) as f64 / f64::from(ffi::AV_TIME_BASE)
    }

    /// Whether the packets that were read end well before the length in the header. It needs every stream.
    pub fn ends_before_stated(&self) -> bool {
        // SAFETY: the context is open.
        let method = unsafe { (*self.input.as_ptr()).duration_estimation_method };
        method == ffi::AVDurationEstimationMethod::AVFMT_DURATION_FROM_STREAM
            && self.end_secs + 1.0 < self.duration_secs()
    }

    pub fn stream(&self, index: usize) -> Result<Stream<'_>> {
        Ok(self.input.stream(index).ok_or(AvError::StreamNotFound)?)
    }

    /// The video streams, without cover art that is marked as such.
    pub fn video_streams(&self) -> impl Iterator<Item = Stream<'_>> {
        let is_video = |stream: &Stream| {
            stream.parameters().medium() == Type::Video && !stream.disposition().contains(Disposition::ATTACHED_PIC)
        };
        self.input.streams().filter(is_video)
    }

    /// The first video stream that is not a still, or failing that the first.
    pub fn main_video(&self) -> Option<Stream<'_>> {
        self.video_streams()
            .min_by_key(|stream| (stream.frames() == 1, matches!(stream.parameters().id(), Id::MJPEG | Id::PNG)))
    }

    pub fn main_audio(&self) -> Option<Stream<'_>> {
        self.input.streams().best(Type::Audio)
    }

    /// Spares the demuxer from reading every other stream.
    pub fn select(&mut self, kept: &[usize]) {
        for mut stream in self.input.streams_mut().filter(|stream| !kept.contains(&stream.index())) {
            // SAFETY: the stream belongs to this context, and `discard` is the caller's to set.
            unsafe { (*stream.as_mut_ptr()).discard = ffi::AVDiscard::AVDISCARD_ALL };
        }
    }

    /// The next packet of `stream`. A failed read is an error, and never looks like the end.
    pub fn next_packet(&mut self, stream: usize) -> Result<Option<Packet>> {
        loop {
            let (mut packet, position) = (Packet::empty(), self.position());
            // SAFETY: the pointer is only compared.
            let (outcome, has_complained) =
                watching(unsafe { self.input.as_ptr() }.cast(), || packet.read(&mut self.input));
            self.met_damage |= has_complained;
            if let (Ok(()), Some(tick), Ok(stream)) = (outcome, packet.dts(), self.stream(packet.stream())) {
                let end_secs = (tick as f64 + packet.duration() as f64) * f64::from(stream.time_base());
                self.end_secs = self.end_secs.max(end_secs);
            }
            match outcome {
                Ok(()) if packet.stream() == stream && packet.size() > 0 => return Ok(Some(packet)),
                Ok(()) | Err(AvError::Other { errno: libc::EAGAIN }) => {}
                Err(AvError::Eof) => return Ok(None),
                Err(error) if self.io().error < 0 => return Err(error.into()),
                Err(_) => {
                    self.met_damage = true;
                    if self.position() <= position {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// In the file, in bytes.
    fn position(&self) -> i64 {
        // SAFETY: an open context has its I/O context, and a seek by nothing changes nothing.
        unsafe { ffi::avio_seek((*self.input.as_ptr()).pb, 0, libc::SEEK_CUR) }
    }

    fn io(&self) -> &ffi::AVIOContext {
        // SAFETY: an open context has its I/O context.
        unsafe { &*(*self.input.as_ptr()).pb }
    }

    /// Moves to somewhere near `keyframe`, usually just before it. Returns whether it moved.
    pub fn seek(&mut self, stream: usize, keyframe: &Keyframe) -> bool {
        let (target, flags) = match self.container.is_stream() {
            true => (keyframe.position, ffi::AVSEEK_FLAG_BYTE),
            false => (keyframe.timestamp, ffi::AVSEEK_FLAG_BACKWARD),
        };
        // SAFETY: the context is open, and FFmpeg checks the stream index.
        unsafe { ffi::av_seek_frame(self.input.as_mut_ptr(), stream as i32, target, flags) >= 0 }
    }

    pub fn pixel_aspect(&self, stream: usize, frame: Option<&ffmpeg_next::Frame>) -> Result<Rational> {
        pixel_aspect(&self.input, stream, frame)
    }

    /// The clock of one stream of this file.
    pub fn clock(&self, stream: usize) -> Result<Clock> {
        const JUMP_SECS: f64 = 10.0;
        let jump_ticks = (JUMP_SECS / f64::from(self.stream(stream)?.time_base())) as i64;
        Ok(Clock { jump_ticks: self.container.is_stream().then_some(jump_ticks), offset: 0, last: None })
    }
}

/// A pixel's width over its height: the container's word for it, or else the codec's.
pub fn pixel_aspect(input: &Input, stream: usize, frame: Option<&ffmpeg_next::Frame>) -> Result<Rational> {
    let stream = input.stream(stream).ok_or(AvError::StreamNotFound)?;
    // SAFETY: FFmpeg only reads the three, and accepts a null frame.
    let aspect = Rational::from(unsafe {
        let frame = frame.map_or(std::ptr::null(), |frame| frame.as_ptr());
        ffi::av_guess_sample_aspect_ratio(input.as_ptr().cast_mut(), stream.as_ptr().cast_mut(), frame.cast_mut())
    });
    Ok(if aspect.numerator() > 0 && aspect.denominator() > 0 { aspect } else { Rational(1, 1) })
}

/// Closes the jumps in a stream's timestamps where recordings were joined.
pub struct Clock {
    jump_ticks: Option<i64>,
    offset: i64,
    /// The last packet's decode time and duration.
    last: Option<(i64, i64)>,
}

impl Clock {
    /// What to add to this packet's timestamps. Call it on every packet, in order.
    pub fn offset(&mut self, packet: &Packet) -> i64 {
        if let (Some(jump_ticks), Some(dts)) = (self.jump_ticks, packet.dts()) {
            let mut step = packet.duration();
            if let Some((last_dts, last_step)) = self.last {
                step = dts - last_dts;
                if !(0..=jump_ticks).contains(&step) {
                    self.offset += last_step - step;
                    step = last_step;
                }
            }
            self.last = Some((dts, step));
        }
        self.offset
    }
}
