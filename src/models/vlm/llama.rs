//! The language model.
//!
//! A step has too few rows to share between cores, and its cost is reading the weights. So each
//! layer's weights are cut into parts, and the cores share those.

use candle_core::{Result, Tensor, bail};
use serde::Deserialize;

use crate::nn::{CausalAttention, KvCache, Linear, Norm, Rows, Weights, device};

const PARTS: usize = 4;
/// The widest kernel's block of outputs.
const PART_STEP: usize = 32;

#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub max_position_embeddings: usize,
    vocab_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    #[serde(default = "default_heads")]
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    rms_norm_eps: f32,
    rope_theta: f32,
}

/// `transformers` leaves this out of a config where it has this value.
fn default_heads() -> usize {
    32
}

impl Config {
    fn key_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    fn norm(&self, weights: &Weights) -> Result<Norm> {
        Norm::root_mean_square(&weights.tensor("weight", &[self.hidden_size])?, self.rms_norm_eps)
    }
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Token(u32),
    Embedding(&'a [f32]),
}

/// What a sequence has read so far. Cloning it is cheap.
#[derive(Clone, Default)]
pub struct State(Vec<KvCache>);

impl State {
    pub fn tokens(&self) -> usize {
        self.0.first().map_or(0, KvCache::tokens)
    }

    /// It may keep fewer; `tokens` then says how many.
    pub fn truncate(&mut self, tokens: usize) {
        self.0.iter_mut().for_each(|cache| cache.truncate(tokens));
    }

    pub fn size_bytes(&self) -> usize {
        self.0.iter().map(KvCache::size_bytes).sum()
    }
}

pub struct Sequence<'a> {
    pub state: &'a mut State,
    /// At least one.
    pub inputs: Vec<Input<'a>>,
}

struct Layer {
    attention_norm: Norm,
    projection: Vec<Linear>,
    output: Vec<Linear>,
    mlp_norm: Norm,
    /// Each part's gates and values, and its way back down.
    mlp: Vec<(Linear, Linear)>,
}

pub struct Llama {
    embeddings: Vec<f32>,
    width: usize,
    attention: CausalAttention,
    layers: Vec<Layer>,
    norm: Norm,
    head: Vec<Linear>,
}

/// Each part's first output and its number of outputs.
fn parts(outputs: usize) -> impl Iterator<Item = (usize, usize)> {
    let size = outputs.div_ceil(if device().is_cpu() { PARTS } else { 1 }).next_multiple_of(PART_STEP);
    (0..outputs).step_by(size).map(move |first| (first, size.min(outputs - first)))
}

fn in_parts(weights: &Weights, matrix: &Tensor) -> Result<Vec<Linear>> {
    parts(matrix.dim(0)?).map(|(first, count)| weights.layer(&matrix.narrow(0, first, count)?, None)).collect()
}

fn side_by_side(rows: &Tensor, parts: &[Linear]) -> Result<Tensor> {
    Tensor::cat(&Rows::run_all(parts.iter().map(|part| Rows::of(rows).linear(part)).collect())?, 1)
}

impl Layer {
    fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let (width, hidden) = (config.hidden_size, config.intermediate_size);
        let key_width = width / config.num_attention_heads * config.key_heads();
        let matrix = |name, outputs, inputs| weights.at(name).tensor("weight", &[outputs, inputs]);
        let projection = [
            matrix("self_attn.q_proj", width, width)?,
            matrix("self_attn.k_proj", key_width, width)?,
            matrix("self_attn.v_proj", key_width, width)?,
        ];
        let (gate, up, down) = (
            matrix("mlp.gate_proj", hidden, width)?,
            matrix("mlp.up_proj", hidden, width)?,
            matrix("mlp.down_proj", width, hidden)?,
        );
        let mlp = parts(hidden).map(|(first, count)| {
            let gate_and_up = Tensor::cat(&[gate.narrow(0, first, count)?, up.narrow(0, first, count)?], 0)?;
            Ok((weights.layer(&gate_and_up, None)?, weights.layer(&down.narrow(1, first, count)?, None)?))
        });
        Ok(Self {
            attention_norm: config.norm(&weights.at("input_layernorm"))?,
            projection: in_parts(weights, &Tensor::cat(&projection, 0)?)?,
            output: in_parts(weights, &matrix("self_attn.o_proj", width, width)?)?,
            mlp_norm: config.norm(&weights.at("post_attention_layernorm"))?,
            mlp: mlp.collect::<Result<_>>()?,
        })
    }

    fn forward(
        &self,
        hidden: &Tensor,
        attention: &CausalAttention,
        caches: &mut [(&mut KvCache, usize)],
    ) -> Result<Tensor> {
        let normed = Rows::of(hidden).norm(&self.attention_norm).run()?;
        let attended = attention.forward(&side_by_side(&normed, &self.projection)?, caches)?;
        // Uncut layers, as on a GPU, add their residuals in the same launch.
        if let ([output], [mlp]) = (&self.output[..], &self.mlp[..]) {
            let hidden = Rows::of(&attended).linear(output).plus(hidden).run()?;
            return self.mlp_part(&hidden, mlp).plus(&hidden).run();
        }
        let hidden = Rows::of(hidden).plus(&side_by_side(&attended, &self.output)?).run()?;
        let parts = self.mlp.iter().map(|part| self.mlp_part(&hidden, part));
        Rows::run_all(parts.collect())?.iter().fold(Rows::of(&hidden), Rows::plus).run()
    }

    fn mlp_part<'a>(&'a self, hidden: &'a Tensor, (up, down): &'a (Linear, Linear)) -> Rows<'a> {
        Rows::of(hidden).norm(&self.mlp_norm).linear(up).gate().linear(down)
    }
}

