//! Attention between a handful of prompt tokens and thousands of image tokens.
//!
//! On a CPU the image is never projected. Each head's projection is applied to the prompt tokens
//! instead, which gives one `width`-wide probe per token and head, and halves the arithmetic.

use candle_core::{Result, Tensor, bail};

use super::config::Decoder;
use crate::models::placed_attention::{Placed, attend_placed};
use crate::nn::{Attention, Linear, Norm, Precision, Rows, SOFTMAX_LANES, Weights, device, softmax_pool};

/// One direction of the attention, in the form that suits the device.
pub enum Cross<Probed> {
    Probed(Probed),
    /// A GPU's time goes on launches and not on arithmetic, and the usual form has a third as many.
    Projected(Attention, [Linear; 4]),
}

impl<Probed> Cross<Probed> {
    pub fn load(weights: &Weights, config: &Decoder, probed: fn(&Weights, &Decoder) -> Result<Probed>) -> Result<Self> {
        if !weights.precision.is_plain() {
            return probed(weights, config).map(Self::Probed);
        }
        let (width, inner) = (config.hidden_size, config.hidden_size / config.attention_downsample_rate);
        let inward = |name| weights.linear(name, width, inner);
        Ok(Self::Projected(
            Attention { heads: config.num_attention_heads, precision: weights.precision },
            [inward("q_proj")?, inward("k_proj")?, inward("v_proj")?, weights.linear("o_proj", inner, width)?],
        ))
    }
}

impl Cross<ReadImage> {
    /// The norm of the tokens plus what they read.
    pub fn read(&self, tokens: Placed, image: Placed, norm: &Norm) -> Result<Tensor> {
        match self {
            Self::Probed(read) => Rows::of(&read.forward(tokens.0, tokens.1, image.0, image.1)?).norm(norm).run(),
            Self::Projected(attention, projections) => attend_placed(attention, projections, norm, tokens, image),
        }
    }
}

impl Cross<WriteImage> {
    /// The norm of the image plus what it reads.
    pub fn write(&self, tokens: Placed, image: Placed, norm: &Norm) -> Result<Tensor> {
        match self {
            Self::Probed(write) => write.prepare(tokens.0, tokens.1)?.apply(image.0, image.1).norm(norm).run(),
            Self::Projected(attention, projections) => attend_placed(attention, projections, norm, image, tokens),
        }
    }
}

/// Turns `[tokens, inner]` into one row per token and head, zero outside that head, and back.
struct Heads {
    masks: Tensor,
    count: usize,
    inner: usize,
    scale: f64,
}

impl Heads {
    fn new(config: &Decoder) -> Result<Self> {
        let (count, inner) = (config.num_attention_heads, config.hidden_size / config.attention_downsample_rate);
        if count != SOFTMAX_LANES {
            bail!("the mask decoder has {count} heads, and only {SOFTMAX_LANES} are supported");
        }
        let masks = (0..count * inner).map(|at| f32::from(at % inner / (inner / count) == at / inner));
        let masks = Tensor::from_iter(masks, device())?.reshape((1, count, inner))?;
        Ok(Self { masks, count, inner, scale: ((inner / count) as f64).sqrt().recip() })
    }

    fn spread(&self, tokens: &Tensor) -> Result<Tensor> {
        tokens.unsqueeze(1)?.broadcast_mul(&self.masks)?.flatten_to(1)
    }

    fn merge(&self, rows: &Tensor) -> Result<Tensor> {
        rows.reshape(((), self.count, self.inner))?.broadcast_mul(&self.masks)?.sum(1)
    }
}

/// Prompt tokens attend to the image.
pub struct ReadImage {
    heads: Heads,
    query: Linear,
    key_transposed: Linear,
    value: Linear,
    output: Linear,
    precision: Precision,
}

impl ReadImage {
    pub fn load(weights: &Weights, config: &Decoder) -> Result<Self> {
        let (heads, width) = (Heads::new(config)?, config.hidden_size);
        // The keys' bias cancels in the softmax.
        let (key, _) = weights.affine("k_proj", &[heads.inner, width])?;
        Ok(Self {
            query: weights.linear("q_proj", width, heads.inner)?,
            key_transposed: Linear::new(&(key.t()? * heads.scale)?, None, weights.precision)?,
            value: weights.linear("v_proj", width, heads.inner)?,
            output: weights.linear("o_proj", heads.inner, width)?,
            precision: weights.precision,
            heads,
        })
    }

    /// The tokens plus what they read.
    fn forward(
        &self,
        tokens: &Tensor,
        token_positions: &Tensor,
        image: &Tensor,
        image_positions: &Tensor,
    ) -> Result<Tensor> {
        let queries = Rows::of(tokens).plus(token_positions).linear(&self.query).run()?;
        let probes = Linear::new(&self.key_transposed.forward(&self.heads.spread(&queries)?)?, None, self.precision)?;
        let scores = Rows::of(image).plus(image_positions).linear(&probes).run()?;
        let read = self.heads.merge(&self.value.forward(&softmax_pool(&scores, image, self.precision)?)?)?;
        Rows::of(&read).linear(&self.output).plus(tokens).run()
    }
}

/// The image attends to the prompt tokens.
pub struct WriteImage {
    heads: Heads,
    key: Linear,
    query_transposed: Linear,
    query_bias: Linear,
    value: Linear,
    output: Linear,
    output_bias: Tensor,
    precision: Precision,
}

/// One prompt's attention, as two layers to run over the image.
struct ImageUpdate {
    probes: Linear,
    messages: Linear,
}

impl WriteImage {
    pub fn load(weights: &Weights, config: &Decoder) -> Result<Self> {
        let (heads, width, precision) = (Heads::new(config)?, config.hidden_size, weights.precision);
        let (query, query_bias) = weights.affine("q_proj", &[heads.inner, width])?;
        let (output, output_bias) = weights.affine("o_proj", &[width, heads.inner])?;
        Ok(Self {
            key: weights.linear("k_proj", width, heads.inner)?,
            query_transposed: Linear::new(&(query.t()? * heads.scale)?, None, precision)?,
            query_bias: Linear::new(&(query_bias.unsqueeze(0)? * heads.scale)?, None, precision)?,
            value: weights.linear("v_proj", width, heads.inner)?,
            output: Linear::new(&output, None, precision)?,
            output_bias,
            precision,
            heads,
        })
    }

    fn prepare(&self, tokens: &Tensor, token_positions: &Tensor) -> Result<ImageUpdate> {
        let keys = self.heads.spread(&Rows::of(tokens).plus(token_positions).linear(&self.key).run()?)?;
        let probe_bias = self.query_bias.forward(&keys)?.squeeze(1)?;
        let messages = self.output.forward(&self.heads.spread(&self.value.forward(tokens)?)?)?;
        Ok(ImageUpdate {
            probes: Linear::new(&self.query_transposed.forward(&keys)?, Some(&probe_bias), self.precision)?,
            messages: Linear::new(&messages.t()?, Some(&self.output_bias), self.precision)?,
        })
    }
}

impl ImageUpdate {
    /// The image plus what it reads.
    fn apply<'a>(&'a self, image: &'a Tensor, positions: &'a Tensor) -> Rows<'a> {
        Rows::of(image).plus(positions).linear(&self.probes).softmax().linear(&self.messages).plus(image)
    }
}
