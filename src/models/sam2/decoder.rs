//! The mask decoder: prompt tokens and image features in, scored mask logits out.

use candle_core::{Result, Tensor};

use super::config::Decoder as Config;
use super::encoder::Features;
use super::load_mlp;
use super::two_way::TwoWayTransformer;
use crate::models::mlp::Mlp;
use crate::nn::{Activation, Linear, Norm, Precision, Rows, Weights};

const PRESENCE_TOKEN: usize = 0;
const IOU_TOKEN: usize = 1;
const FIRST_MASK_TOKEN: usize = 2;

pub struct MaskDecoder {
    learned_tokens: Tensor,
    transformer: TwoWayTransformer,
    upscale: [Linear; 2],
    upscale_norm: Norm,
    mask_heads: Vec<Mlp>,
    iou_head: Mlp,
    presence_head: Mlp,
    precision: Precision,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    /// This many of the model's alternative masks, best first.
    Best(usize),
    /// Its one answer to a prompt that is not ambiguous, and then its best alternative.
    Single,
}

pub struct Decoded {
    /// Predicted IoU, one per mask.
    pub scores: Vec<f32>,
    /// `[pixels, scores.len()]`, with pixels in the finest map's token order.
    pub logits: Tensor,
    /// The output token of each mask.
    pub tokens: Tensor,
    /// Above zero if the object is in the picture.
    pub presence: f32,
}

impl MaskDecoder {
    pub fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let (width, masks) = (config.hidden_size, config.num_multimask_outputs + 1);
        // Only the upscaling is quantized: it is a third of the work, and nothing after it magnifies its
        // errors. Paired weights leave too little accuracy to spare for that.
        let upscaling = if weights.precision == Precision::Int8 { weights.clone() } else { weights.float() };
        let weights = &weights.float();
        // A 2x2 transposed convolution of stride 2 is a linear layer to a token's four children.
        let upscale = |name, inputs, outputs| {
            let layer = upscaling.at(name);
            let weight = layer.tensor("weight", &[inputs, outputs, 2, 2])?.permute((2, 3, 1, 0))?.flatten_to(2)?;
            layer.layer(&weight, Some(&layer.tensor("bias", &[outputs])?.repeat(4)?))
        };
        let mask_heads = (0..masks).map(|index| {
            load_mlp(
                &weights.at(format_args!("output_hypernetworks_mlps.{index}")),
                &[width, width, width, width / 8],
                Activation::Relu,
            )
        });
        let mut iou_widths = vec![config.iou_head_hidden_dim; config.iou_head_depth.max(2)];
        iou_widths[0] = width;
        iou_widths.push(masks);
        let tokens = |name, count| weights.at(name).tensor("weight", &[count, width]);
        Ok(Self {
            learned_tokens: Tensor::cat(
                &[tokens("obj_score_token", 1)?, tokens("iou_token", 1)?, tokens("mask_tokens", masks)?],
                0,
            )?,
            transformer: TwoWayTransformer::load(&weights.at("transformer"), config)?,
            upscale: [upscale("upscale_conv1", width, width / 4)?, upscale("upscale_conv2", width / 4, width / 8)?],
            upscale_norm: weights.layer_norm("upscale_layer_norm", width / 4, 1e-6)?,
            mask_heads: mask_heads.collect::<Result<_>>()?,
            iou_head: load_mlp(&weights.at("iou_prediction_head"), &iou_widths, Activation::Relu)?,
            presence_head: load_mlp(&weights.at("pred_obj_score_head"), &[width, width, width, 1], Activation::Relu)?,
            precision: weights.precision,
        })
    }

    pub fn forward(
        &self,
        prompt: &Tensor,
        features: &Features,
        image_positions: &Tensor,
        selection: Selection,
    ) -> Result<Decoded> {
        let tokens = Tensor::cat(&[&self.learned_tokens, prompt], 0)?;
        let (tokens, image) = self.transformer.forward(&tokens, &features.coarse, image_positions)?;
        let iou_token = tokens.narrow(0, IOU_TOKEN, 1)?;
        let scores: Vec<f32> =
            self.iou_head.after(Rows::of(&iou_token)).activate(Activation::Sigmoid).run()?.squeeze(0)?.to_vec1()?;

        // Mask 0 is the single-answer output; the alternatives follow it.
        let mut ranked: Vec<usize> = (1..scores.len()).collect();
        ranked.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        let ranked = match selection {
            Selection::Best(count) => ranked.into_iter().take(count).collect(),
            Selection::Single => vec![0, ranked[0]],
        };
        let classifiers =
            ranked.iter().map(|mask| self.mask_heads[*mask].forward(&tokens.narrow(0, FIRST_MASK_TOKEN + mask, 1)?));
        let classifiers =
            Linear::new(&Tensor::cat(&classifiers.collect::<Result<Vec<_>>>()?, 0)?, None, self.precision)?;
        let logits = Rows::of(&image)
            .linear(&self.upscale[0])
            .plus(&features.middle)
            .norm(&self.upscale_norm)
            .activate(Activation::Gelu)
            .linear(&self.upscale[1])
            .plus(&features.fine)
            .activate(Activation::Gelu)
            .linear(&classifiers)
            .run()?;
        Ok(Decoded {
            logits: logits.reshape(((), ranked.len()))?,
            scores: ranked.iter().map(|mask| scores[*mask]).collect(),
            tokens: tokens.index_select(
                &Tensor::from_iter(ranked.iter().map(|mask| (FIRST_MASK_TOKEN + mask) as u32), tokens.device())?,
                0,
            )?,
            presence: self.presence_head.forward(&tokens.narrow(0, PRESENCE_TOKEN, 1)?)?.sum_all()?.to_scalar()?,
        })
    }
}
