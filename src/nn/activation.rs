//! Element-wise activation functions.

use candle_core::{Result, Tensor};
use rten_simd::SimdUnaryOp;
use rten_simd::functional::simd_map;

use super::simd::{larger, simd_fn};

#[derive(Clone, Copy, Debug)]
pub enum Activation {
    Relu,
    /// The erf form.
    Gelu,
    GeluTanh,
    Sigmoid,
}

impl Activation {
    pub(super) fn apply_plain(self, values: &Tensor) -> Result<Tensor> {
        match self {
            Self::Relu => values.relu(),
            Self::Gelu => values.gelu_erf(),
            Self::GeluTanh => values.gelu(),
            Self::Sigmoid => candle_nn::ops::sigmoid(values),
        }
    }

    pub(super) fn apply(self, values: &mut [f32]) {
        match self {
            Self::Relu => relu(values),
            Self::Gelu => rten_vecmath::Gelu {}.map_mut(values),
            Self::GeluTanh => rten_vecmath::ApproxGelu {}.map_mut(values),
            Self::Sigmoid => rten_vecmath::Sigmoid {}.map_mut(values),
        }
    }
}

simd_fn! {
    fn relu<'a>(_, values: &'a mut [f32]) {
        for value in values {
            *value = larger(*value, 0.0);
        }
    }
}

simd_fn! {
    /// Each row of `gated` is the SiLU of the first half of a row of `rows`, times its second half.
    pub(super) fn gate<'a>(isa, rows: &'a [f32], width: usize, gated: &'a mut [f32]) {
        for (row, gated) in rows.chunks_exact(width).zip(gated.chunks_exact_mut(width / 2)) {
            gated.copy_from_slice(&row[..width / 2]);
            simd_map(isa.f32(), &mut *gated, #[inline(always)] |x| rten_vecmath::Silu {}.eval(isa, x));
            for (gated, value) in gated.iter_mut().zip(&row[width / 2..]) {
                *gated *= value;
            }
        }
    }
}
