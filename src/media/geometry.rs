//! How stored pixels map to display pixels.

use image::metadata::Orientation;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Geometry {
    /// The displayed size, after rotation and pixel aspect.
    pub width: u32,
    pub height: u32,
    exif_orientation: u8,
}

impl Geometry {
    /// `pixel_aspect` widens or heightens the picture, and never shrinks it.
    pub fn new(stored: (u32, u32), pixel_aspect: f64, orientation: Orientation) -> Self {
        let (width, height) = (f64::from(stored.0), f64::from(stored.1));
        let square = ((width * pixel_aspect.max(1.0)).round() as u32, (height / pixel_aspect.min(1.0)).round() as u32);
        let (width, height) = turned(square, orientation);
        Self { width, height, exif_orientation: orientation.to_exif() }
    }

    pub fn orientation(self) -> Orientation {
        Orientation::from_exif(self.exif_orientation).unwrap_or(Orientation::NoTransforms)
    }

    /// The largest size with this shape that fits in the given one.
    pub fn fitted_into(self, width: u32, height: u32) -> (u32, u32) {
        let scale = (f64::from(width) / f64::from(self.width)).min(f64::from(height) / f64::from(self.height));
        let scaled = |length| ((f64::from(length) * scale).round() as u32).max(1);
        (scaled(self.width), scaled(self.height))
    }
}

/// A size with its sides swapped if the orientation turns it by a quarter.
pub fn turned((width, height): (u32, u32), orientation: Orientation) -> (u32, u32) {
    use Orientation::*;
    if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
        (height, width)
    } else {
        (width, height)
    }
}

/// The quarter turn and mirroring nearest to an ISO display matrix, which maps a stored point
/// `(x, y)` to `(a x + c y, b x + d y)`.
pub fn orientation_of_matrix(matrix: &[u8]) -> Orientation {
    let entry = |index: usize| matrix.as_chunks().0.get(index).map_or(0, |bytes| i32::from_ne_bytes(*bytes));
    let (a, b, c, d) = (entry(0), entry(1), entry(3), entry(4));
    let is_turned = b.unsigned_abs() > a.unsigned_abs();
    match if is_turned { (true, c < 0, b < 0) } else { (false, a < 0, d < 0) } {
        (false, false, false) => Orientation::NoTransforms,
        (false, true, false) => Orientation::FlipHorizontal,
        (false, false, true) => Orientation::FlipVertical,
        (false, true, true) => Orientation::Rotate180,
        (true, true, false) => Orientation::Rotate90,
        (true, false, true) => Orientation::Rotate270,
        (true, false, false) => Orientation::Rotate90FlipH,
        (true, true, true) => Orientation::Rotate270FlipH,
    }
}
