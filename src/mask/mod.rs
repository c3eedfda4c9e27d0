//! Masks as runs of pixels: made from a model's logits, cleaned, outlined, and written as RLE. No I/O.

mod outline;
mod prompt;
mod runs;
mod specks;
#[cfg(test)]
mod tests;

pub use self::outline::polygons;
pub use self::prompt::checked_prompt;
pub use self::runs::Runs;
pub use self::specks::remove_specks;
