//! Intersection over union, of boxes and of masks.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::items;

/// Of two objects, each with a `box`.
pub fn box_iou(a: &Value, b: &Value) -> f64 {
    let [a, b] = [a, b].map(|object| [0, 1, 2, 3].map(|edge| object["box"][edge].as_f64().unwrap_or(0.0)));
    let shared = (a[2].min(b[2]) - a[0].max(b[0])).max(0.0) * (a[3].min(b[3]) - a[1].max(b[1])).max(0.0);
    shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)
}

/// Whether each pixel is inside.
pub struct Mask(Vec<bool>);

impl Mask {
    /// From a COCO RLE, whose `counts` are a list or a compressed string.
    pub fn from_rle(rle: &Value) -> Result<Self> {
        let counts = match rle["counts"].as_str() {
            Some(compressed) => decompress(compressed),
            None => items(&rle["counts"]).iter().filter_map(Value::as_i64).collect(),
        };
        let mut pixels = Vec::new();
        for (run, count) in counts.into_iter().enumerate() {
            pixels.resize(pixels.len() + usize::try_from(count).context("a run is negative")?, run % 2 == 1);
        }
        let area: u64 = items(&rle["size"]).iter().filter_map(Value::as_u64).product();
        ensure!(pixels.len() as u64 == area, "a mask's runs do not fill its size");
        Ok(Self(pixels))
    }

    /// Two empty masks agree fully.
    pub fn iou(&self, other: &Self) -> f64 {
        let pairs = || self.0.iter().zip(&other.0);
        let (both, either) = (pairs().filter(|(a, b)| **a && **b).count(), pairs().filter(|(a, b)| **a || **b).count());
        if either == 0 { 1.0 } else { both as f64 / either as f64 }
    }
}

/// Each count is a signed number in groups of five bits. From the fourth on, it is the difference
/// from the count two before.
fn decompress(compressed: &str) -> Vec<i64> {
    let (mut counts, mut value, mut shift) = (Vec::<i64>::new(), 0_i64, 0_u32);
    for group in compressed.bytes().map(|byte| i64::from(byte) - 48) {
        value |= (group & 0x1f) << shift;
        shift += 5;
        let (is_last, is_negative) = (group & 0x20 == 0, group & 0x10 != 0);
        if is_last {
            let signed = if is_negative { value - (1_i64 << shift) } else { value };
            let base = if counts.len() > 2 { counts[counts.len() - 2] } else { 0 };
            counts.push(base + signed);
            (value, shift) = (0, 0);
        }
    }
    counts
}
