//! What a layer's inputs look like, and the shift and scale that make them kind to quantization.
//!
//! A channel's mean goes into the bias exactly, where no rounding touches it. Its spread is then
//! shared evenly with the weights that it meets, which gives their product the least error.

use super::buffer::Table;

/// No channel is assumed to be quieter than this share of the typical one: the sample is small.
const QUIETEST_SHARE: f64 = 0.25;

pub(super) struct Observed {
    rows: usize,
    sums: Vec<f64>,
    squares: Vec<f64>,
}

/// Inputs become `(input - mean) * gain`.
pub(super) struct Conditioning {
    pub means: Vec<f32>,
    pub gains: Vec<f32>,
}

impl Observed {
    pub fn new(width: usize) -> Self {
        Self { rows: 0, sums: vec![0.0; width], squares: vec![0.0; width] }
    }

    pub fn add(&mut self, rows: Table) {
        self.rows += rows.rows;
        for index in 0..rows.rows {
            for ((sum, square), value) in self.sums.iter_mut().zip(&mut self.squares).zip(rows.row(index)) {
                *sum += f64::from(*value);
                *square += f64::from(*value).powi(2);
            }
        }
    }

    /// `weight` has one row per output.
    pub fn conditioning(&self, weight: Table) -> Conditioning {
        let mut of_weight = Self::new(weight.width);
        of_weight.add(weight);
        let means: Vec<f64> = self.sums.iter().map(|sum| sum / self.rows.max(1) as f64).collect();
        let variances =
            self.squares.iter().zip(&means).map(|(square, mean)| square / self.rows.max(1) as f64 - mean * mean);
        let gains = relative_spreads(variances.collect())
            .zip(relative_spreads(of_weight.squares))
            .map(|(input, weight)| (weight / input).sqrt() as f32);
        Conditioning { gains: gains.collect(), means: means.into_iter().map(|mean| mean as f32).collect() }
    }
}

/// Each deviation as a share of the mean one.
fn relative_spreads(variances: Vec<f64>) -> impl Iterator<Item = f64> {
    let typical = variances.iter().map(|variance| variance.max(0.0).sqrt()).sum::<f64>() / variances.len() as f64;
    variances
        .into_iter()
        .map(move |variance| (variance.max(0.0) / typical.powi(2).max(1e-30) + QUIETEST_SHARE.powi(2)).sqrt())
}
