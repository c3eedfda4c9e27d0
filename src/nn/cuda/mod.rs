//! The layers as fused CUDA kernels, for `Precision::Half` on compute capability 8.0 and later.
//!
//! Only the operands of products are rounded to `f16`. Sums, biases, residuals and norms are `f32`.
//! All work goes on candle's one stream, so a tensor may be dropped as soon as its launch is queued.

mod attention;
mod chain;
mod kernels;
mod matrix;
mod operand;
mod pointwise;
mod product;

use candle_core::Tensor;

pub(super) use self::attention::{attend, attend_causally, fits_heads};
pub(super) use self::chain::run_chain;
pub(super) use self::kernels::{is_ready, keep_freed_memory};
pub(super) use self::pointwise::depthwise;
pub(super) use self::product::Layer;

/// Whether the kernels can run on this tensor.
pub(super) fn serves(tensor: &Tensor) -> bool {
    tensor.device().is_cuda() && is_ready()
}
