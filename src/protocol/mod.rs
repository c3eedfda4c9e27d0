//! Wire types and their encodings. No I/O.

mod chat;
mod encoding;
mod mask;
mod propagate;
mod request;
mod result;

pub use chat::*;
pub use encoding::{Encoded, Encoding};
pub use mask::{Mask, Polygon, Rle, Stage};
pub use propagate::*;
pub use request::*;
pub use result::*;

/// The version in the socket's `hello`.
pub const VERSION: u32 = 1;
