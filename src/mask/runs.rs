//! A mask as the rows at which each column enters and leaves it. No bitmap is ever made, so the
//! cost follows the picture's width and the mask's outline, not its area.

use crate::error::{Result, fail};
use crate::models::sam2::bilinear_taps;
use crate::protocol::Rle;

#[derive(Debug, PartialEq, Eq)]
pub struct Runs {
    pub height: u32,
    /// Rising rows within each column, in pairs: a run's first row, and the row after its last.
    pub(super) edges: Vec<u32>,
    /// Where each column's edges start, and where the last one's end.
    pub(super) column_starts: Vec<usize>,
}

impl Runs {
    fn new(height: u32) -> Self {
        Self { height, edges: Vec::new(), column_starts: vec![0] }
    }

    /// Adds an edge to the open column. One on top of the last cancels it.
    fn toggle(&mut self, row: u32) {
        if self.edges.len() > self.column_starts[self.width() as usize] && self.edges.last() == Some(&row) {
            self.edges.pop();
        } else {
            self.edges.push(row);
        }
    }

    fn end_column(&mut self) {
        if self.edges.len() % 2 == 1 {
            self.toggle(self.height);
        }
        self.column_starts.push(self.edges.len());
    }

    pub fn width(&self) -> u32 {
        self.column_starts.len() as u32 - 1
    }

