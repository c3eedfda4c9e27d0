//! Each fused layer against its plain-tensor form.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use candle_core::{Device, Tensor};

use super::*;

fn noise(rows: usize, width: usize, seed: u32) -> Tensor {
    let mut state = seed.wrapping_mul(2_654_435_761) | 1;
    let values = (0..rows * width).map(|_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 23) as f32 - 1.0
    });
    Tensor::from_vec(values.collect(), (rows, width), &Device::Cpu).unwrap()
}

fn vector(width: usize, seed: u32) -> Tensor {
    noise(1, width, seed).squeeze(0).unwrap()
}

fn linear(inputs: usize, outputs: usize, precision: Precision) -> Linear {
    let weight = (noise(outputs, inputs, 7) / (inputs as f64).sqrt()).unwrap();
    calibrated(Linear::new(&weight, Some(&vector(outputs, 8)), precision).unwrap())
}

fn calibrated(layer: Linear) -> Linear {
    layer.forward(&(noise(50, layer.inputs, 9) + 0.2).unwrap()).unwrap();
    layer.quantize();
    layer
}

/// Compares every precision that this CPU runs exactly with the plain form, by relative RMS error.
fn assert_matches_plain(run: impl Fn(Precision) -> Tensor) {
    let expected = run(Precision::Plain);
    let energy = |tensor: &Tensor| tensor.sqr().unwrap().sum_all().unwrap().to_scalar::<f32>().unwrap();
    // `Half` is for GPUs, which sum its products in `f32`. Of CPUs, only x86 stands in for that.
    let half = cfg!(target_arch = "x86_64").then_some((Precision::Half, 0.005));
    for (precision, limit) in
        [(Precision::F32, 1e-5), (Precision::integer(), 0.03), (Precision::Int8Paired, 0.03)].into_iter().chain(half)
    {
        let error = (energy(&(run(precision) - &expected).unwrap()) / energy(&expected)).sqrt();
        assert!(error < limit, "{precision:?} is off by {error}");
    }
}

#[test]
fn an_mlp_with_norm_and_residual_matches_at_ragged_sizes() {
    for (rows, width) in [(1, 5), (7, 33), (301, 96), (50, 1100)] {
        let input = noise(rows, width, 1);
        let norm = Norm::layer(&vector(width, 2), &vector(width, 3), 1e-6).unwrap();
        for activation in [Activation::Relu, Activation::Gelu, Activation::GeluTanh, Activation::Sigmoid] {
            assert_matches_plain(|precision| {
                let (up, down) = (linear(width, 70, precision), linear(70, width, precision));
                Rows::of(&input).norm(&norm).linear(&up).activate(activation).linear(&down).plus(&input).run().unwrap()
            });
        }
    }
}

#[test]
fn pooling_softmax_and_narrow_layers_match() {
    let (input, addend) = (noise(1000, 48, 1), noise(250, 40, 2));
    assert_matches_plain(|precision| {
        let narrow = linear(12, 10, precision);
        Rows::of(&input).linear(&narrow).max_pool(4).plus(&addend).softmax().max_across(2).run().unwrap()
    });
}

#[test]
fn a_renewed_residual_holds_the_rows_from_the_middle_of_its_chain() {
    let input = noise(3000, 48, 1);
    assert_matches_plain(|precision| {
        let (mut residual, up, down) = (noise(3000, 70, 2), linear(48, 70, precision), linear(70, 5, precision));
        let output = Rows::of(&input).linear(&up).renew(&mut residual, Activation::Relu).linear(&down).run().unwrap();
        assert_eq!(residual.min_all().unwrap().to_scalar::<f32>().unwrap(), 0.0);
        Tensor::cat(&[output, residual], 1).unwrap()
    });
}

#[test]
fn a_gated_mlp_with_rms_norm_matches() {
    let (input, norm) = (noise(5, 64, 1), Norm::root_mean_square(&vector(64, 2), 1e-5).unwrap());
    assert_matches_plain(|precision| {
        let up = linear(64, 74, precision);
        Rows::run_all(vec![Rows::of(&input).norm(&norm).linear(&up).gate(); 3]).unwrap().remove(2)
    });
}

#[test]
fn causal_attention_is_the_same_in_one_step_or_many_and_after_a_branch() {
    let rows = (noise(1000, 128, 1) * 2.0).unwrap();
    // Each step is a first row and a count. All steps branch off one cache that has read everything.
    let run = |precision: Precision, steps: &[(usize, usize)]| {
        let attention = CausalAttention::new(4, 2, 16, 1000.0, 1000, precision).unwrap();
        let feed = |cache: &mut KvCache, first, count| {
            let forward = if precision.is_plain() { CausalAttention::forward_plain } else { CausalAttention::forward };
            forward(&attention, &rows.narrow(0, first, count).unwrap(), &mut [(cache, count)]).unwrap()
        };
        let mut cache = KvCache::default();
        feed(&mut cache, 0, 1000);
        let outputs = steps.iter().map(|&(first, count)| {
            let mut branch = cache.clone();
            branch.truncate(first);
            feed(&mut branch.clone(), 1, 30);
            let kept = branch.tokens();
            assert_eq!(kept, if precision.is_integer() && (64..320).contains(&first) { 64 } else { first });
            feed(&mut branch, kept, first + count - kept).narrow(0, first - kept, count).unwrap()
        });
        Tensor::cat(&outputs.collect::<Vec<_>>(), 0).unwrap()
    };
    let (whole, stepped) = ([(0, 1000)], [(0, 70), (70, 249), (319, 1), (320, 1), (321, 329), (650, 350)]);
    assert_matches_plain(|precision| run(precision, if precision == Precision::Plain { &whole } else { &stepped }));
    let difference = (run(Precision::integer(), &whole) - run(Precision::integer(), &stepped)).unwrap();
    assert!(difference.abs().unwrap().max_all().unwrap().to_scalar::<f32>().unwrap() < 1e-5);
}

