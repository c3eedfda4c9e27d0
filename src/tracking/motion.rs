//! A box's motion: a constant-velocity Kalman filter on each of its centre and size.

use serde::{Deserialize, Serialize};

/// All as shares of the box's size, so that they suit any resolution and any distance.
const MEASUREMENT_NOISE: f32 = 0.04;
const SPEED_UNCERTAINTY_PER_SEC: f32 = 1.0;
const ACCELERATION_NOISE: [f32; 4] = [0.5, 0.5, 0.2, 0.2];
/// A box that is not seen coasts to a stop over about this long, rather than flying off.
const COAST_SECS: f32 = 1.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Axis {
    value: f32,
    speed: f32,
    /// Of the value, between the two, and of the speed.
    variance: [f32; 3],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Motion([Axis; 4]);

fn centre_and_size([x0, y0, x1, y1]: [f32; 4]) -> [f32; 4] {
    [(x0 + x1) / 2.0, (y0 + y1) / 2.0, x1 - x0, y1 - y0]
}

fn scale([.., width, height]: [f32; 4]) -> f32 {
    (width * height).sqrt().max(1.0)
}

impl Motion {
    pub fn new(bounds: [f32; 4]) -> Self {
        let shape = centre_and_size(bounds);
        let variance =
            [(MEASUREMENT_NOISE * scale(shape)).powi(2), 0.0, (SPEED_UNCERTAINTY_PER_SEC * scale(shape)).powi(2)];
        Self(shape.map(|value| Axis { value, speed: 0.0, variance }))
    }

    /// Where the box should be `elapsed_secs` after it was last seen.
    pub fn predict(&self, elapsed_secs: f32) -> [f32; 4] {
        let coasted_secs = COAST_SECS * (elapsed_secs / COAST_SECS).tanh();
        let [x, y, ..] = self.0.map(|axis| axis.value + axis.speed * coasted_secs);
        let [.., width, height] =
            self.0.map(|axis| (axis.value + axis.speed * coasted_secs / 2.0).max(axis.value / 2.0));
        [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
    }

    /// Of each edge, in pixels a second.
    pub fn velocity(&self) -> [f32; 4] {
        let [x, y, width, height] = self.0.map(|axis| axis.speed);
        [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
    }

    pub fn observe(&mut self, bounds: [f32; 4], elapsed_secs: f32) {
        let (shape, dt) = (centre_and_size(bounds), elapsed_secs);
        for ((axis, measured), acceleration) in self.0.iter_mut().zip(shape).zip(ACCELERATION_NOISE) {
            let (drift, [of_value, between, of_speed]) = ((acceleration * scale(shape)).powi(2) * dt, axis.variance);
            let of_value = of_value + dt * (2.0 * between + dt * of_speed) + drift * dt * dt / 3.0;
            let (between, of_speed) = (between + dt * of_speed + drift * dt / 2.0, of_speed + drift);
            let total = of_value + (MEASUREMENT_NOISE * scale(shape)).powi(2);
            let (value_gain, speed_gain) = (of_value / total, between / total);
            let surprise = measured - (axis.value + axis.speed * dt);
            *axis = Axis {
                value: axis.value + axis.speed * dt + value_gain * surprise,
                speed: axis.speed + speed_gain * surprise,
                variance: [
                    of_value * (1.0 - value_gain),
                    between * (1.0 - value_gain),
                    of_speed - speed_gain * between,
                ],
            };
        }
    }
}
