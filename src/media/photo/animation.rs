//! Animated GIF, PNG and WebP, as videos. Each frame is drawn over those before it, so the only
//! place to start is the first.

use std::io::BufReader;

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::metadata::Orientation;
use image::{AnimationDecoder, Frames, ImageDecoder, ImageFormat, RgbImage};

use super::{admit, allocation_limits, colour, unreadable};
use crate::error::{Result, fail};
use crate::media::geometry::Geometry;
use crate::media::index::CUT_SHORT_WARNING;
use crate::media::video::Timeline;
use crate::media::{Index, Limits, MediaFile, Picture, Playback, ReadSeek, Readable};

/// The canvas, the frame before, and the one being drawn.
const BYTES_PER_PIXEL: u64 = 12;
/// Browsers show a frame of this delay or less for the default one instead.
const SHORTEST_DELAY_MS: u32 = 10;
const DEFAULT_DELAY_MS: u32 = 100;

/// The frames and their size. `None` for a file that is not animated.
fn open(file: Box<dyn ReadSeek>, format: ImageFormat, limits: Limits) -> Result<Option<(Frames<'static>, (u32, u32))>> {
    let (file, allocation) = (BufReader::new(file), allocation_limits(limits));
    let open = || match format {
        ImageFormat::Gif => {
            let mut decoder = GifDecoder::new(file)?;
            decoder.set_limits(allocation)?;
            Ok(Some((decoder.dimensions(), decoder.into_frames())))
        }
        ImageFormat::WebP => {
            let decoder = WebPDecoder::new(file)?;
            Ok(decoder.has_animation().then(|| (decoder.dimensions(), decoder.into_frames())))
        }
        ImageFormat::Png => match PngDecoder::with_limits(file, allocation)? {
            decoder if decoder.is_apng()? => Ok(Some((decoder.dimensions(), decoder.apng()?.into_frames()))),
            _ => Ok(None),
        },
        _ => Ok(None),
    };
    Ok(open().map_err(unreadable)?.map(|(size, frames)| (frames, size)))
}

/// `None` for a file of one frame.
pub fn index(source: &MediaFile, format: ImageFormat, limits: Limits) -> Result<Option<Index>> {
    let Some((frames, size)) = open(source.reader()?, format, limits)? else { return Ok(None) };
    let _memory = admit(size, BYTES_PER_PIXEL, limits)?;
    let (mut ticks, mut end_tick, mut warnings) = (Vec::new(), 0, Vec::new());
    let mut has_delay = false;
    for frame in frames {
        let (above, below) = match frame {
            Ok(frame) => frame.delay().numer_denom_ms(),
            Err(error) if ticks.is_empty() => return Err(unreadable(error)),
            // A still that lacks its closing byte has no delay.
            Err(_) if ticks.len() == 1 && !has_delay => return Ok(None),
            Err(_) => {
                warnings.push(CUT_SHORT_WARNING.to_owned());
                break;
            }
        };
        limits.check_frames(ticks.len() + 1)?;
        ticks.push(end_tick);
        has_delay |= above > 0;
        end_tick +=
            i64::from(above.checked_div(below).filter(|ms| *ms > SHORTEST_DELAY_MS).unwrap_or(DEFAULT_DELAY_MS));
    }
    let packet_frames = (0..ticks.len() as u32).map(Some).collect();
    Ok((ticks.len() > 1 || !warnings.is_empty()).then(|| Index {
        content_type: format.to_mime_type().to_owned(),
        playback: Playback::Transcode,
        warnings,
        geometry: Geometry::new(size, 1.0, Orientation::NoTransforms),
        timeline: Some(Timeline {
            stream: 0,
            time_base: (1, 1000),
            ticks,
            end_tick,
            origin_tick: 0,
            packet_frames,
            keyframes: Vec::new(),
        }),
    }))
}

/// The decoders cannot move between threads, so each has its own, which ends when this is dropped.
pub struct AnimationReader {
    wanted: flume::Sender<u32>,
    pictures: flume::Receiver<Result<Option<RgbImage>>>,
    /// Earlier frames need a new reader.
    pub next_frame: u32,
}

impl AnimationReader {
    pub fn open(source: &dyn Readable, format: ImageFormat, limits: Limits) -> Result<Self> {
        let (file, (wanted, skips), (sender, pictures)) = (source.reader()?, flume::bounded(1), flume::bounded(1));
        std::thread::Builder::new().name("animation".into()).spawn(move || {
            let mut opened = open(file, format, limits);
            for skipped in skips {
                let frame = opened.as_mut().map(|opened| opened.as_mut()?.0.nth(skipped as usize)?.ok());
                let picture = frame.map(|frame| frame.map(|frame| colour::over_white(frame.into_buffer().into())));
                drop(sender.send(picture.map_err(|error| error.clone())));
            }
        })?;
        Ok(Self { wanted, pictures, next_frame: 0 })
    }

    /// `None` where the frame gives no picture.
    pub fn read(&mut self, index: &Index, frame: u32) -> Result<Option<Picture>> {
        let asked = self.wanted.send(frame - self.next_frame);
        let Some(pixels) = asked.ok().and_then(|()| self.pictures.recv().ok()) else {
            fail!(Internal, "the animation's decoder stopped")
        };
        self.next_frame = frame + 1;
        Ok(pixels?.map(|pixels| Picture { pixels, shape: index.geometry, canvas: index.geometry }))
    }
}
