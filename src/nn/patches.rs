//! Convolution as a product: each output pixel's patch becomes a row, one tile at a time.

use candle_core::{Result, Tensor};

use super::buffer::{Scratch, Table};

/// The square patches of an image stored as `[height * width, channels]`, zero beyond its edge.
/// A row runs over the patch's lines, then its columns, then channels.
#[derive(Clone, Copy)]
pub struct Patches<'a> {
    pub height: usize,
    pub width: usize,
    pub kernel: usize,
    pub stride: usize,
    pub padding: usize,
    /// The output pixels to produce, as raster indices. `None` is all, in raster order.
    pub order: Option<&'a [u32]>,
}

impl Patches<'_> {
    /// Rearranges a `[outputs, channels, kernel, kernel]` filter to match the rows.
    pub fn filter_rows(filter: &Tensor) -> Result<Tensor> {
        filter.permute((0, 2, 3, 1))?.flatten_from(1)
    }

    /// The output's height and width.
    pub fn output_size(&self) -> (usize, usize) {
        let along = |length| (length + 2 * self.padding - self.kernel) / self.stride + 1;
        (along(self.height), along(self.width))
    }

    pub(super) fn count(&self) -> usize {
        let (height, width) = self.output_size();
        self.order.map_or(height * width, <[u32]>::len)
    }

    /// The top-left corner of a patch, in the padded image.
    fn corner(&self, patch: usize) -> (usize, usize) {
        let pixel = self.order.map_or(patch, |order| order[patch] as usize);
        let width = self.output_size().1;
        (pixel / width * self.stride, pixel % width * self.stride)
    }

    /// The image as `[height, width, channels]`, inside its border of zeros.
    pub(super) fn padded(&self, image: &Tensor) -> Result<Tensor> {
        image.reshape((self.height, self.width, ()))?.pad_with_zeros(1, self.padding, self.padding)?.pad_with_zeros(
            0,
            self.padding,
            self.padding,
        )
    }

    pub(super) fn extract_plain(&self, image: &Tensor) -> Result<Tensor> {
        let (height, width) = self.output_size();
        let patches = self.padded(image)?.unfold(0, self.kernel, self.stride)?.unfold(1, self.kernel, self.stride)?;
        let rows = patches.permute((0, 1, 3, 4, 2))?.reshape((height * width, ()))?;
        self.order.map_or(Ok(rows.clone()), |order| rows.index_select(&Tensor::new(order, image.device())?, 0))
    }

    pub(super) fn extract(&self, image: Table, first: usize, count: usize) -> Scratch<f32> {
        let channels = image.width;
        let line_len = self.kernel * channels;
        let mut tile = Scratch::new(count * self.kernel * line_len);
        for (patch, row) in (first..).zip(tile.chunks_exact_mut(self.kernel * line_len)) {
            let (top, left) = self.corner(patch);
            let skipped = self.padding.saturating_sub(left);
            let x = left + skipped - self.padding;
            let inside = (self.kernel - skipped).min(self.width - x);
            for (padded_y, line) in (top..).zip(row.chunks_exact_mut(line_len)) {
                let y = padded_y.checked_sub(self.padding).filter(|y| *y < self.height);
                if y.is_none() || inside < self.kernel {
                    line.fill(0.0);
                }
                if let Some(y) = y {
                    line[skipped * channels..][..inside * channels]
                        .copy_from_slice(image.flat(y * self.width + x, inside));
                }
            }
        }
        tile
    }
}
