//! Launches the kernels of `attention.cu`.

use candle_core::{DType, Result, Tensor, bail};

use super::kernels::{SKEW, Variant, WARP_LANES, kernels};
use super::matrix::{Address, LOAD_HALVES, Matrix, unwritten};
use super::operand::Operand;
use crate::nn::Windows;

/// As in `attention.cu`.
const MAX_SEQUENCES: usize = 8;
const WARP_QUERIES: usize = 16;
/// Keys are split until each processor has this many warps.
const BUSY_WARPS: usize = 8;
/// A shorter split saves less than merging it costs.
const MIN_SPLIT_STEPS: usize = 4;

/// The arguments of `attend` in `attention.cu`.
#[derive(Clone, Copy)]
pub struct HeadShape {
    key_width: usize,
    value_width: usize,
    step_keys: usize,
    warps: usize,
}

/// Narrowest first. A head runs in the first that holds it.
pub const HEAD_SHAPES: [HeadShape; 5] = [
    HeadShape { key_width: 32, value_width: 32, step_keys: 64, warps: 4 },
    HeadShape { key_width: 64, value_width: 64, step_keys: 64, warps: 4 },
    HeadShape { key_width: 96, value_width: 96, step_keys: 64, warps: 4 },
    HeadShape { key_width: 256, value_width: 64, step_keys: 64, warps: 8 },
    HeadShape { key_width: 256, value_width: 256, step_keys: 32, warps: 8 },
];

impl HeadShape {
    pub fn variant(self) -> Variant {
        let Self { key_width, value_width, step_keys, warps } = self;
        let name = format!("attend_{key_width}_{value_width}");
        let step_bytes = step_keys * (key_width + value_width + 2 * SKEW) * DType::F16.size_in_bytes();
        Variant {
            definition: format!("ATTEND({name}, {key_width}, {value_width}, {step_keys}, {warps})\n"),
            name,
            threads: warps * WARP_LANES,
            shared_bytes: 2 * step_bytes,
        }
    }

    fn blocks(self, queries: usize) -> usize {
        queries.div_ceil(self.warps * WARP_QUERIES)
    }

    /// How many ways to split the keys, so that a few queries still fill the card.
    fn splits(self, heads: usize, queries: usize, keys: usize, processors: usize) -> usize {
        let filling = processors * BUSY_WARPS / (self.blocks(queries) * heads * self.warps).max(1);
        filling.min(keys / self.step_keys / MIN_SPLIT_STEPS).max(1)
    }
}

fn choose_shape(key_width: usize, value_width: usize) -> Option<usize> {
    let is_aligned = key_width.is_multiple_of(LOAD_HALVES) && value_width.is_multiple_of(LOAD_HALVES);
    HEAD_SHAPES.iter().position(|shape| is_aligned && key_width <= shape.key_width && value_width <= shape.value_width)
}

