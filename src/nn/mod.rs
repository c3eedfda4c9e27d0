//! The fused layers that all models share, and the only place with tuned kernels.
//!
//! Activations are `f32` candle tensors with one row per token or pixel (channels last). Each
//! layer has two forms: a tiled CPU form over `rten-gemm`, and a plain-tensor form that runs on
//! any candle device and is the tiled form's test oracle. At half precision, CUDA has a third, in `cuda`.

mod activation;
mod allocator;
mod attending;
mod attention;
mod buffer;
mod calibration;
#[cfg(feature = "cuda")]
mod cuda;
mod depthwise;
mod device;
mod kv_cache;
mod linear;
mod matrix;
mod norm;
mod patches;
mod pool;
mod process;
mod rotation;
mod rows;
mod simd;
mod softmax;
mod softmax_pool;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod vnni;
mod weights;
mod windows;

pub use activation::Activation;
pub use allocator::{Allocator, keep_large_blocks};
pub use attention::Attention;
pub use depthwise::depthwise;
pub use device::{Backend, choose_device, device};
pub use kv_cache::{CausalAttention, KvCache};
pub use linear::Linear;
pub use norm::Norm;
pub use patches::Patches;
pub use pool::{Pace, paced, start_threads, yield_point};
pub use process::yield_point_for;
pub use rows::Rows;
pub use softmax::SOFTMAX_LANES;
pub use softmax_pool::softmax_pool;
pub use weights::{Checkpoint, Weights};
pub use windows::{Window, Windows};

/// The arithmetic of a matrix product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// Stock candle operations, on any device.
    Plain,
    /// As `Plain`, with weights and products in `f16`. Sums and norms stay `f32`. On CUDA it runs
    /// fused kernels, which round only the operands of products.
    Half,
    F32,
    /// 8-bit weights per output channel, and 8-bit activations per row.
    Int8,
    /// As `Int8`, with each pair of neighbouring weights kept within 8 bits together. A CPU without
    /// VNNI adds their products in 16 bits, which would otherwise saturate.
    Int8Paired,
}

impl Precision {
    /// The reference arithmetic on this process's device.
    pub fn exact() -> Self {
        if device().is_cpu() { Self::F32 } else { Self::Plain }
    }

    /// The quickest that keeps accuracy on this process's device.
    pub fn quickest() -> Self {
        if device().is_cpu() { Self::integer() } else { Self::Half }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain | Self::F32 => "f32",
            Self::Half => "f16",
            Self::Int8 | Self::Int8Paired => "int8",
        }
    }

    /// Whether layers run as whole tensors, where the others run a tile at a time.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Plain | Self::Half)
    }

    fn plain_type(self) -> candle_core::DType {
        if self == Self::Half { candle_core::DType::F16 } else { candle_core::DType::F32 }
    }

    /// The widest integer precision that this CPU multiplies exactly.
    pub fn integer() -> Self {
        if matrix::integers_may_saturate() { Self::Int8Paired } else { Self::Int8 }
    }

    /// The precision for layers that are too sensitive or too small to quantize.
    pub fn float(self) -> Self {
        match self {
            // These keep as many bits as the GPU's rounded `f32` products would.
            Self::Half if device::has_fused_kernels() => Self::Half,
            Self::Plain | Self::Half => Self::Plain,
            Self::F32 | Self::Int8 | Self::Int8Paired => Self::F32,
        }
    }

    fn is_integer(self) -> bool {
        matches!(self, Self::Int8 | Self::Int8Paired)
    }
}
