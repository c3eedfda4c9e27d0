//! Checks a prompt against its picture.

use crate::error::{Result, fail};
use crate::models::sam2::{self, Prompt};
use crate::protocol::Point;

const MAX_POINTS: usize = 64;

pub fn checked_prompt(points: &[Point], bounds: Option<[f32; 4]>, (width, height): (u32, u32)) -> Result<Prompt> {
    if points.is_empty() && bounds.is_none() {
        fail!(BadRequest, "the prompt is empty; give `points`, a `box`, or both");
    }
    if points.len() > MAX_POINTS {
        fail!(BadRequest, "a prompt has at most {MAX_POINTS} points, not {}", points.len());
    }
    let fractions = |what: &str, x: f32, y: f32| {
        if !(0.0..=width as f32).contains(&x) || !(0.0..=height as f32).contains(&y) {
            fail!(BadRequest, "the {what} ({x}, {y}) is outside the {width}x{height} picture");
        }
        Ok([x / width as f32, y / height as f32])
    };
    let points = points.iter().map(|point| match point.label {
        0 | 1 => Ok(sam2::Point { at: fractions("point", point.x, point.y)?, is_object: point.label == 1 }),
        other => fail!(BadRequest, "a point's `label` is 1 on the object or 0 off it, not {other}"),
    });
    let corners = bounds.map(|[x0, y0, x1, y1]| {
        let corners = [fractions("box's corner", x0, y0)?, fractions("box's corner", x1, y1)?];
        if x0 >= x1 || y0 >= y1 {
            fail!(BadRequest, "a `box` is [x0, y0, x1, y1], with x0 < x1 and y0 < y1");
        }
        Ok(corners)
    });
    Ok(Prompt { points: points.collect::<Result<_>>()?, corners: corners.transpose()? })
}