#[test]
fn depthwise_convolution_and_rotary_positions_match() {
    let (image, filter, bias, rotations) = (noise(81, 20, 1), noise(49, 20, 2), vector(20, 3), noise(81, 20, 4));
    assert_matches_plain(|precision| {
        let (spread, layer) = (depthwise(&image, &filter, &bias, precision).unwrap(), linear(20, 20, precision));
        Rows::of(&spread).linear(&layer).turn(&rotations).run().unwrap()
    });
}

#[test]
fn patches_make_a_convolution() {
    for (kernel, stride, padding) in [(3, 1, 1), (7, 4, 3), (3, 2, 1), (1, 2, 0)] {
        let (height, width, channels) = (19, 26, 5);
        let image = noise(height * width, channels, 1);
        let filter = noise(6, channels * kernel * kernel, 2).reshape((6, channels, kernel, kernel)).unwrap();
        let patches = Patches { height, width, kernel, stride, padding, order: None };
        let convolve = |precision| {
            let layer = calibrated(Linear::new(&Patches::filter_rows(&filter).unwrap(), None, precision).unwrap());
            Rows::of_patches(&image, patches).linear(&layer).run().unwrap()
        };
        assert_matches_plain(convolve);
        let planar = image.t().unwrap().reshape((1, channels, height, width)).unwrap();
        let stock = planar.conv2d(&filter, padding, stride, 1, 1).unwrap().reshape((6, ())).unwrap().t().unwrap();
        assert_matches_plain(
            |precision| if precision == Precision::Plain { stock.clone() } else { convolve(precision) },
        );
    }
}

#[test]
fn global_attention_matches_across_key_blocks() {
    let (queries, packed) = ((noise(130, 48, 1) * 4.0).unwrap(), noise(1100, 48 + 24, 2));
    let (keys, values) = (packed.narrow(1, 0, 48).unwrap(), packed.narrow(1, 48, 24).unwrap());
    assert_matches_plain(|precision| Attention { heads: 3, precision }.global(&queries, &keys, &values).unwrap());
}

#[test]
fn windowed_attention_matches_with_padding() {
    let (queries, keys, values) = (noise(6, 32, 1), noise(20, 32, 2), noise(20, 32, 3));
    let windows = vec![
        Window { queries: vec![4, 0, 2, 3], keys: (0..20).step_by(2).collect(), zero_keys: 0 },
        Window { queries: vec![1, 5], keys: vec![1, 19, 7], zero_keys: 7 },
    ];
    let windows = Windows::new(windows).unwrap();
    let run = |precision, queries| Attention { heads: 2, precision }.windowed(queries, &keys, &values, &windows);
    assert_matches_plain(|precision| run(precision, &queries).unwrap());
    assert!(run(Precision::F32, &keys).is_err());
    assert!(Windows::new(vec![Window { queries: vec![0, 0], keys: vec![0], zero_keys: 0 }]).is_err());
}

#[test]
fn softmax_pool_matches() {
    let (scores, values) = ((noise(700, 9, 1) * 20.0).unwrap(), noise(700, 40, 2));
    assert_matches_plain(|precision| softmax_pool(&scores, &values, precision).unwrap());
}

#[test]
fn a_layer_resumes_after_each_yield_and_stops_on_an_error() {
    struct Interrupting {
        yields_left: AtomicUsize,
    }
    impl Pace for Interrupting {
        fn should_yield(&self) -> bool {
            true
        }
        fn yield_cores(&self) -> candle_core::Result<()> {
            if self.yields_left.fetch_sub(1, SeqCst) == 0 {
                candle_core::bail!("stopped");
            }
            Ok(())
        }
    }
    let (input, layer) = (noise(50_000, 64, 1), linear(64, 512, Precision::F32));
    let run =
        |yields| paced(Arc::new(Interrupting { yields_left: AtomicUsize::new(yields) }), || layer.forward(&input));
    assert_eq!(
        run(usize::MAX).unwrap().to_vec2::<f32>().unwrap(),
        layer.forward(&input).unwrap().to_vec2::<f32>().unwrap()
    );
    assert!(run(1).is_err());
}

#[test]
fn a_panic_in_a_tile_is_an_error_and_the_pool_survives() {
    assert!(pool::for_each_tile(64, |index| assert_ne!(index, 40)).is_err());
    assert_eq!(pool::map_tiles(3, |index| index * 2).unwrap(), [0, 2, 4]);
}

#[test]
fn loading_names_missing_misshapen_and_unused_tensors() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tensors = HashMap::from([("a.weight", noise(2, 3, 1)), ("extra", noise(1, 1, 2))]);
    candle_core::safetensors::save(&tensors, file.path()).unwrap();
    let checkpoint = Checkpoint::open(file.path()).unwrap();
    let layer = checkpoint.root(Precision::F32).at("a");
    assert!(layer.tensor("bias", &[2]).unwrap_err().to_string().contains("a.bias is missing"));
    assert!(layer.tensor("weight", &[3, 2]).unwrap_err().to_string().contains("a.weight has shape [2, 3]"));
    layer.tensor("weight", &[2, 3]).unwrap();
    assert!(checkpoint.finish(|_| false).unwrap_err().to_string().contains("extra"));
}
