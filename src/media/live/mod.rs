//! Frames that arrive as they are captured, and their recording.

mod matroska;
mod rtsp;
mod shot;

pub use matroska::{Coding, Recording, Sample};
pub use rtsp::Rtsp;
pub use shot::Shot;
