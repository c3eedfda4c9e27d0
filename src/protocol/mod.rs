//! Wire types and their encodings. No I/O.

mod encoding;
mod mask;
mod request;

pub use encoding::{Encoded, Encoding};
pub use mask::{Mask, Polygon, Rle, Stage};
pub use request::*;

/// The version in the socket's `hello`.
pub const VERSION: u32 = 1;
