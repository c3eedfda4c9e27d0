//! Launches the kernels of `pointwise.cu`.

use candle_core::{DType, Result, Tensor};

use super::kernels::{WARP_LANES, kernels};
use super::matrix::{Address, LOAD_FLOATS, Matrix, split_rows, unwritten};
use super::operand::{Operand, OperandFields};
use crate::nn::{Activation, Norm};

/// As `Activation` in `common.cu`.
pub fn activation_code(activation: Option<Activation>) -> i32 {
    match activation {
        None => 0,
        Some(Activation::Relu) => 1,
        Some(Activation::Gelu) => 2,
        Some(Activation::GeluTanh) => 3,
        Some(Activation::Sigmoid) => 4,
    }
}

#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Copy,
    Add(&'a Tensor),
    Turn(&'a Tensor),
    Gate,
    MaxPool(usize),
    MaxAcross(usize),
}

#[repr(C)]
#[derive(Clone, Copy)]
struct MapJob<'a> {
    source: OperandFields<'a>,
    operand: Matrix<'a>,
    output: Matrix<'a>,
    rows: i32,
    width: i32,
    operation: i32,
    group: i32,
    activation: i32,
}

/// `output` and any operand have the shape that the operation gives. `output` is the first columns
/// of a contiguous tensor, whose other columns become zeros.
pub fn map_values(
    source: &Operand,
    operation: Operation,
    activation: Option<Activation>,
    output: &Tensor,
) -> Result<()> {
    let (code, operand, group) = match operation {
        Operation::Copy => (0, Matrix::default(), 1),
        Operation::Add(addend) => (1, Matrix::of(addend)?, 1),
        Operation::Turn(rotations) => (2, Matrix::of(rotations)?, 1),
        Operation::Gate => (3, Matrix::default(), 1),
        Operation::MaxPool(rows) => (4, Matrix::default(), rows),
        Operation::MaxAcross(parts) => (5, Matrix::default(), parts),
    };
    let (rows, width) = output.dims2()?;
    let job = MapJob {
        source: source.fields()?,
        operand,
        output: Matrix::of(output)?,
        rows: rows as i32,
        width: width as i32,
        operation: code,
        group: group as i32,
        activation: activation_code(activation),
    };
    // SAFETY: the job is its namesake's twin, and `Rows::shapes` has checked the shapes.
    unsafe { kernels()?.map_values.launch_threads(rows * output.stride()[0], job) }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct NormJob<'a> {
    input: Matrix<'a>,
    output: Matrix<'a>,
    scale: Address<'a>,
    shift: Address<'a>,
    rows: i32,
    width: i32,
    lanes: i32,
    is_centred: i32,
    activation: i32,
    epsilon: f32,
}

/// The norm's width is a whole number of loads, and `output` is a new tensor of the source's shape.
pub fn normalize(source: &Operand, norm: &Norm, activation: Option<Activation>, output: &Tensor) -> Result<()> {
    let (width, [scale, shift]) = (norm.width(), &norm.tensors);
    let (input, output) = (source.split(width)?.floats()?, split_rows(output, width)?);
    let (rows, lanes) = (input.dim(0)?, (width / LOAD_FLOATS).next_power_of_two().min(WARP_LANES));
    let job = NormJob {
        input: Matrix::of(&input)?,
        output: Matrix::of(&output)?,
        scale: Address::of(scale)?,
        shift: Address::of(shift)?,
        rows: rows as i32,
        width: width as i32,
        lanes: lanes as i32,
        is_centred: i32::from(norm.is_centred),
        activation: activation_code(activation),
        epsilon: norm.epsilon,
    };
    // SAFETY: the job is its namesake's twin, and every tensor in it is aligned and has this width.
    unsafe { kernels()?.normalize_rows.launch_threads(rows * lanes, job) }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct DepthwiseJob<'a> {
    image: Matrix<'a>,
    filter: Matrix<'a>,
    output: Matrix<'a>,
    bias: Matrix<'a>,
    side: i32,
    kernel: i32,
    channels: i32,
}

/// For `nn::depthwise`, once that has checked the shapes.
pub fn depthwise(image: &Tensor, filter: &Tensor, bias: &Tensor) -> Result<Tensor> {
    let (pixels, channels) = image.dims2()?;
    let (output, bias) = (unwritten((pixels, channels), DType::F32)?, bias.unsqueeze(0)?);
    let job = DepthwiseJob {
        image: Matrix::of_floats(image)?,
        filter: Matrix::of_floats(filter)?,
        output: Matrix::of(&output)?,
        bias: Matrix::of_floats(&bias)?,
        side: pixels.isqrt() as i32,
        kernel: filter.dim(0)?.isqrt() as i32,
        channels: channels as i32,
    };
    // SAFETY: the job is its namesake's twin, and its sizes are those of its tensors.
    unsafe { kernels()?.convolve_depthwise.launch_threads(pixels * channels, job) }?;
    Ok(output)
}
