//! Scaled dot-product attention, over all keys or within windows.

use candle_core::{DType, Result, Tensor, bail};

use super::attending::{Attending, KeyBlock};
use super::buffer::{Output, Scratch, Table, View};
use super::{Precision, Windows, pool, softmax};

const BLOCK_KEYS: usize = 512;
const TILE_QUERIES: usize = 96;
/// Small windows are taken several to a tile, so that a tile outweighs its scheduling.
const TILE_WINDOW_KEYS: usize = 256;

/// Queries, keys and values are `[tokens, heads * head_width]`, and may be column ranges of one tensor.
/// The result is for a linear layer, as that of `Rows::rounded` is.
#[derive(Clone, Copy)]
pub struct Attention {
    pub heads: usize,
    pub precision: Precision,
}

impl Attention {
    /// Every query attends to every key.
    pub fn global(&self, queries: &Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
        self.check([queries, keys, values])?;
        #[cfg(feature = "cuda")]
        if self.runs_on_cuda(keys, values)? {
            return super::cuda::attend(self.heads, [queries, keys, values], None);
        }
        if self.precision.is_plain() {
            return self.plain(1, [queries, keys, values]);
        }
        self.fused([queries, keys, values], |[queries, keys, values], output| {
            let block_count = keys.rows.div_ceil(BLOCK_KEYS);
            let blocks = pool::map_tiles(self.heads * block_count, |index| {
                let (head, first) = (index / block_count, index % block_count * BLOCK_KEYS);
                let block = |table| self.head(table, head).row_range(first, BLOCK_KEYS.min(keys.rows - first));
                KeyBlock::new(block(keys), block(values), self.precision)
            })?;
            let tile_count = queries.rows.div_ceil(TILE_QUERIES);
            pool::for_each_tile(self.heads * tile_count, |index| {
                let (head, first) = (index / tile_count, index % tile_count * TILE_QUERIES);
                let rows = first..queries.rows.min(first + TILE_QUERIES);
                let tile = self.head(queries, head).gather(rows.clone());
                let blocks = &blocks[head * block_count..][..block_count];
                let attended =
                    attend(Table::new(&tile, queries.width / self.heads), blocks, values.width / self.heads, 0);
                // SAFETY: each tile has its own rows of its own head.
                unsafe { self.write(output, &attended, rows, head) };
            })
        })
    }

    /// Each query attends within its window.
    pub fn windowed(&self, queries: &Tensor, keys: &Tensor, values: &Tensor, windows: &Windows) -> Result<Tensor> {
        self.check([queries, keys, values])?;
        if queries.dim(0)? != windows.query_places.dim(0)? || keys.dim(0)? < windows.key_end {
            bail!("the windows do not fit the queries and keys");
        }
        #[cfg(feature = "cuda")]
        if self.runs_on_cuda(keys, values)? {
            return super::cuda::attend(self.heads, [queries, keys, values], Some(windows));
        }
        if self.precision.is_plain() {
            let select = |tensor: &Tensor, rows| tensor.contiguous()?.index_select(rows, 0);
            let inputs = [
                &select(queries, &windows.query_rows)?,
                &select(keys, &windows.key_rows)?,
                &select(values, &windows.key_rows)?,
            ];
            return select(&self.plain(windows.list.len(), inputs)?, &windows.query_places);
        }
        let windows = &windows.list;
        self.fused([queries, keys, values], |[queries, keys, values], output| {
            let per_tile = TILE_WINDOW_KEYS.div_ceil(windows.first().map_or(1, |window| window.keys.len()));
            pool::for_each_tile(windows.len().div_ceil(per_tile), |index| {
                for window in windows[index * per_tile..].iter().take(per_tile) {
                    let gathered = [
                        queries.gather(indices(&window.queries)),
                        keys.gather(indices(&window.keys)),
                        values.gather(indices(&window.keys)),
                    ];
                    for head in 0..self.heads {
                        let part = |index: usize, width| self.head(Table::new(&gathered[index], width), head);
                        let block = KeyBlock::new(part(1, keys.width), part(2, values.width), self.precision);
                        let attended =
                            attend(part(0, queries.width), &[block], values.width / self.heads, window.zero_keys);
                        // SAFETY: `Windows::new` showed that no two windows share a query.
                        unsafe { self.write(output, &attended, indices(&window.queries), head) };
                    }
                }
            })
        })
    }

