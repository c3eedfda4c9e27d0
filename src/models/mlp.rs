//! Linear layers with an activation between each pair.

use candle_core::{Result, Tensor};

use crate::nn::{Activation, Linear, Rows, Weights};

pub struct Mlp {
    layers: Vec<Linear>,
    activation: Activation,
}

impl Mlp {
    /// `widths` has one more entry than `names`: the input's, then each layer's output's.
    pub fn load(
        weights: &Weights,
        names: &[impl AsRef<str>],
        widths: &[usize],
        activation: Activation,
    ) -> Result<Self> {
        let layers =
            names.iter().zip(widths.windows(2)).map(|(name, pair)| weights.linear(name.as_ref(), pair[0], pair[1]));
        Ok(Self { layers: layers.collect::<Result<_>>()?, activation })
    }

    /// Appends the layers to a chain.
    pub fn after<'a>(&'a self, rows: Rows<'a>) -> Rows<'a> {
        self.layers.iter().enumerate().fold(rows, |rows, (index, layer)| {
            if index == 0 { rows } else { rows.activate(self.activation) }.linear(layer)
        })
    }

    pub fn forward(&self, rows: &Tensor) -> Result<Tensor> {
        self.after(Rows::of(rows)).run()
    }
}
