//! Each of CUDA's fused layers against its plain form, at the shapes of the models and at awkward ones.

use candle_core::{DType, Result, Tensor};
use framewire::nn::Activation::{Gelu, GeluTanh, Relu, Sigmoid};
use framewire::nn::{
    Attention, CausalAttention, KvCache, Linear, Norm, Patches, Precision, Rows, Window, Windows, depthwise, device,
};

use crate::support::exact_precision;

/// Rounding operands to `f16` gives about a tenth of this.
const ERROR_LIMIT: f32 = 0.004;

fn noise(rows: usize, width: usize, seed: u64) -> Result<Tensor> {
    let mut random = fastrand::Rng::with_seed(seed);
    Tensor::from_iter((0..rows * width).map(|_| random.f32() * 2.0 - 1.0), device())?.reshape((rows, width))
}

fn vector(width: usize, seed: u64) -> Result<Tensor> {
    noise(1, width, seed)?.squeeze(0)
}

fn linear(inputs: usize, outputs: usize, precision: Precision) -> Result<Linear> {
    Linear::new(&(noise(outputs, inputs, 7)? / (inputs as f64).sqrt())?, Some(&vector(outputs, 8)?), precision)
}

/// Compares by relative RMS error.
#[track_caller]
fn assert_matches_plain(case: impl std::fmt::Debug, run: impl Fn(Precision) -> Result<Tensor>) {
    exact_precision();
    assert_eq!(Precision::Half.float(), Precision::Half, "there is no card, or the kernels did not compile for it");
    let [plain, fused] = [Precision::Plain, Precision::Half].map(|precision| {
        let result = run(precision).and_then(|result| result.to_dtype(DType::F32));
        result.unwrap_or_else(|error| panic!("{case:?} at {precision:?}: {error}"))
    });
    let energy = |tensor: &Tensor| tensor.sqr().unwrap().sum_all().unwrap().to_scalar::<f32>().unwrap();
    let error = (energy(&fused.sub(&plain).unwrap()) / energy(&plain)).sqrt();
    assert!(error < ERROR_LIMIT, "{case:?} is off by {error}");
}

#[test]
fn products_match_in_every_tile() {
    for shape @ (rows, inputs, outputs) in
        [(1, 576, 960), (7, 33, 5), (301, 36, 70), (1008, 2048, 256), (4096, 384, 1152), (20_000, 32, 3)]
    {
        assert_matches_plain(shape, |precision| linear(inputs, outputs, precision)?.forward(&noise(rows, inputs, 1)?));
    }
}

#[test]
fn an_mlp_with_norm_and_residual_matches() {
    for (rows, width) in [(1, 576), (7, 33), (5000, 4), (16_384, 96)] {
        for activation in [Relu, Gelu, GeluTanh, Sigmoid] {
            assert_matches_plain((rows, width, activation), |precision| {
                let (input, wider) = (noise(rows, width, 1)?, noise(rows, 2 * width, 4)?);
                let norm = Norm::layer(&vector(width, 2)?, &vector(width, 3)?, 1e-6)?;
                let (up, down) = (linear(width, 4 * width, precision)?, linear(4 * width, width, precision)?);
                let residual = wider.narrow(1, width, width)?;
                Rows::of(&input).norm(&norm).linear(&up).activate(activation).linear(&down).plus(&residual).run()
            });
        }
    }
}

#[test]
fn narrow_layers_match() {
    assert_matches_plain("upscaling", |precision| {
        let (input, middle, fine) = (noise(1024, 256, 1)?, noise(1024, 256, 2)?, noise(1024, 512, 3)?);
        let (first, second) = (linear(256, 256, precision)?, linear(64, 128, precision)?);
        let (norm, last) = (Norm::layer(&vector(64, 4)?, &vector(64, 5)?, 1e-6)?, linear(32, 3, precision)?);
        let rows = Rows::of(&input).linear(&first).plus(&middle).norm(&norm).activate(Gelu);
        rows.linear(&second).plus(&fine).activate(Gelu).linear(&last).run()
    });
}

#[test]
fn steps_between_products_match() {
    for case in ["gate", "turn", "pool", "softmax"] {
        assert_matches_plain(case, |precision| {
            let (input, operand, layer) = (noise(200, 48, 1)?, noise(200, 48, 2)?, linear(48, 48, precision)?);
            let norm = Norm::root_mean_square(&vector(48, 3)?, 1e-5)?;
            let rows = Rows::of(&input).plus(&operand).linear(&layer);
            match case {
                "gate" => rows.norm(&norm).gate().run(),
                "turn" => rows.turn(&operand).rounded().run(),
                "pool" => rows.max_pool(4).max_across(3).activate(Sigmoid).run(),
                _ => rows.softmax().run(),
            }
        });
    }
}

