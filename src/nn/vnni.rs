//! The integer product for AVX-512 VNNI. rten-gemm first copies the left side a byte at a time,
//! which takes two fifths as long as multiplying does at this width. This reads rows where they
//! are, and turns sums into values while they are still in registers.

use std::arch::x86_64::*;

use super::matrix::{ColumnScales, RowScale};

const LANES: usize = 16;
/// Their 24 sums, four vectors of weights and one input fit the 32 registers.
const BLOCK_ROWS: usize = 6;
const PANEL_VECTORS: usize = 4;

/// Four consecutive inputs' weights, for each of sixteen outputs.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Vector([[i8; 4]; LANES]);

/// Panels of up to 64 outputs, each running through the inputs four at a time. Padding is zero.
pub struct Panels {
    vectors: Vec<Vector>,
    quads: usize,
}

impl Panels {
    /// `None` on a CPU without these instructions. `levels` has a row for each output if
    /// `is_by_output`, and otherwise for each input.
    pub fn pack(levels: &[i8], inputs: usize, outputs: usize, is_by_output: bool) -> Option<Self> {
        if !is_x86_feature_detected!("avx512vnni") {
            return None;
        }
        let (quads, groups) = (inputs.div_ceil(4), outputs.div_ceil(LANES));
        let (mut vectors, zeros) = (vec![Vector([[0; 4]; LANES]); quads * groups], [0; LANES]);
        for group in 0..groups {
            let (panel_group, first) = (group - group % PANEL_VECTORS, group * LANES);
            let (step, lanes) = (PANEL_VECTORS.min(groups - panel_group), LANES.min(outputs - first));
            let column = &mut vectors[panel_group * quads + group % PANEL_VECTORS..];
            if is_by_output {
                for (lane, row) in levels[first * inputs..].chunks_exact(inputs).take(lanes).enumerate() {
                    let (whole, rest) = row.as_chunks();
                    column.iter_mut().step_by(step).zip(whole).for_each(|(vector, quad)| vector.0[lane] = *quad);
                    if !rest.is_empty() {
                        column[whole.len() * step].0[lane][..rest.len()].copy_from_slice(rest);
                    }
                }
            } else {
                for (vector, rows) in column.iter_mut().step_by(step).zip(levels.chunks(4 * outputs)) {
                    let starts = [0, 1, 2, 3].map(|row| row * outputs + first);
                    let rows = starts.map(|start| rows.get(start..start + lanes).unwrap_or(&zeros));
                    vector.0[..lanes].iter_mut().enumerate().for_each(|(lane, quad)| *quad = rows.map(|row| row[lane]));
                }
            }
        }
        Some(Self { vectors, quads })
    }

    /// `levels` and `product` each have a row for each of `scales`.
    pub fn multiply(
        &self,
        levels: &[u8],
        scales: &[RowScale],
        columns: &ColumnScales,
        bias: Option<&[f32]>,
        product: &mut [f32],
    ) {
        let (inputs, outputs) = (levels.len() / scales.len(), columns.steps.len());
        // A row's last four may run into the next row, whose values then meet zeros.
        let padded = (!inputs.is_multiple_of(4)).then(|| [levels, &[0; 3]].concat());
        let levels = padded.as_deref().unwrap_or(levels);
        assert!(
            inputs.div_ceil(4) == self.quads
                && columns.sums.len() == outputs
                && product.len() == scales.len() * outputs
        );
        assert!(
            bias.is_none_or(|bias| bias.len() == outputs) && self.vectors.len() == self.quads * outputs.div_ceil(LANES)
        );
        for (first, panel) in (0..).step_by(PANEL_VECTORS * LANES).zip(self.vectors.chunks(PANEL_VECTORS * self.quads))
        {
            for (row, scales) in (0..).step_by(BLOCK_ROWS).zip(scales.chunks(BLOCK_ROWS)) {
                let ahead = panel.as_ptr_range().end.wrapping_add(row / BLOCK_ROWS % PANEL_VECTORS * self.quads);
                let block =
                    Block { levels: &levels[row * inputs..], inputs, scales, panel, ahead, first, columns, bias };
                let kernel = [kernels::<1>, kernels::<2>, kernels::<3>, kernels::<4>][panel.len() / self.quads - 1](
                    scales.len(),
                );
                // SAFETY: `pack` found the instructions, and the assertions give the lengths.
                unsafe { kernel(&block, &mut product[row * outputs..]) };
            }
        }
    }
}

struct Block<'a> {
    levels: &'a [u8],
    inputs: usize,
    scales: &'a [RowScale],
    panel: &'a [Vector],
    /// A quarter of the next panel, to bring from memory meanwhile. It may lie past the end.
    ahead: *const Vector,
    /// The panel's first output.
    first: usize,
    columns: &'a ColumnScales,
    bias: Option<&'a [f32]>,
}

type Kernel = unsafe fn(&Block, &mut [f32]);

fn kernels<const VECTORS: usize>(rows: usize) -> Kernel {
    let by_rows: [Kernel; BLOCK_ROWS] = [
        kernel::<1, VECTORS>,
        kernel::<2, VECTORS>,
        kernel::<3, VECTORS>,
        kernel::<4, VECTORS>,
        kernel::<5, VECTORS>,
        kernel::<6, VECTORS>,
    ];
    by_rows[rows - 1]
}

/// # Safety
/// The CPU must have VNNI. `levels` must hold `ROWS` rows, the last filled up to a multiple of four,
/// and `product` as many rows of all the outputs.
#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn kernel<const ROWS: usize, const VECTORS: usize>(block: &Block, product: &mut [f32]) {
    let (mut sums, outputs) = ([[_mm512_setzero_si512(); VECTORS]; ROWS], block.columns.steps.len());
    // SAFETY: passed on to the caller. Masks keep loads and stores to the outputs that exist.
    unsafe {
        for (quad, weights) in block.panel.as_chunks::<VECTORS>().0.iter().enumerate() {
            _mm_prefetch::<_MM_HINT_T1>(block.ahead.wrapping_add(quad).cast());
            for (row, sums) in sums.iter_mut().enumerate() {
                let four = _mm512_set1_epi32(
                    block.levels.as_ptr().add(row * block.inputs + quad * 4).cast::<i32>().read_unaligned(),
                );
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum = _mm512_dpbusd_epi32(*sum, four, _mm512_load_si512(weights.0.as_ptr().cast()));
                }
            }
        }
        for vector in 0..VECTORS {
            let first = block.first + vector * LANES;
            let mask = u16::MAX >> LANES.saturating_sub(outputs - first);
            let steps = _mm512_maskz_loadu_ps(mask, block.columns.steps.as_ptr().add(first));
            let level_sums = _mm512_maskz_loadu_ps(mask, block.columns.sums.as_ptr().add(first));
            let bias = match block.bias {
                Some(bias) => _mm512_maskz_loadu_ps(mask, bias.as_ptr().add(first)),
                None => _mm512_setzero_ps(),
            };
            for (row, sums) in sums.iter().enumerate() {
                let RowScale { step, zero } = block.scales[row];
                let centred =
                    _mm512_sub_ps(_mm512_cvtepi32_ps(sums[vector]), _mm512_mul_ps(_mm512_set1_ps(zero), level_sums));
                let values = _mm512_add_ps(_mm512_mul_ps(centred, _mm512_mul_ps(_mm512_set1_ps(step), steps)), bias);
                _mm512_mask_storeu_ps(product.as_mut_ptr().add(row * outputs + first), mask, values);
            }
        }
    }
}
