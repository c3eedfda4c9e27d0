//! Wire types and their encodings. No I/O.

mod binary;
mod chat;
mod encoding;
mod live;
mod mask;
mod propagate;
mod request;
mod result;
mod socket;
#[cfg(test)]
mod tests;

pub use binary::Binary;
pub use chat::*;
pub use encoding::Encoding;
pub use live::*;
pub use mask::{Mask, Polygon, Rle, Stage};
pub use propagate::*;
pub use request::*;
pub use result::*;
pub use socket::*;

/// The version in the socket's `hello`.
pub const VERSION: u32 = 1;
