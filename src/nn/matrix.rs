//! The right-hand side of a product, packed once and multiplied by many tiles on one thread each.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};

use super::Precision;
use super::buffer::{Scratch, Table};
use super::calibration::Conditioning;
use super::rotation::rotate;
use super::simd::{ROUNDING_BIAS, add_rows, larger, simd_fn};

thread_local! {
    static FLOATS: GemmExecutor = GemmExecutor::new();
    static INTEGERS: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub(super) fn integers_may_saturate() -> bool {
    INTEGERS.with(GemmExecutor::may_saturate)
}

pub(super) fn multiply_floats(left: rten_tensor::Matrix, right: GemmInputB<f32>, product: &mut [f32]) {
    FLOATS
        .with(|gemm| gemm.gemm(product, GemmInputA::Unpacked(left), right, GemmOptions::default()))
        .expect("layers check their shapes");
}

pub(super) enum Matrix {
    Float(PackedBMatrix<f32>),
    Integer(IntegerMatrix),
}

pub(super) struct IntegerMatrix {
    levels: Levels,
    columns: ColumnScales,
}

enum Levels {
    Library(PackedBMatrix<i8>),
    #[cfg(target_arch = "x86_64")]
    Vnni(super::vnni::Panels),
}

pub(super) struct ColumnScales {
    pub steps: Vec<f32>,
    /// The sum of each column's levels, which a row's zero level is multiplied by.
    pub sums: Vec<f32>,
}

/// How a row's levels map back to values: `step * (level - zero)`.
#[derive(Clone, Copy, Default)]
pub(super) struct RowScale {
    pub step: f32,
    pub zero: f32,
}

impl Matrix {
    /// Packs a matrix given as one row per *output*, as checkpoints and attention keys are.
    pub fn from_outputs(outputs: Table, precision: Precision) -> Self {
        if !precision.is_integer() {
            return Self::Float(FLOATS.with(|gemm| gemm.prepack_b(outputs.matrix().transposed())));
        }
        Self::Integer(IntegerMatrix::new(outputs, true, precision))
    }

    /// Packs a matrix given as one row per *input*, as attention values are. It is not rotated, so
    /// in integers only `IntegerMatrix::multiply` applies.
    pub fn from_inputs(inputs: Table, precision: Precision) -> Self {
        if !precision.is_integer() {
            return Self::Float(FLOATS.with(|gemm| gemm.prepack_b(inputs.matrix())));
        }
        Self::Integer(IntegerMatrix::new(inputs, false, precision))
    }

    pub fn outputs(&self) -> usize {
        match self {
            Self::Float(packed) => GemmInputB::Packed(packed).cols(),
            Self::Integer(matrix) => matrix.columns.steps.len(),
        }
    }

    /// `left` times this matrix, plus `bias` in every row. Only integers are conditioned.
    pub fn multiply(&self, left: Table, conditioning: Option<&Conditioning>, bias: Option<&[f32]>) -> Scratch<f32> {
        match self {
            Self::Float(packed) => {
                let mut product = Scratch::new(left.rows * self.outputs());
                multiply_floats(left.matrix(), GemmInputB::Packed(packed), &mut product);
                if let Some(bias) = bias {
                    add_rows(&mut product, Table::repeating(bias, left.rows));
                }
                product
            }
            Self::Integer(matrix) => {
                let mut levels = Scratch::new(left.rows * left.width);
                let mut scales = vec![RowScale::default(); left.rows];
                quantize_rows(left, conditioning, &mut levels, &mut scales);
                matrix.multiply(&levels, &scales, bias)
            }
        }
    }
}

impl IntegerMatrix {
    fn new(table: Table, is_by_output: bool, precision: Precision) -> Self {
        let (outputs, is_paired) =
            (if is_by_output { table.rows } else { table.width }, precision == Precision::Int8Paired);
        let (mut levels, mut columns) =
            (vec![0; table.rows * table.width], ColumnScales { steps: vec![0.0; outputs], sums: vec![0.0; outputs] });
        let quantize = if is_by_output { quantize_outputs } else { quantize_inputs };
        quantize(table, is_paired, &mut levels, &mut columns.steps, &mut columns.sums);
        // Pairing is for other CPUs, so it keeps to their code here too, which lets tests reach that.
        #[cfg(target_arch = "x86_64")]
        if !is_paired
            && let Some(panels) = super::vnni::Panels::pack(&levels, levels.len() / outputs, outputs, is_by_output)
        {
            return Self { levels: Levels::Vnni(panels), columns };
        }
        let levels = rten_tensor::Matrix::from_data([table.rows, table.width], &levels[..]);
        let packed = INTEGERS.with(|gemm| gemm.prepack_b(if is_by_output { levels.transposed() } else { levels }));
        Self { levels: Levels::Library(packed), columns }
    }

    /// As `Matrix::multiply`, for rows that are already quantized.
    pub fn multiply(&self, levels: &[u8], scales: &[RowScale], bias: Option<&[f32]>) -> Scratch<f32> {
        let mut product = Scratch::<f32>::new(scales.len() * self.columns.steps.len());
        match &self.levels {
            #[cfg(target_arch = "x86_64")]
            Levels::Vnni(panels) => panels.multiply(levels, scales, &self.columns, bias, &mut product),
            Levels::Library(packed) => {
                let left = rten_tensor::Matrix::from_data([scales.len(), levels.len() / scales.len()], levels);
                let (left, right) = (GemmInputA::Unpacked(left), GemmInputB::Packed(packed));
                INTEGERS
                    .with(|gemm| gemm.gemm(bytemuck::cast_slice_mut(&mut product), left, right, GemmOptions::default()))
                    .expect("layers check their shapes");
                dequantize(&mut product, scales, &self.columns, bias);
            }
        }
        product
    }
}

/// The step that maps `magnitude` to level 127.
#[inline(always)]
fn signed_step(magnitude: f32) -> f32 {
    larger(magnitude, 1e-30) / 127.0
}

#[inline(always)]
fn signed_level(steps: f32) -> i8 {
    (steps + ROUNDING_BIAS).to_bits() as i8
}

simd_fn! {
    fn quantize_outputs<'a>(isa, outputs: Table<'a>, is_paired: bool, levels: &'a mut [i8], steps: &'a mut [f32], sums: &'a mut [f32]) {
        let rotated = &mut *Scratch::new(outputs.width);
        for (index, levels) in levels.chunks_exact_mut(outputs.width).enumerate() {
            let magnitude = rotate(isa, outputs.row(index), None, rotated);
            let pairs = if is_paired { rotated.as_chunks::<2>().0 } else { &[] };
            // Magnitudes order as their bits do, and integer maxima vectorize.
            let widest_pair = f32::from_bits(pairs.iter().map(|[a, b]| (a + b).abs().to_bits()).fold(0, u32::max));
            steps[index] = signed_step(larger(magnitude, widest_pair));
            let per_step = steps[index].recip();
            let mut sum = 0;
            for (level, value) in levels.iter_mut().zip(&*rotated) {
                *level = signed_level(value * per_step);
                sum += i32::from(*level);
            }
            sums[index] = sum as f32;
        }
    }
}

