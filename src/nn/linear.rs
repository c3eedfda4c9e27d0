//! A weight matrix and its bias.

use std::sync::Arc;

use candle_core::{DType, Result, Tensor, bail};
use parking_lot::{Mutex, RwLock};
use rten_gemm::GemmInputB;

use super::buffer::{Scratch, Table, View};
use super::calibration::{Conditioning, Observed};
use super::matrix::{Matrix, multiply_floats};
use super::simd::add_rows;
use super::{Precision, Rows};

#[derive(Clone)]
pub struct Linear {
    form: Arc<RwLock<Form>>,
    pub(super) inputs: usize,
    pub(super) outputs: usize,
}

enum Form {
    Plain {
        weight: Tensor,
        bias: Option<Tensor>,
    },
    #[cfg(feature = "cuda")]
    Cuda(Arc<super::cuda::Layer>),
    /// Runs in floats and watches its inputs, until `quantize`.
    Calibrating {
        weight: Vec<f32>,
        bias: Vec<f32>,
        observed: Mutex<Observed>,
        precision: Precision,
    },
    Packed {
        weight: Matrix,
        bias: Option<Vec<f32>>,
        conditioning: Option<Conditioning>,
    },
}

impl Linear {
    /// `weight` is `[outputs, inputs]`. Layers to be quantized come from `Weights::layer`.
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, precision: Precision) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        if bias.is_some_and(|bias| bias.dims() != [outputs]) {
            bail!("a bias needs one value for each of {outputs} outputs");
        }
        let weight = weight.contiguous()?;
        let bias_values = || bias.map(Tensor::to_vec1).transpose();
        let form = match precision {
            #[cfg(feature = "cuda")]
            Precision::Half if super::cuda::serves(&weight) => {
                Form::Cuda(Arc::new(super::cuda::Layer::new(&weight, bias)?))
            }
            Precision::Plain | Precision::Half => {
                let converted = |tensor: &Tensor| tensor.to_dtype(precision.plain_type());
                Form::Plain { weight: converted(&weight)?, bias: bias.map(converted).transpose()? }
            }
            Precision::F32 => Form::Packed {
                weight: Matrix::from_outputs(View::of(&weight)?.table()?, precision),
                bias: bias_values()?,
                conditioning: None,
            },
            Precision::Int8 | Precision::Int8Paired => Form::Calibrating {
                weight: weight.flatten_all()?.to_vec1()?,
                bias: bias_values()?.unwrap_or_else(|| vec![0.0; outputs]),
                observed: Mutex::new(Observed::new(inputs)),
                precision,
            },
        };
        Ok(Self { form: Arc::new(RwLock::new(form)), inputs, outputs })
    }

    pub fn forward(&self, rows: &Tensor) -> Result<Tensor> {
        Rows::of(rows).linear(self).run()
    }

    /// Ends calibration, fitting the layer to the inputs that it has seen.
    pub(super) fn quantize(&self) {
        let mut form = self.form.write();
        let Form::Calibrating { weight, bias, observed, precision } = &mut *form else { return };
        let conditioning = observed.get_mut().conditioning(Table::new(weight, self.inputs));
        for (row, bias) in weight.chunks_exact_mut(self.inputs).zip(&mut *bias) {
            *bias += row.iter().zip(&conditioning.means).map(|(weight, mean)| weight * mean).sum::<f32>();
            row.iter_mut().zip(&conditioning.gains).for_each(|(weight, gain)| *weight /= gain);
        }
        let weight = Matrix::from_outputs(Table::new(weight, self.inputs), *precision);
        *form = Form::Packed { weight, bias: Some(std::mem::take(bias)), conditioning: Some(conditioning) };
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(*self.form.read(), Form::Plain { .. })
    }

    #[cfg(feature = "cuda")]
    pub(super) fn fused(&self) -> Result<Arc<super::cuda::Layer>> {
        let Form::Cuda(layer) = &*self.form.read() else { bail!("these weights are not for CUDA's kernels") };
        Ok(layer.clone())
    }

    pub(super) fn plain_type(&self) -> DType {
        if let Form::Plain { weight, .. } = &*self.form.read() { weight.dtype() } else { DType::F32 }
    }

    pub(super) fn apply_plain(&self, rows: &Tensor) -> Result<Tensor> {
        let Form::Plain { weight, bias } = &*self.form.read() else { bail!("packed weights only run fused") };
        let product = rows.to_dtype(weight.dtype())?.reshape(((), self.inputs))?.matmul(&weight.t()?)?;
        bias.as_ref().map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
    }

    pub(super) fn apply(&self, tile: Table) -> Scratch<f32> {
        match &*self.form.read() {
            Form::Packed { weight, bias, conditioning } => {
                weight.multiply(tile, conditioning.as_ref(), bias.as_deref())
            }
            Form::Calibrating { weight, bias, observed, .. } => {
                observed.lock().add(tile);
                // Only the right side is packed, and a tile is far smaller than the weights.
                let mut by_output = Scratch::new(self.outputs * tile.rows);
                let weight = Table::new(weight, self.inputs).matrix();
                multiply_floats(weight, GemmInputB::Unpacked(tile.matrix().transposed()), &mut by_output);
                let mut product = Scratch::new(by_output.len());
                Table::new(&by_output, tile.rows).transpose_into(&mut product);
                add_rows(&mut product, Table::repeating(bias, tile.rows));
                product
            }
            Form::Plain { .. } => unreachable!("plain layers never run fused"),
            #[cfg(feature = "cuda")]
            Form::Cuda(_) => unreachable!("a GPU's layers never run in tiles"),
        }
    }
}