impl Llama {
    /// Each layer is calibrated on `sample` before the next is read, so that all reuse the same memory.
    pub fn load(root: &Weights, config: &Config, sample: &[Input]) -> Result<Self> {
        // Its sums come close to the greatest `f16`.
        let root = &if root.precision.is_plain() { root.float() } else { root.clone() };
        let (weights, width, heads) = (root.at("model.text_model"), config.hidden_size, config.num_attention_heads);
        let by_token = [config.vocab_size, width];
        let mut model = Self {
            embeddings: Vec::with_capacity(config.vocab_size * width),
            width,
            attention: CausalAttention::new(
                heads,
                config.key_heads(),
                width / heads,
                config.rope_theta,
                config.max_position_embeddings,
                root.precision,
            )?,
            layers: Vec::new(),
            norm: config.norm(&weights.at("norm"))?,
            head: Vec::new(),
        };
        for part in parts(config.vocab_size) {
            model
                .embeddings
                .extend(weights.rows("embed_tokens.weight", &by_token, part)?.flatten_all()?.to_vec1::<f32>()?);
        }
        let mut hidden = model.embed(sample)?;
        for index in 0..config.num_hidden_layers {
            let layer = Layer::load(&weights.at(format_args!("layers.{index}")), config)?;
            let caches = &mut [(&mut KvCache::default(), sample.len())];
            root.calibrate(|| layer.forward(&hidden, &model.attention, caches).map(|next| hidden = next))?;
            model.layers.push(layer);
        }
        for part in parts(config.vocab_size) {
            let head = root.layer(&root.rows("lm_head.weight", &by_token, part)?, None)?;
            root.calibrate(|| Rows::of(&hidden).norm(&model.norm).linear(&head).run())?;
            model.head.push(head);
        }
        Ok(model)
    }

    pub fn step(&self, sequences: &mut [Sequence]) -> Result<Vec<Vec<f32>>> {
        let mut hidden = self.embed(sequences.iter().flat_map(|sequence| &sequence.inputs))?;
        sequences.iter_mut().for_each(|sequence| sequence.state.0.resize(self.layers.len(), KvCache::default()));
        for (index, layer) in self.layers.iter().enumerate() {
            let mut caches: Vec<_> =
                sequences.iter_mut().map(|sequence| (&mut sequence.state.0[index], sequence.inputs.len())).collect();
            hidden = layer.forward(&hidden, &self.attention, &mut caches)?;
        }
        let ends = sequences.iter().scan(0, |end, sequence| {
            *end += sequence.inputs.len() as u32;
            Some(*end - 1)
        });
        let last = hidden.index_select(&Tensor::from_iter(ends, device())?, 0)?;
        side_by_side(&Rows::of(&last).norm(&self.norm).run()?, &self.head)?.to_vec2()
    }

    fn embed<'a>(&self, inputs: impl IntoIterator<Item = &'a Input<'a>>) -> Result<Tensor> {
        let rows = inputs.into_iter().map(|input| match *input {
            Input::Embedding(row) => Ok(row),
            Input::Token(token) => match self.embeddings.chunks_exact(self.width).nth(token as usize) {
                Some(row) => Ok(row),
                None => bail!("the tokenizer gave token {token}, which the model does not have"),
            },
        });
        let rows = rows.collect::<Result<Vec<_>>>()?;
        Tensor::from_vec(rows.concat(), (rows.len(), self.width), device())
    }
}