    fn check(&self, [queries, keys, values]: [&Tensor; 3]) -> Result<()> {
        let ((key_rows, key_width), (value_rows, value_width)) = (keys.dims2()?, values.dims2()?);
        if queries.dims2()?.1 != key_width
            || key_rows != value_rows
            || !key_width.is_multiple_of(self.heads)
            || !value_width.is_multiple_of(self.heads)
        {
            bail!("attention inputs do not fit each other");
        }
        Ok(())
    }

    #[cfg(feature = "cuda")]
    fn runs_on_cuda(&self, keys: &Tensor, values: &Tensor) -> Result<bool> {
        let fits = super::cuda::fits_heads(keys.dim(1)? / self.heads, values.dim(1)? / self.heads);
        Ok(fits && self.precision == Precision::Half && super::cuda::serves(keys))
    }

    /// `fill` must write every head of every query.
    fn fused(&self, inputs: [&Tensor; 3], fill: impl FnOnce([Table; 3], &Output) -> Result<()>) -> Result<Tensor> {
        let views = [View::of(inputs[0])?, View::of(inputs[1])?, View::of(inputs[2])?];
        let [queries, keys, values] = [views[0].table()?, views[1].table()?, views[2].table()?];
        let output = Output::new(queries.rows, values.width);
        fill([queries, keys, values], &output)?;
        // SAFETY: both callers' tiles cover all rows and heads, and all have run.
        unsafe { output.finish() }
    }

    fn head<'a>(&self, table: Table<'a>, head: usize) -> Table<'a> {
        let width = table.width / self.heads;
        table.columns(head * width, width)
    }

    /// # Safety
    /// No other thread may write this head of these rows.
    unsafe fn write(&self, output: &Output, attended: &[f32], rows: impl ExactSizeIterator<Item = usize>, head: usize) {
        let width = attended.len() / rows.len();
        for (row, values) in rows.zip(attended.chunks_exact(width)) {
            // SAFETY: passed on to the caller.
            unsafe { output.write((row * self.heads + head) * width, values) };
        }
    }

    /// The rows are those of `batches` equal batches, each of which attends within itself.
    fn plain(&self, batches: usize, [queries, keys, values]: [&Tensor; 3]) -> Result<Tensor> {
        let by_head = |tensor: &Tensor| {
            let tensor = tensor.to_dtype(self.precision.plain_type())?;
            tensor.reshape((batches, tensor.dim(0)? / batches, self.heads, ()))?.transpose(1, 2)?.contiguous()
        };
        let scale = ((queries.dim(1)? / self.heads) as f64).sqrt().recip();
        let scores = by_head(&(queries * scale)?)?.matmul(&by_head(keys)?.t()?)?;
        softmax::plain(&scores, 3)?
            .matmul(&by_head(values)?)?
            .transpose(1, 2)?
            .to_dtype(DType::F32)?
            .reshape((queries.dim(0)?, ()))
    }
}

fn indices(rows: &[u32]) -> impl ExactSizeIterator<Item = usize> {
    rows.iter().map(|row| *row as usize)
}

/// One head's attention for a tile of queries.
fn attend(queries: Table, blocks: &[KeyBlock], value_width: usize, zero_keys: usize) -> Scratch<f32> {
    let mut attending = Attending::new(queries, value_width, zero_keys);
    blocks.iter().for_each(|block| attending.add(block));
    attending.finish()
}
