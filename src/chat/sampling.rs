//! Choosing the next token.

use std::collections::HashMap;

use super::options::Options;

/// Takes the logits, and returns a token.
pub type Sampler = Box<dyn FnMut(&[f32]) -> u32 + Send>;

/// A token this far below the best, after temperature, is a billion times less likely.
const NEGLIGIBLE_LOGIT: f32 = -21.0;

/// The penalties are OpenAI's: they count the reply's tokens, and not the prompt's.
pub fn sampler(options: &Options) -> Sampler {
    let (mut draw, frequency, presence) = (unpenalized(options), options.frequency_penalty, options.presence_penalty);
    if frequency == 0.0 && presence == 0.0 {
        return draw;
    }
    let mut penalties = HashMap::<usize, f32>::new();
    Box::new(move |logits: &[f32]| {
        let mut logits = logits.to_vec();
        for (&token, &penalty) in &penalties {
            logits[token] -= penalty;
        }
        let token = draw(&logits);
        *penalties.entry(token as usize).or_insert(presence) += frequency;
        token
    })
}

fn unpenalized(options: &Options) -> Sampler {
    let (temperature, top_p, top_k) = (options.temperature, options.top_p, options.top_k);
    let mut random = options.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
    Box::new(move |logits| {
        let peak = logits.iter().copied().fold(f32::MIN, f32::max);
        let best = logits.iter().position(|logit| *logit == peak).unwrap_or(0) as u32;
        if temperature == 0.0 {
            return best;
        }
        let scaled = (0..).zip(logits).map(|(token, logit)| (token, (logit - peak) / temperature));
        let mut weights: Vec<(u32, f32)> =
            scaled.filter(|(_, logit)| *logit > NEGLIGIBLE_LOGIT).map(|(token, logit)| (token, logit.exp())).collect();
        if top_k > 0 || top_p < 1.0 {
            weights.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
            weights.truncate(if top_k > 0 { top_k } else { usize::MAX });
            weights.truncate(place_of_share(&weights, top_p) + 1);
        }
        weights.get(place_of_share(&weights, random.f32())).map_or(best, |(token, _)| *token)
    })
}

/// The first place at which the weights so far reach `share` of them all.
fn place_of_share(weights: &[(u32, f32)], share: f32) -> usize {
    let mut left = f64::from(share) * weights.iter().map(|(_, weight)| f64::from(*weight)).sum::<f64>();
    let reaches = |(_, weight): &(u32, f32)| {
        left -= f64::from(*weight);
        left <= 0.0
    };
    weights.iter().position(reaches).unwrap_or(weights.len().saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn temperature_top_k_and_top_p_shape_the_draws() {
        let shares = |temperature, top_p, top_k| {
            let mut sample = sampler(&Options { temperature, top_p, top_k, seed: Some(1), ..Options::default() });
            let mut counts = [0_u32; 3];
            (0..20_000).for_each(|_| counts[sample(&[0.1_f32, 0.6, 0.3].map(f32::ln)) as usize] += 1);
            counts.map(|count| (count + 1000) / 2000)
        };
        assert_eq!([shares(1.0, 1.0, 0), shares(0.5, 1.0, 0), shares(0.0, 1.0, 0)], [[1, 6, 3], [0, 8, 2], [0, 10, 0]]);
        assert_eq!([shares(1.0, 1.0, 2), shares(1.0, 0.8, 0), shares(1.0, 0.5, 0)], [[0, 7, 3], [0, 7, 3], [0, 10, 0]]);
    }

    #[test]
    fn presence_is_paid_once_and_frequency_each_time() {
        let draws = |frequency_penalty, presence_penalty| {
            let mut sample = sampler(&Options { frequency_penalty, presence_penalty, ..Options::default() });
            [(); 5].map(|()| sample(&[2.5, 1.0]))
        };
        assert_eq!([draws(0.0, 0.0), draws(0.0, 2.0), draws(1.0, 0.0)], [[0; 5], [0, 1, 0, 0, 0], [0, 0, 1, 0, 1]]);
    }
}