simd_fn! {
    fn quantize_inputs<'a>(_, inputs: Table<'a>, is_paired: bool, levels: &'a mut [i8], steps: &'a mut [f32], sums: &'a mut [f32]) {
        for index in 0..inputs.rows {
            let partner_share = if is_paired && index % 2 == 1 { 1.0 } else { 0.0 };
            for ((widest, value), partner) in steps.iter_mut().zip(inputs.row(index)).zip(inputs.row(index & !1)) {
                *widest = larger(*widest, larger(value.abs(), (value + partner_share * partner).abs()));
            }
        }
        for step in &mut *steps {
            *step = signed_step(*step);
        }
        for (index, levels) in levels.chunks_exact_mut(inputs.width).enumerate() {
            for (((level, value), step), sum) in levels.iter_mut().zip(inputs.row(index)).zip(&*steps).zip(&mut *sums) {
                *level = signed_level(value / step);
                *sum += f32::from(*level);
            }
        }
    }
}

simd_fn! {
    fn quantize_rows<'a>(isa, rows: Table<'a>, conditioning: Option<&'a Conditioning>, levels: &'a mut [u8], scales: &'a mut [RowScale]) {
        let rotated = &mut *Scratch::new(rows.width);
        for (index, (levels, scale)) in levels.chunks_exact_mut(rows.width).zip(scales).enumerate() {
            *scale = RowScale { step: signed_step(rotate(isa, rows.row(index), conditioning, rotated)), zero: 128.0 };
            let (per_step, offset) = (scale.step.recip(), scale.zero + ROUNDING_BIAS);
            for (level, value) in levels.iter_mut().zip(&*rotated) {
                *level = (value * per_step + offset).to_bits() as u8;
            }
        }
    }
}

simd_fn! {
    /// `product` holds `i32` sums on entry, and values on return.
    fn dequantize<'a>(_, product: &'a mut [f32], scales: &'a [RowScale], columns: &'a ColumnScales, bias: Option<&'a [f32]>) {
        let width = columns.steps.len();
        let (steps, sums) = (&columns.steps[..width], &columns.sums[..width]);
        for (row, scale) in product.chunks_exact_mut(width).zip(scales) {
            let value = |sum: f32, column: usize| {
                (sum.to_bits() as i32 as f32 - scale.zero * sums[column]) * (scale.step * steps[column])
            };
            match bias {
                Some(bias) => {
                    for (column, (cell, bias)) in row.iter_mut().zip(&bias[..width]).enumerate() {
                        *cell = value(*cell, column) + bias;
                    }
                }
                None => {
                    for (column, cell) in row.iter_mut().enumerate() {
                        *cell = value(*cell, column);
                    }
                }
            }
        }
    }
}