/// Whether there is a kernel for heads of these widths.
pub fn fits_heads(key_width: usize, value_width: usize) -> bool {
    choose_shape(key_width, value_width).is_some()
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Sequence<'a> {
    keys: Matrix<'a>,
    values: Matrix<'a>,
    first_query: i32,
    query_count: i32,
    key_count: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct AttentionJob<'a> {
    queries: Matrix<'a>,
    output: Matrix<'a>,
    sequences: [Sequence<'a>; MAX_SEQUENCES],
    query_rows: Address<'a>,
    key_rows: Address<'a>,
    partials: Address<'a>,
    heads: i32,
    group: i32,
    key_width: i32,
    value_width: i32,
    splits: i32,
    is_causal: i32,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct AppendJob<'a> {
    attention: AttentionJob<'a>,
    rows: Matrix<'a>,
    cosines: Matrix<'a>,
    sines: Matrix<'a>,
}

/// For `Attention`, once that has checked the shapes. The result is `f16`.
pub fn attend(heads: usize, inputs: [&Tensor; 3], windows: Option<&Windows>) -> Result<Tensor> {
    let [queries, keys, values] = inputs.map(|input| Operand::of(input.clone())?.halves());
    let (queries, keys, values, kernels) = (queries?, keys?, values?, kernels()?);
    let (rows, key_width, value_width) = (queries.dim(0)?, keys.dim(1)? / heads, values.dim(1)? / heads);
    let Some(choice) = choose_shape(key_width, value_width) else { bail!("no kernel has heads of this width") };
    let shape = HEAD_SHAPES[choice];
    let (batches, query_count, key_count, splits) = match windows {
        Some(Windows { list, query_rows, key_rows, .. }) => {
            (list.len(), query_rows.elem_count() / list.len(), key_rows.elem_count() / list.len(), 1)
        }
        None => (1, rows, keys.dim(0)?, shape.splits(heads, rows, keys.dim(0)?, kernels.processors)),
    };
    let output = unwritten((rows, heads * value_width), DType::F16)?;
    let partials = (splits > 1).then(|| unwritten((splits * rows * heads, value_width + 2), DType::F32)).transpose()?;
    let sequence = Sequence {
        keys: Matrix::of(&keys)?,
        values: Matrix::of(&values)?,
        first_query: 0,
        query_count: query_count as i32,
        key_count: key_count as i32,
    };
    let job = AttentionJob {
        queries: Matrix::of(&queries)?,
        output: Matrix::of(&output)?,
        sequences: [sequence; MAX_SEQUENCES],
        query_rows: Address::or_null(windows.map(|windows| &windows.query_rows))?,
        key_rows: Address::or_null(windows.map(|windows| &windows.key_rows))?,
        partials: Address::or_null(partials.as_ref())?,
        heads: heads as i32,
        group: 1,
        key_width: key_width as i32,
        value_width: value_width as i32,
        splits: splits as i32,
        is_causal: 0,
    };
    // SAFETY: the job is its namesake's twin, its inputs are aligned halves, and the windows lie within them.
    unsafe {
        kernels.attentions[choice].launch([shape.blocks(query_count) * splits, heads, batches], job)?;
        if splits > 1 {
            kernels.merge_splits.launch_threads(output.elem_count(), job)?;
        }
    }
    Ok(output)
}

/// For `CausalAttention`, once that has checked the shapes. Each of `caches` is a sequence's keys and
/// values side by side, as aligned halves, and how many of the last rows are to be filled from `rows`.
pub fn attend_causally(
    heads: usize,
    rows: &Tensor,
    [cosines, sines]: &[Tensor; 2],
    caches: &[([Tensor; 2], usize)],
) -> Result<Tensor> {
    let (kernels, width) = (kernels()?, 2 * cosines.dim(1)?);
    let Some(choice) = choose_shape(width, width) else { bail!("no kernel has heads of this width") };
    let per_query = || unwritten((rows.dim(0)?, heads * width), DType::F16);
    let (queries, output, mut first_query) = (per_query()?, per_query()?, 0);
    for batch in caches.chunks(MAX_SEQUENCES) {
        let mut attention = AttentionJob {
            queries: Matrix::of(&queries)?,
            output: Matrix::of(&output)?,
            heads: heads as i32,
            group: (heads * width / batch[0].0[0].dim(1)?) as i32,
            key_width: width as i32,
            value_width: width as i32,
            splits: 1,
            is_causal: 1,
            ..AttentionJob::default()
        };
        for (sequence, ([keys, values], count)) in attention.sequences.iter_mut().zip(batch) {
            *sequence = Sequence {
                keys: Matrix::of(keys)?,
                values: Matrix::of(values)?,
                first_query,
                query_count: *count as i32,
                key_count: keys.dim(0)? as i32,
            };
            first_query += sequence.query_count;
        }
        let append = AppendJob {
            attention,
            rows: Matrix::of_floats(rows)?,
            cosines: Matrix::of_floats(cosines)?,
            sines: Matrix::of_floats(sines)?,
        };
        let longest = batch.iter().map(|(_, count)| *count).max().unwrap_or(0);
        // SAFETY: the jobs are their namesakes' twins, and every position has its row and its angles.
        unsafe {
            kernels.append_tokens.launch([longest, batch.len(), 1], append)?;
            kernels.attentions[choice].launch([HEAD_SHAPES[choice].blocks(longest), heads, batch.len()], attention)?;
        }
    }
    Ok(output)
}
