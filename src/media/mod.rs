//! Everything that knows about files, codecs and time bases.
//!
//! A frame is its rank in presentation order among the frames that a player shows, and a point is
//! in display pixels. This module decides both, once: a file is read into an `Index`, and every
//! `Picture` comes out upright, with square pixels, in sRGB.
//!
//! Handled: every self-contained video that FFmpeg reads; JPEG, PNG, WebP, GIF, TIFF, BMP, HEIC and
//! AVIF; and animated pictures, as videos. Not handled: playlists, and rotations that are not a
//! multiple of 90 degrees.

mod container;
mod file;
mod geometry;
mod index;
pub mod live;
mod memory;
mod photo;
mod picture;
mod reader;
pub mod rendition;
mod resize;
mod video;

pub use file::{FileStamp, MediaFile, ReadSeek, Readable};
pub use index::{Index, Limits, Playback};
pub use picture::{Picture, PictureFormat};
pub use reader::FrameReader;
pub use resize::{Filter, resize};
