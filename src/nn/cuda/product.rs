//! Launches the kernel of `product.cu`, in the tile that suits each shape.

use candle_core::{Result, Tensor, bail};

use super::kernels::{SKEW, Variant, WARP_LANES, kernels};
use super::matrix::{Address, Matrix, split_rows};
use super::operand::{Operand, OperandFields};
use super::pointwise::activation_code;
use crate::nn::Activation;

/// The arguments of `product` in `product.cu`.
#[derive(Clone, Copy)]
pub struct Tile {
    rows: usize,
    columns: usize,
    depth: usize,
    stages: usize,
    warps_down: usize,
    warps_across: usize,
}

/// Largest first. None needs more than the 99 KiB of shared memory that the smallest cards have.
pub const TILES: [Tile; 3] = [
    Tile { rows: 128, columns: 128, depth: 32, stages: 3, warps_down: 2, warps_across: 4 },
    Tile { rows: 64, columns: 64, depth: 64, stages: 3, warps_down: 2, warps_across: 2 },
    Tile { rows: 16, columns: 32, depth: 128, stages: 4, warps_down: 1, warps_across: 4 },
];

impl Tile {
    pub fn variant(self, is_half: bool) -> Variant {
        let Self { rows, columns, depth, stages, warps_down, warps_across } = self;
        let (input, input_bytes) = if is_half { ("half", 2) } else { ("float", 4) };
        let name = format!("product_{rows}_{columns}_{input}");
        let stage_bytes = (depth + SKEW) * (rows * input_bytes + columns * 2);
        Variant {
            definition: format!(
                "PRODUCT({name}, {input}, {rows}, {columns}, {depth}, {stages}, {warps_down}, {warps_across})\n"
            ),
            name,
            threads: warps_down * warps_across * WARP_LANES,
            shared_bytes: (stages * stage_bytes).max(rows * (columns + SKEW) * size_of::<f32>()),
        }
    }

    fn count(self, rows: usize, outputs: usize) -> usize {
        rows.div_ceil(self.rows) * outputs.div_ceil(self.columns)
    }
}

/// Larger tiles re-read less, but only help while there are enough of them to fill the card.
fn choose_tile(rows: usize, outputs: usize, processors: usize) -> usize {
    let [large, medium, small] = TILES;
    if rows > medium.rows && outputs > medium.columns && large.count(rows, outputs) >= processors {
        0
    } else if rows > small.rows && medium.count(rows, outputs) >= processors / 3 {
        1
    } else {
        2
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct ProductJob<'a> {
    source: OperandFields<'a>,
    weight: Matrix<'a>,
    addend: Matrix<'a>,
    output: Matrix<'a>,
    bias: Address<'a>,
    rows: i32,
    inputs: i32,
    outputs: i32,
    activation: i32,
}

/// A linear layer's weights, as aligned halves, and its bias, as aligned floats.
pub struct Layer {
    weight: Tensor,
    bias: Option<Tensor>,
    inputs: usize,
}

impl Layer {
    pub fn new(weight: &Tensor, bias: Option<&Tensor>) -> Result<Self> {
        Ok(Self {
            weight: Operand::of(weight.clone())?.halves()?,
            bias: bias.map(Tensor::force_contiguous).transpose()?,
            inputs: weight.dim(1)?,
        })
    }

    /// The addend has the shape of `output`, and may be that tensor.
    pub(super) fn multiply(
        &self,
        source: &Operand,
        addend: Option<&Tensor>,
        activation: Option<Activation>,
        output: &Tensor,
    ) -> Result<()> {
        let (source, outputs) = (source.split(self.inputs)?, self.weight.dim(0)?);
        let source = if source.is_aligned() { source } else { Operand::of(source.halves()?)? };
        if !output.is_contiguous() || output.elem_count() != source.rows * outputs {
            bail!("a product does not fit its output");
        }
        let addend = addend.map(|addend| split_rows(addend, outputs)).transpose()?;
        let output = split_rows(output, outputs)?;
        let job = ProductJob {
            source: source.fields()?,
            weight: Matrix::of(&self.weight)?,
            addend: addend.as_ref().map(Matrix::of_floats).transpose()?.unwrap_or_default(),
            output: Matrix::of(&output)?,
            bias: Address::or_null(self.bias.as_ref())?,
            rows: source.rows as i32,
            inputs: source.width as i32,
            outputs: outputs as i32,
            activation: activation_code(activation),
        };
        let kernels = kernels()?;
        let tile = choose_tile(source.rows, outputs, kernels.processors);
        let kernel = &kernels.products[usize::from(source.is_half())][tile];
        // SAFETY: the job is its namesake's twin, both operands are aligned, and the shapes are checked.
        unsafe { kernel.launch([TILES[tile].count(source.rows, outputs), 1, 1], job) }
    }
}
