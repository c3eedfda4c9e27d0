//! Fixed positional encodings.

use std::f32::consts::TAU;

use candle_core::{Result, Tensor};

use crate::nn::device;

const TEMPERATURE: f32 = 10_000.0;

/// `[height * width, channels]`: sines and cosines of the row, then of the column.
pub fn sine_grid(height: usize, width: usize, channels: usize) -> Result<Tensor> {
    let along = |length: usize| -> Vec<Vec<f32>> {
        let wave = |place: usize, channel: usize| {
            let angle = (place + 1) as f32 / length as f32 * TAU
                / TEMPERATURE.powf((channel & !1) as f32 / (channels / 2) as f32);
            if channel.is_multiple_of(2) { angle.sin() } else { angle.cos() }
        };
        (0..length).map(|place| (0..channels / 2).map(|channel| wave(place, channel)).collect()).collect()
    };
    let (rows, columns) = (along(height), along(width));
    let halves: Vec<&[f32]> =
        rows.iter().flat_map(|row| columns.iter().flat_map(move |column| [&row[..], column])).collect();
    Tensor::from_vec(halves.concat(), (height * width, channels), device())
}
