//! Video through FFmpeg.
//!
//! Timestamps repeat, go missing and jump, so nothing here finds a frame by them. Packets are
//! numbered in file order, the decoder carries each packet's number to its picture, and the
//! `Timeline` maps that number to a frame.

mod blank_blocks;
mod colour;
mod damage;
mod decoder;
mod demuxer;
mod headers;
mod indexer;
mod log;
mod playback;
mod reader;
mod scaler;
mod scan;
mod still;
mod timeline;
mod tone_map;

pub use colour::RgbConverter;
pub use decoder::{Decoder, Purpose};
pub use demuxer::{Clock, Demuxer, pixel_aspect};
pub use indexer::index;
pub use log::prepare_ffmpeg;
pub use reader::VideoReader;
pub use scaler::{Colours, Planes, Scaler};
pub use still::decode_still;
pub use timeline::Timeline;
