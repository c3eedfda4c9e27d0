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
mod topic;

pub use binary::Binary;
pub use chat::*;
pub use encoding::Encoding;
pub use live::*;
pub use mask::{Mask, Polygon, Rle, Stage};
pub use propagate::*;
pub use request::*;
pub use result::*;
pub use socket::*;
pub use topic::Topic;

/// The version in the socket's `hello`.
pub const VERSION: u32 = 1;
