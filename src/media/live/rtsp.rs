//! One connection to an RTSP camera. No error from here holds the URL, which may have a password.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use ffmpeg_next::codec::Id;
use ffmpeg_next::format::context::Input;
use ffmpeg_next::media::Type;
use ffmpeg_next::{Dictionary, Error as AvError, Packet, ffi};
use image::metadata::Orientation;
use tokio_util::sync::CancellationToken;

use super::frame::check_size;
use super::{Coding, FramePixels, Sample};
use crate::error::{Code, Error, Result, fail};
use crate::media::Limits;
use crate::media::geometry::Geometry;
use crate::media::video::{Decoder, Purpose, pixel_aspect, prepare_ffmpeg};

/// A camera that sends nothing for this long has gone.
const TIMEOUT_MICROSECONDS: &str = "5000000";
/// More than any decoder holds back.
const REMEMBERED_PACKETS: usize = 64;
/// A timestamp this far from the clock has jumped, and is brought back to it.
const MAX_DRIFT_SECS: f64 = 10.0;
const SHORTEST_WAIT: Duration = Duration::from_millis(2);
const MAX_BACKLOG: Duration = Duration::from_secs(2);

pub struct Rtsp {
    input: Input,
    stream: usize,
    limits: Limits,
    /// When a packet last had to be waited for, which shows that none was queued.
    last_waited: Instant,
    /// After `input`, which calls it until dropped.
    watchdog: Box<Watchdog>,
}

/// Stops FFmpeg's blocking calls. It follows redirects with no way to turn that off, so one is
/// noticed here, by the changed URL, before a request goes to the new host.
struct Watchdog {
    stop: CancellationToken,
    url: CString,
    context: AtomicPtr<ffi::AVFormatContext>,
    was_redirected: AtomicBool,
}

/// # Safety
/// `watchdog` must be the live `Watchdog` of the context that is calling.
unsafe extern "C" fn should_interrupt(watchdog: *mut c_void) -> c_int {
    // SAFETY: passed on to the caller. A context's URL is null or a C string.
    unsafe {
        let watchdog = &*watchdog.cast::<Watchdog>();
        let url = (*watchdog.context.load(Relaxed)).url;
        watchdog.was_redirected.fetch_or(!url.is_null() && CStr::from_ptr(url) != &*watchdog.url, Relaxed);
        (watchdog.was_redirected.load(Relaxed) || watchdog.stop.is_cancelled()).into()
    }
}

impl Watchdog {
    fn explain(&self, error: AvError) -> Error {
        Code::Conflict.because(match error {
            _ if self.was_redirected.load(Relaxed) => {
                "the camera redirects elsewhere; open the address that it points to".to_owned()
            }
            AvError::HttpUnauthorized => "the camera refused the user name or password".to_owned(),
            AvError::Eof => "the camera ended the stream".to_owned(),
            error => format!("the camera cannot be read: {error}"),
        })
    }
}

impl Rtsp {
    pub fn connect(url: &str, limits: Limits, stop: CancellationToken) -> Result<Self> {
        prepare_ffmpeg();
        let url = CString::new(url).map_err(|_| Code::BadRequest.because("the URL holds a null character"))?;
        let watchdog = Box::new(Watchdog { stop, url, context: AtomicPtr::default(), was_redirected: false.into() });
        // Over TCP the media shares the one connection, so nothing that the camera says names another host.
        let options = Dictionary::from_iter([
            ("format_whitelist", "rtsp"),
            ("protocol_whitelist", "tcp,tls"),
            ("rtsp_transport", "tcp"),
            ("allowed_media_types", "video"),
            ("timeout", TIMEOUT_MICROSECONDS),
            ("fpsprobesize", "0"),
        ]);
        // SAFETY: the watchdog outlives the context, which `Input` owns once it is open, and which
        // FFmpeg frees if it cannot be opened.
        let input = unsafe {
            let mut context = ffi::avformat_alloc_context();
            let raw = context.as_mut().ok_or(AvError::Other { errno: libc::ENOMEM })?;
            raw.interrupt_callback = ffi::AVIOInterruptCB {
                callback: Some(should_interrupt),
                opaque: (&raw const *watchdog).cast_mut().cast(),
            };
            watchdog.context.store(context, Relaxed);
            let mut options = options.disown();
            let status =
                ffi::avformat_open_input(&mut context, watchdog.url.as_ptr(), std::ptr::null_mut(), &mut options);
            drop(Dictionary::own(options));
            if status < 0 {
                return Err(watchdog.explain(status.into()));
            }
            let input = Input::wrap(context);
            match ffi::avformat_find_stream_info(context, std::ptr::null_mut()) {
                0.. => input,
                status => return Err(watchdog.explain(status.into())),
            }
        };
        let Some(stream) =
            input.streams().find(|stream| stream.parameters().medium() == Type::Video).map(|stream| stream.index())
        else {
            fail!(UnsupportedMedia, "the camera's stream has no video")
        };
        Ok(Self { input, stream, limits, last_waited: Instant::now(), watchdog })
    }

