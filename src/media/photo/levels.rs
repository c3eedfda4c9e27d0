//! Scientific and thermal cameras store counts or temperatures in 16-bit or floating-point samples.
//! Those fill little of the range, or lie outside it, so they are stretched from black to white.

use image::DynamicImage;

/// A picture that spans no more of its range than this is stretched. 14 bits of 16 are a quarter.
const MAX_STRETCHED_SHARE: f32 = 0.25;
/// Floating-point photos overshoot a little after filtering.
const OVERSHOOT_SHARE: f32 = 0.1;
/// This share of the samples at each end is let clip, so that dead and hot pixels decide nothing.
const CLIPPED_SHARE: f32 = 0.0005;
/// Up to this share at the very lowest or highest level is taken for a stamp, a border or "no data".
const MAX_MARKED_SHARE: f32 = 0.1;
const MAX_SAMPLED_PIXELS: usize = 1 << 18;

/// The stored levels that became black and white.
#[derive(Clone, Copy)]
pub struct Stretch {
    low: f32,
    high: f32,
}

impl Stretch {
    pub fn warning(self) -> String {
        // Enough decimals to tell the two apart.
        let decimals = (2.0 - (self.high - self.low).log10()).ceil().clamp(0.0, 12.0) as usize;
        format!(
            "The picture's levels run from {:.decimals$} to {:.decimals$}, so they were stretched from black to white, for people and models alike.",
            self.low, self.high
        )
    }
}

pub fn stretch(picture: &mut DynamicImage) -> Option<Stretch> {
    use DynamicImage::*;
    let channels = usize::from(picture.color().channel_count());
    let layout = (channels, channels - usize::from(picture.color().has_alpha()));
    let integers = |samples: &mut [u16]| stretch_samples(samples, layout, u16::MAX.into(), |level| level as u16);
    let floats = |samples: &mut [f32]| stretch_samples(samples, layout, 1.0, |level| level);
    match picture {
        ImageLuma16(samples) => integers(samples),
        ImageLumaA16(samples) => integers(samples),
        ImageRgb16(samples) => integers(samples),
        ImageRgba16(samples) => integers(samples),
        ImageRgb32F(samples) => floats(samples),
        ImageRgba32F(samples) => floats(samples),
        _ => None,
    }
}

/// Each pixel has `channels` samples, of which the first `colours` are not alpha.
fn stretch_samples<Sample: Copy + Into<f32>>(
    samples: &mut [Sample],
    (channels, colours): (usize, usize),
    white: f32,
    to_sample: fn(f32) -> Sample,
) -> Option<Stretch> {
    // An odd step does not keep to the same columns of a picture whose width is even.
    let step = (samples.len() / channels / MAX_SAMPLED_PIXELS) | 1;
    let sampled = samples.chunks_exact(channels).step_by(step).flat_map(|pixel| &pixel[..colours]);
    let mut levels: Vec<f32> = sampled.map(|sample| (*sample).into()).filter(|level: &f32| level.is_finite()).collect();
    levels.sort_unstable_by(f32::total_cmp);
    let most_marked = (levels.len() as f32 * MAX_MARKED_SHARE) as usize;
    let lowest = levels.partition_point(|level| *level == levels[0]);
    let highest = levels.len() - levels.partition_point(|level| *level < levels[levels.len() - 1]);
    let [lowest, highest] = [lowest, highest].map(|count| if count <= most_marked { count } else { 0 });
    let (measured, levels) = (&levels[lowest..levels.len() - highest], &levels[..]);
    let span = |levels: &[f32], clipped: usize| {
        Some(Stretch { low: *levels.get(clipped)?, high: levels[levels.len() - 1 - clipped] })
            .filter(|span| span.low < span.high)
    };
    let stretch @ Stretch { low, high } =
        span(measured, (measured.len() as f32 * CLIPPED_SHARE) as usize).or_else(|| span(levels, 0))?;
    let is_in_range = low >= -OVERSHOOT_SHARE * white && high <= (1.0 + OVERSHOOT_SHARE) * white;
    if is_in_range && high - low > MAX_STRETCHED_SHARE * white {
        return None;
    }
    for sample in samples.chunks_exact_mut(channels).flat_map(|pixel| &mut pixel[..colours]) {
        let share = ((*sample).into() - low) / (high - low);
        *sample = to_sample(if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) * white });
    }
    Some(stretch)
}
