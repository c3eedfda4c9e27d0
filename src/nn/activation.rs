//! Element-wise activation functions.

use candle_core::{Result, Tensor};
use rten_simd::SimdUnaryOp;

use super::simd::{larger, simd_fn};

#[derive(Clone, Copy, Debug)]
pub enum Activation {
    Relu,
    /// The erf form.
    Gelu,
    Sigmoid,
}

impl Activation {
    pub(super) fn apply_plain(self, values: &Tensor) -> Result<Tensor> {
        match self {
            Self::Relu => values.relu(),
            Self::Gelu => values.gelu_erf(),
            Self::Sigmoid => (values.neg()?.exp()? + 1.0)?.recip(),
        }
    }

    pub(super) fn apply(self, values: &mut [f32]) {
        match self {
            Self::Relu => relu(values),
            Self::Gelu => rten_vecmath::Gelu {}.map_mut(values),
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
