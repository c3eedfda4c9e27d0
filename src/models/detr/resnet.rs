//! A bottleneck ResNet (He et al., 2016), with each batch norm folded into its convolution.

use candle_core::{Result, Tensor};

use crate::nn::Activation::Relu;
use crate::nn::{Linear, Patches, Rows, Weights};

const STEM_CHANNELS: usize = 64;
const EXPANSION: usize = 4;
pub const OUTPUT_CHANNELS: usize = STEM_CHANNELS * 8 * EXPANSION;
const NORM_EPSILON: f64 = 1e-5;

pub struct FeatureMap {
    /// `[height * width, channels]`.
    pub pixels: Tensor,
    pub height: usize,
    pub width: usize,
}

impl FeatureMap {
    fn patches(&self, kernel: usize, stride: usize) -> Patches<'static> {
        Patches { height: self.height, width: self.width, kernel, stride, padding: kernel / 2, order: None }
    }

    /// The map that `finish` makes from each patch.
    fn convolve<'a>(&'a self, kernel: usize, stride: usize, finish: impl FnOnce(Rows<'a>) -> Rows<'a>) -> Result<Self> {
        let patches = self.patches(kernel, stride);
        let rows =
            if (kernel, stride) == (1, 1) { Rows::of(&self.pixels) } else { Rows::of_patches(&self.pixels, patches) };
        let (height, width) = patches.output_size();
        Ok(Self { pixels: finish(rows).run()?, height, width })
    }
}

struct Bottleneck {
    narrow: Linear,
    spatial: Linear,
    widen: Linear,
    shortcut: Option<Linear>,
    stride: usize,
}

pub struct ResNet {
    stem: Linear,
    blocks: Vec<Bottleneck>,
}

impl ResNet {
    pub fn load(weights: &Weights, blocks_per_stage: [usize; 4]) -> Result<Self> {
        let (mut blocks, mut inputs) = (Vec::new(), STEM_CHANNELS);
        for (stage, count) in blocks_per_stage.into_iter().enumerate() {
            let (middle, outputs) = (STEM_CHANNELS << stage, (STEM_CHANNELS * EXPANSION) << stage);
            for index in 0..count {
                let weights = weights.at(format_args!("layer{}.{index}", stage + 1));
                blocks.push(Bottleneck {
                    narrow: convolution(&weights, "conv1", "bn1", inputs, middle, 1)?,
                    spatial: convolution(&weights, "conv2", "bn2", middle, middle, 3)?,
                    widen: convolution(&weights, "conv3", "bn3", middle, outputs, 1)?,
                    shortcut: (index == 0)
                        .then(|| convolution(&weights, "downsample.0", "downsample.1", inputs, outputs, 1))
                        .transpose()?,
                    stride: if index == 0 && stage > 0 { 2 } else { 1 },
                });
                inputs = outputs;
            }
        }
        Ok(Self { stem: convolution(&weights.float(), "conv1", "bn1", 3, STEM_CHANNELS, 7)?, blocks })
    }

    pub fn forward(&self, pixels: &Tensor, height: usize, width: usize) -> Result<FeatureMap> {
        let mut map = FeatureMap { pixels: pixels.clone(), height, width };
        map = map.convolve(7, 2, |rows| rows.linear(&self.stem).activate(Relu))?;
        // After a ReLU, padding with zeros never wins the maximum.
        map = map.convolve(3, 2, |rows| rows.max_across(9))?;
        let mut narrowed = map.convolve(1, 1, |rows| rows.linear(&self.blocks[0].narrow).activate(Relu).rounded())?;
        for (index, block) in self.blocks.iter().enumerate() {
            if let Some(shortcut) = &block.shortcut {
                map = map.convolve(1, block.stride, |rows| rows.linear(shortcut))?;
            }
            // The next block's first layer reads each tile of the map while it is still in cache.
            narrowed = narrowed.convolve(3, block.stride, |rows| {
                let rows = rows.linear(&block.spatial).activate(Relu).linear(&block.widen).renew(&mut map.pixels, Relu);
                match self.blocks.get(index + 1) {
                    Some(next) => rows.linear(&next.narrow).activate(Relu).rounded(),
                    None => rows,
                }
            })?;
        }
        Ok(map)
    }
}

fn convolution(
    weights: &Weights,
    name: &str,
    norm: &str,
    inputs: usize,
    outputs: usize,
    kernel: usize,
) -> Result<Linear> {
    let filter = Patches::filter_rows(&weights.at(name).tensor("weight", &[outputs, inputs, kernel, kernel])?)?;
    let statistic = |name| weights.at(norm).tensor(name, &[outputs]);
    let scale = (statistic("weight")? / (statistic("running_var")? + NORM_EPSILON)?.sqrt()?)?;
    let bias = (statistic("bias")? - (statistic("running_mean")? * &scale)?)?;
    weights.layer(&filter.broadcast_mul(&scale.unsqueeze(1)?)?, Some(&bias))
}