    /// Each run's column, first row, and the row after its last.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32, u32)> {
        (0..)
            .zip(self.column_starts.windows(2))
            .flat_map(|(x, span)| self.edges[span[0]..span[1]].chunks_exact(2).map(move |run| (x, run[0], run[1])))
    }

    /// Where a square of logits, given column by column and resampled bilinearly, is above zero.
    pub fn from_logits(logits: &[f32], side: usize, (width, height): (u32, u32)) -> Self {
        let mut runs = Self::new(height);
        let mut column = vec![0.0; side];
        let has_object: Vec<bool> =
            logits.chunks_exact(side).map(|column| column.iter().any(|logit| *logit > 0.0)).collect();
        let rows_per_sample = height as f32 / side as f32;
        for x in 0..width {
            let (left, right, share) = bilinear_taps(x as usize, width as usize, side);
            if has_object[left] || has_object[right] {
                for ((blend, left), right) in column.iter_mut().zip(&logits[left * side..]).zip(&logits[right * side..])
                {
                    *blend = left + (right - left) * share;
                }
                if column[0] > 0.0 {
                    runs.toggle(0);
                }
                // Between two samples the logit is linear, so its crossing is solved for.
                for (sample, pair) in
                    column.windows(2).enumerate().filter(|(_, pair)| (pair[0] > 0.0) != (pair[1] > 0.0))
                {
                    let crossing = sample as f32 + pair[0] / (pair[0] - pair[1]);
                    let floor = runs.edges[runs.column_starts[x as usize]..].last().copied().unwrap_or(0);
                    runs.toggle((((crossing + 0.5) * rows_per_sample - 0.5).ceil() as u32).clamp(floor, height));
                }
            }
            runs.end_column();
        }
        runs
    }

    pub fn size_bytes(&self) -> usize {
        size_of_val(&self.edges[..]) + size_of_val(&self.column_starts[..])
    }

    fn column(&self, x: usize) -> &[u32] {
        &self.edges[self.column_starts[x]..self.column_starts[x + 1]]
    }

    /// The mask stretched to a square, in raster order.
    pub fn sampled(&self, side: usize) -> Vec<bool> {
        let source = |place: usize, length: u32| (2 * place + 1) * length as usize / (2 * side);
        let is_inside = |x, y| {
            self.column(source(x, self.width())).partition_point(|edge| *edge as usize <= source(y, self.height)) % 2
                == 1
        };
        (0..side * side).map(|at| is_inside(at % side, at / side)).collect()
    }

    /// With a mask of the same size. Two empty masks agree.
    pub fn iou(&self, other: &Self) -> f32 {
        let overlap = |(x, top, bottom): (u32, u32, u32)| {
            other
                .column(x as usize)
                .chunks_exact(2)
                .map(move |run| u64::from(bottom.min(run[1]).saturating_sub(top.max(run[0]))))
        };
        let shared: u64 = self.iter().flat_map(overlap).sum();
        let either = self.area() + other.area() - shared;
        if either == 0 { 1.0 } else { shared as f32 / either as f32 }
    }

    pub fn area(&self) -> u64 {
        self.iter().map(|(_, top, bottom)| u64::from(bottom - top)).sum()
    }

    /// All zero for an empty mask.
    pub fn bounds(&self) -> [u32; 4] {
        let boxes = self.iter().map(|(x, top, bottom)| [x, top, x + 1, bottom]);
        boxes.reduce(|all, run| [all[0], all[1].min(run[1]), run[2], all[3].max(run[3])]).unwrap_or_default()
    }

    pub fn to_rle(&self) -> Rle {
        let (height, pixels) = (i64::from(self.height), i64::from(self.height) * i64::from(self.width()));
        let mut changes = vec![0];
        for (x, top, bottom) in self.iter() {
            let [start, end] = [top, bottom].map(|row| i64::from(x) * height + i64::from(row));
            // A run that goes on from the foot of the column before is one run to COCO.
            if changes.len() > 1 && changes.last() == Some(&start) {
                changes.pop();
            } else {
                changes.push(start);
            }
            changes.push(end);
        }
        changes.extend((changes.last() != Some(&pixels)).then_some(pixels));
        let lengths: Vec<i64> = changes.windows(2).map(|pair| pair[1] - pair[0]).collect();

        // Each length, less the one two before it, in signed groups of five bits.
        let mut counts = String::new();
        for (index, length) in lengths.iter().enumerate() {
            let mut rest = length - if index > 2 { lengths[index - 2] } else { 0 };
            loop {
                let group = (rest & 0x1f) as u8;
                rest >>= 5;
                let is_last = rest == if group & 0x10 == 0 { 0 } else { -1 };
                counts.push(char::from(b'0' + group + if is_last { 0 } else { 0x20 }));
                if is_last {
                    break;
                }
            }
        }
        Rle { size: [self.height, self.width()], counts }
    }

    /// Reads `rle`, which must be of a picture of this size.
    pub fn from_rle(rle: &Rle, (width, height): (u32, u32)) -> Result<Self> {
        if rle.size != [height, width] {
            fail!(BadRequest, "the mask's `size` must be [{height}, {width}], the picture's height and width");
        }
        let pixels = i64::from(width) * i64::from(height);
        let (mut runs, mut lengths, mut position) = (Self::new(height), Vec::new(), 0);
        let (mut value, mut shift) = (0_i64, 0);
        for byte in rle.counts.bytes() {
            let group = i64::from(byte.wrapping_sub(b'0'));
            if group >= 0x40 || shift > 40 {
                fail!(BadRequest, "the mask's `counts` is not COCO's compressed RLE");
            }
            (value, shift) = (value | (group & 0x1f) << shift, shift + 5);
            if group & 0x20 != 0 {
                continue;
            }
            let length = (value | if group & 0x10 == 0 { 0 } else { -1 << shift })
                + if lengths.len() > 2 { lengths[lengths.len() - 2] } else { 0 };
            if length < 0 || position + length > pixels {
                fail!(BadRequest, "the mask's `counts` runs outside the picture");
            }
            runs.extend(position..position + length, lengths.len() % 2 == 1);
            lengths.push(length);
            (position, value, shift) = (position + length, 0, 0);
        }
        if position != pixels {
            fail!(BadRequest, "the mask's `counts` does not cover the picture");
        }
        Ok(runs)
    }

    /// Appends a span of pixels, counted down each column in turn.
    fn extend(&mut self, mut pixels: std::ops::Range<i64>, is_inside: bool) {
        let height = i64::from(self.height);
        while !pixels.is_empty() {
            let top = pixels.start % height;
            let bottom = height.min(top + pixels.end - pixels.start);
            if is_inside {
                self.toggle(top as u32);
                self.toggle(bottom as u32);
            }
            if bottom == height {
                self.end_column();
            }
            pixels.start += bottom - top;
        }
    }
}
