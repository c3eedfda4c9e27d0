//! Runs a chain of `Rows` in as few launches as the kernels allow.

use candle_core::{DType, Result, Tensor};

use super::matrix::{LOAD_FLOATS, unwritten};
use super::operand::Operand;
use super::pointwise::{Operation, map_values, normalize};
use crate::nn::rows::Step;
use crate::nn::{Activation, Patches};

/// `shapes` has the shape before each step, and after the last.
pub(in crate::nn) fn run_chain(
    source: &Tensor,
    patches: Option<Patches>,
    steps: &[Step],
    shapes: &[(usize, usize)],
) -> Result<Tensor> {
    let mut source = match patches {
        Some(patches) => Operand::of_patches(source, patches)?,
        None => Operand::of(source.clone())?,
    };
    let mut done = 0;
    while done < steps.len() {
        let (rows, taken) = run_leading(&source, &steps[done..], &shapes[done..])?;
        (source, done) = (Operand::of(rows)?, done + taken);
    }
    source.tensor()
}

/// Runs the steps that one launch can, and returns their result and their number.
fn run_leading(source: &Operand, steps: &[Step], shapes: &[(usize, usize)]) -> Result<(Tensor, usize)> {
    let map = |operation: Operation, taken: usize| {
        finish(steps, shapes, taken, |activation, output| map_values(source, operation, activation, output))
    };
    match (steps[0], steps.get(1).copied()) {
        (Step::Linear(layer), Some(Step::Renew(residual, activation))) => {
            layer.fused()?.multiply(source, Some(residual), Some(activation), residual)?;
            // A chain's result must not change when the residual is next renewed.
            let is_read_at_once = matches!(steps.get(2), Some(Step::Linear(_)));
            Ok((if is_read_at_once { residual.clone() } else { residual.force_contiguous()? }, 2))
        }
        (Step::Linear(layer), next) => {
            let addend = if let Some(Step::Add(addend)) = next { Some(addend) } else { None };
            finish(steps, shapes, 1 + usize::from(addend.is_some()), |activation, output| {
                layer.fused()?.multiply(source, addend, activation, output)
            })
        }
        (Step::Norm(norm), _) if norm.width().is_multiple_of(LOAD_FLOATS) => {
            finish(steps, shapes, 1, |activation, output| normalize(source, norm, activation, output))
        }
        (Step::Activate(_), _) => map(Operation::Copy, 0),
        (Step::Add(addend), _) => map(Operation::Add(addend), 1),
        (Step::Turn(rotations), _) => map(Operation::Turn(rotations), 1),
        (Step::Gate, _) => map(Operation::Gate, 1),
        (Step::MaxPool { rows }, _) => map(Operation::MaxPool(rows), 1),
        (Step::MaxAcross { parts }, _) => map(Operation::MaxAcross(parts), 1),
        (Step::Round, _) => Ok((source.tensor()?, 1)),
        (step @ (Step::Norm(_) | Step::Renew(..) | Step::Softmax), _) => {
            Ok((step.apply_plain(source.floats()?, shapes[1])?, 1))
        }
    }
}

/// Has `launch` run the first `taken` steps, and any activation after them, into a new tensor.
fn finish(
    steps: &[Step],
    shapes: &[(usize, usize)],
    taken: usize,
    launch: impl FnOnce(Option<Activation>, &Tensor) -> Result<()>,
) -> Result<(Tensor, usize)> {
    let activation = if let Some(Step::Activate(activation)) = steps.get(taken) { Some(*activation) } else { None };
    let taken = taken + usize::from(activation.is_some());
    // A product would round these rows anyway, so they are stored in half the bytes.
    let is_operand = matches!(steps.get(taken), Some(Step::Linear(_) | Step::Round));
    let output = unwritten(shapes[taken], if is_operand { DType::F16 } else { DType::F32 })?;
    launch(activation, &output)?;
    Ok((output, taken))
}