    /// Reads until the stream fails. `received` gets every packet and returns a number for it,
    /// which `decoded` gets with that packet's picture and time. Times count from `opened`.
    pub fn run(
        mut self,
        opened: Instant,
        mut received: impl FnMut(Sample) -> u64,
        mut decoded: impl FnMut(u64, f64, FramePixels),
    ) -> Result<std::convert::Infallible> {
        let stream = self.input.stream(self.stream).ok_or(AvError::StreamNotFound)?;
        let (coding, tick_secs) = (Coding::stream(stream.parameters().clone()), f64::from(stream.time_base()));
        let (is_jpeg, mut decoder, limits) =
            (stream.parameters().id() == Id::MJPEG, Decoder::open(stream.parameters(), Purpose::Live)?, self.limits);
        let (mut offset_secs, mut stream_secs) = (None, 0.0);
        let mut receive = |rtsp: &mut Self| -> Result<_> {
            let packet = rtsp.next_packet()?;
            // The first packet has no timestamp.
            stream_secs = packet.pts().map_or(stream_secs, |ticks| ticks as f64 * tick_secs);
            let on_clock = opened.elapsed().as_secs_f64() - stream_secs;
            offset_secs.take_if(|offset: &mut f64| (*offset - on_clock).abs() > MAX_DRIFT_SECS);
            let (time_secs, bytes) = (
                stream_secs + *offset_secs.get_or_insert(on_clock),
                Bytes::copy_from_slice(packet.data().unwrap_or_default()),
            );
            let number =
                received(Sample { coding: coding.clone(), bytes: bytes.clone(), time_secs, is_key: packet.is_key() });
            Ok((packet, bytes, (number, time_secs)))
        };
        let (mut recent, mut count, mut first_geometry) = ([(0, 0.0); REMEMBERED_PACKETS], 0_u32, None);
        let mut deliver = |(number, time_secs), pixels: FramePixels| {
            // A recording's header describes one size, and a new connection brings the new one.
            if *first_geometry.get_or_insert(pixels.size()) != pixels.size() {
                fail!(Conflict, "the camera changed its picture's size");
            }
            decoded(number, time_secs, pixels);
            Ok(())
        };
        loop {
            if is_jpeg {
                let (_, bytes, place) = receive(&mut self)?;
                FramePixels::from_jpeg(bytes, limits).into_iter().try_for_each(|pixels| deliver(place, pixels))?;
                continue;
            }
            let feed = || {
                let mut next = receive(&mut self)?;
                // Decoding is slower than the camera. Recording goes on, and decoding resumes with the present.
                if self.last_waited.elapsed() > MAX_BACKLOG {
                    let fell_behind = Instant::now();
                    while self.last_waited < fell_behind || !next.0.is_key() {
                        next = receive(&mut self)?;
                    }
                }
                count = count.wrapping_add(1);
                recent[count as usize % REMEMBERED_PACKETS] = next.2;
                Ok(Some((next.0, count, true)))
            };
            let (packet, picture) = decoder.next_picture(feed)?.ok_or_else(|| self.watchdog.explain(AvError::Eof))?;
            let aspect = pixel_aspect(&self.input, self.stream, Some(&picture))?;
            let geometry = Geometry::new((picture.width(), picture.height()), aspect.into(), Orientation::NoTransforms);
            check_size(limits, geometry.width, geometry.height)?;
            deliver(recent[packet as usize % REMEMBERED_PACKETS], FramePixels::from_decoded(picture, geometry))?;
        }
    }

    fn next_packet(&mut self) -> Result<Packet> {
        loop {
            let (mut packet, asked) = (Packet::empty(), Instant::now());
            let outcome = packet.read(&mut self.input);
            if asked.elapsed() > SHORTEST_WAIT {
                self.last_waited = Instant::now();
            }
            match outcome {
                // Buffered packets are read without asking the watchdog.
                _ if self.watchdog.stop.is_cancelled() => return Err(self.watchdog.explain(AvError::Exit)),
                Ok(()) if packet.stream() == self.stream && packet.size() > 0 => return Ok(packet),
                Ok(()) | Err(AvError::Other { errno: libc::EAGAIN }) => {}
                Err(error) => return Err(self.watchdog.explain(error)),
            }
        }
    }
}
