//! The fused layers that all models share, and the only place with tuned kernels.
//!
//! Activations are `f32` candle tensors with one row per token or pixel (channels last). Each
//! layer has two forms: a tiled CPU form over `rten-gemm`, and a plain-tensor form that runs on
//! any candle device and is the tiled form's test oracle.

mod activation;
mod attention;
mod buffer;
mod calibration;
mod depthwise;
mod kv_cache;
mod linear;
mod matrix;
mod norm;
mod patches;
mod pool;
mod rotation;
mod rows;
mod simd;
mod softmax;
mod softmax_pool;
#[cfg(test)]
mod tests;
mod weights;

pub use activation::Activation;
pub use attention::{Attention, Window};
pub use depthwise::depthwise;
pub use kv_cache::{CausalAttention, KvCache};
pub use linear::Linear;
pub use norm::Norm;
pub use patches::Patches;
pub use pool::{Pace, paced, start_threads, yield_point};
pub use rows::Rows;
pub use softmax::SOFTMAX_LANES;
pub use softmax_pool::softmax_pool;
pub use weights::{Checkpoint, Weights};

/// The arithmetic of a matrix product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// Stock candle operations, on any device.
    Plain,
    F32,
    /// 8-bit weights per output channel, and 8-bit activations per row.
    Int8,
    /// As `Int8`, with each pair of neighbouring weights kept within 8 bits together. A CPU without
    /// VNNI adds their products in 16 bits, which would otherwise saturate.
    Int8Paired,
}

impl Precision {
    /// The widest integer precision that this CPU multiplies exactly.
    pub fn integer() -> Self {
        if matrix::integers_may_saturate() { Self::Int8Paired } else { Self::Int8 }
    }

    /// The precision for layers that are too sensitive or too small to quantize.
    pub fn float(self) -> Self {
        if self == Self::Plain { self } else { Self::F32 }
    }

    fn is_integer(self) -> bool {
        matches!(self, Self::Int8 | Self::Int8Paired)
    }
}
