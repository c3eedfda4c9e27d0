//! Frames that arrive as they are captured, and their recording.

mod frame;
mod matroska;
mod rtsp;

pub use frame::FramePixels;
pub use matroska::{Coding, Recording, Sample};
pub use rtsp::Rtsp;
