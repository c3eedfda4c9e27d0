//! A weight matrix and its bias.

use candle_core::{Result, Tensor, bail};

use super::buffer::{Scratch, Table, View};
use super::matrix::Matrix;
use super::{Precision, Rows};

pub struct Linear {
    form: Form,
    pub(super) inputs: usize,
    pub(super) outputs: usize,
}

enum Form {
    Plain { weight: Tensor, bias: Option<Tensor> },
    Packed { weight: Matrix, bias: Option<Vec<f32>> },
}

impl Linear {
    /// `weight` is `[outputs, inputs]`.
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, precision: Precision) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        if bias.is_some_and(|bias| bias.dims() != [outputs]) {
            bail!("a bias needs one value for each of {outputs} outputs");
        }
        let weight = weight.contiguous()?;
        let form = if precision == Precision::Plain {
            Form::Plain { weight, bias: bias.cloned() }
        } else {
            let weight = Matrix::from_outputs(View::of(&weight)?.table()?, precision);
            Form::Packed { weight, bias: bias.map(Tensor::to_vec1).transpose()? }
        };
        Ok(Self { form, inputs, outputs })
    }

    pub fn forward(&self, rows: &Tensor) -> Result<Tensor> {
        Rows::of(rows).linear(self).run()
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self.form, Form::Plain { .. })
    }

    pub(super) fn apply_plain(&self, rows: &Tensor) -> Result<Tensor> {
        let Form::Plain { weight, bias } = &self.form else { bail!("packed weights only run fused") };
        let product = rows.reshape(((), self.inputs))?.matmul(&weight.t()?)?;
        bias.as_ref().map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
    }

    pub(super) fn apply(&self, tile: &[f32]) -> Scratch<f32> {
        let Form::Packed { weight, bias } = &self.form else { unreachable!("plain layers never run fused") };
        weight.multiply(Table::new(tile, self.inputs), bias.as_deref())
    }
}