#[test]
fn convolutions_match() {
    let order: Vec<u32> = (0..40).rev().collect();
    for case @ (channels, kernel, stride) in [(3, 7, 4), (1, 3, 2), (4, 3, 2), (64, 3, 1), (128, 3, 2), (256, 1, 2)] {
        for order in [None, Some(&order[..])] {
            assert_matches_plain((case, order.is_some()), |precision| {
                let patches = Patches { height: 47, width: 83, kernel, stride, padding: kernel / 2, order };
                let (input, first) = (noise(47 * 83, 8, 1)?, linear(8, channels, precision)?);
                let image = Rows::of(&input).linear(&first).rounded().run()?;
                let layer = linear(channels * kernel * kernel, 72, precision)?;
                let convolve = |image: &Tensor| Rows::of_patches(image, patches).linear(&layer).run();
                convolve(&image)?.add(&convolve(&noise(47 * 83, channels, 2)?)?)
            });
        }
    }
}

#[test]
fn pooling_over_patches_matches() {
    assert_matches_plain("3 by 3", |precision| {
        let (image, layer) = (noise(47 * 83, 64, 1)?, linear(64, 64, precision)?);
        let patches = Patches { height: 47, width: 83, kernel: 3, stride: 2, padding: 1, order: None };
        Rows::of_patches(&image, patches).max_across(9).linear(&layer).run()
    });
}

#[test]
fn a_renewed_residual_matches() {
    for width in [70, 256] {
        assert_matches_plain(width, |precision| {
            let (input, mut residual) = (noise(3000, 48, 1)?, noise(3000, width, 2)?);
            let (up, down) = (linear(48, width, precision)?, linear(width, 64, precision)?);
            let first = Rows::of(&input).linear(&up).renew(&mut residual, Relu).run()?;
            let second = Rows::of(&input).linear(&up).renew(&mut residual, Relu).linear(&down).run()?;
            Tensor::cat(&[first, second, residual], 1)
        });
    }
}

#[test]
fn depthwise_convolution_matches() {
    for shape @ (side, channels) in [(9, 20), (64, 256)] {
        assert_matches_plain(shape, |precision| {
            depthwise(&noise(side * side, channels, 1)?, &noise(49, channels, 2)?, &vector(channels, 3)?, precision)
        });
    }
}

#[test]
fn global_attention_matches() {
    for shape @ (queries, keys, heads, key_width, value_width) in [
        (9, 9, 8, 32, 32),
        (9, 4096, 8, 16, 16),
        (4096, 9, 8, 16, 16),
        (100, 1008, 8, 32, 32),
        (1024, 1024, 12, 64, 64),
        (1024, 1024, 4, 96, 96),
        (1024, 1024, 1, 256, 256),
        (1024, 7232, 1, 256, 64),
        (77, 333, 2, 72, 72),
        (13, 50, 3, 12, 4),
    ] {
        assert_matches_plain(shape, |precision| {
            let packed = noise(keys, heads * (key_width + value_width), 2)?;
            Attention { heads, precision }.global(
                &(noise(queries, heads * key_width, 1)? * 4.0)?,
                &packed.narrow(1, 0, heads * key_width)?,
                &packed.narrow(1, heads * key_width, heads * value_width)?,
            )
        });
    }
}

#[test]
fn windowed_attention_matches_with_padding() {
    for shape @ (queries, keys) in [(64_u32, 64_u32), (4, 16), (49, 196), (196, 196)] {
        assert_matches_plain(shape, |precision| {
            // Two windows take turns at the rows, and a third has what is left of a picture's edge.
            let whole = |first: u32| Window {
                queries: (first..2 * queries).step_by(2).collect(),
                keys: (first..2 * keys).step_by(2).collect(),
                zero_keys: 0,
            };
            let edge = Window { queries: vec![2 * queries], keys: vec![2 * keys, 0], zero_keys: keys as usize - 2 };
            let rows = |count: u32, seed: u64| noise(2 * count as usize + 1, 192, seed);
            Attention { heads: 2, precision }.windowed(
                &(rows(queries, 1)? * 4.0)?,
                &rows(keys, 2)?,
                &rows(keys, 3)?,
                &Windows::new(vec![whole(1), edge, whole(0)])?,
            )
        });
    }
}

#[test]
fn causal_attention_matches_for_many_chats_that_branch_and_grow() {
    assert_matches_plain("ten chats", |precision| {
        let attention = CausalAttention::new(9, 3, 64, 100_000.0, 1000, precision)?;
        let rows = |count: usize, seed: u64| noise(count, 15 * 64, seed)?.affine(2.0, 0.0);
        let mut trunk = KvCache::default();
        let mut outputs = vec![attention.forward(&rows(250, 1)?, &mut [(&mut trunk, 250)])?];
        let mut branches = vec![trunk.clone(); 10];
        branches.iter_mut().enumerate().for_each(|(index, branch)| branch.truncate(index * 28));
        for (seed, counts) in [(2, [1, 70, 1, 2, 1, 64, 1, 1, 33, 5]), (3, [1; 10]), (4, [1; 10]), (5, [1; 10])] {
            let mut sequences: Vec<(&mut KvCache, usize)> = branches.iter_mut().zip(counts).collect();
            outputs.push(attention.forward(&rows(counts.iter().sum(), seed)?, &mut sequences)?);
        }
        outputs.push(attention.forward(&rows(40, 6)?, &mut [(&mut trunk, 40)])?);
        Tensor::cat(&outputs, 0)
    });
}
