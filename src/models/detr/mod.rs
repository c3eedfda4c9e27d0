//! DETR (Carion et al., 2020): a ResNet's features, a transformer, and one object or none per query.

mod resnet;
mod transformer;

use std::path::Path;
use std::sync::Arc;

use candle_core::{Result, bail};
use image::RgbImage;
use serde::Deserialize;

use self::resnet::ResNet;
use self::transformer::Transformer;
use super::detector::{Architecture, Detector, DetectorConfig, Found, corners};
use super::mlp::Mlp;
use super::pixels::{IMAGENET, calibration_picture};
use crate::nn::{Activation, Checkpoint, Linear, Precision, Rows};

pub const ARCHITECTURE: Architecture = Architecture {
    class: "DetrForObjectDetection",
    kind: "detr",
    threshold: 0.8,
    load: |folder, precision| Ok(Arc::new(Detr::load(folder, precision)?)),
};

const MAX_SIDE_PIXELS: f64 = 1333.0;
const CALIBRATION_SIDE_PIXELS: u32 = 384;
/// `transformers` 5 has these names for the same tensors, and saves them when `save_original_format` is off.
const RENAMES: &[(&str, &str)] =
    &[(".conv_encoder.", "."), (".out_proj.", ".o_proj."), (".fc1.", ".mlp.fc1."), (".fc2.", ".mlp.fc2.")];

#[derive(Deserialize)]
struct Config {
    backbone: String,
    dilation: bool,
    d_model: usize,
    num_queries: usize,
    encoder_layers: usize,
    encoder_attention_heads: usize,
    encoder_ffn_dim: usize,
    decoder_layers: usize,
    decoder_attention_heads: usize,
    decoder_ffn_dim: usize,
}

pub struct Detr {
    pub labels: Vec<String>,
    backbone: ResNet,
    projection: Linear,
    transformer: Transformer,
    classifier: Linear,
    box_head: Mlp,
}

impl Detr {
    pub fn load(folder: &Path, precision: Precision) -> Result<Self> {
        let config: Config = super::read_config(folder)?;
        let blocks = match (&*config.backbone, config.dilation) {
            ("resnet50", false) => [3, 4, 6, 3],
            ("resnet101", false) => [3, 4, 23, 3],
            (other, _) => bail!("the backbone must be resnet50 or resnet101 without dilation, not {other}"),
        };
        let labels = DetectorConfig::read(folder)?.labels();
        let checkpoint = Checkpoint::open(&folder.join("model.safetensors"))?.with_renames(RENAMES);
        let (root, width) = (checkpoint.root(precision), config.d_model);
        let (projection, bias) = root.affine("model.input_projection", &[width, resnet::OUTPUT_CHANNELS, 1, 1])?;
        let model = Self {
            backbone: ResNet::load(&root.at("model.backbone.conv_encoder.model"), blocks)?,
            projection: root.layer(&projection.flatten_from(1)?, Some(&bias))?,
            transformer: Transformer::load(&root.at("model"), &config)?,
            // The last class is "no object".
            classifier: root.float().linear("class_labels_classifier", width, labels.len() + 1)?,
            box_head: Mlp::load(
                &root.float().at("bbox_predictor.layers"),
                &["0", "1", "2"],
                &[width, width, width, 4],
                Activation::Relu,
            )?,
            labels,
        };
        root.calibrate(|| model.find(&calibration_picture(CALIBRATION_SIDE_PIXELS)))?;
        checkpoint.finish(|name| name.ends_with("num_batches_tracked"))?;
        Ok(model)
    }
}

impl Detector for Detr {
    fn labels(&self) -> &[String] {
        &self.labels
    }

    /// By the rule of the checkpoint's own processor.
    fn input_size(&self, (width, height): (u32, u32), short_side: u32) -> (u32, u32) {
        let (short, long) = (f64::from(width.min(height)), f64::from(width.max(height)));
        let wanted = f64::from(short_side).min(MAX_SIDE_PIXELS * short / long);
        let (short, long) = ((wanted.round_ties_even() as u32).max(1), (wanted * long / short) as u32);
        if width <= height { (short, long) } else { (long, short) }
    }

    /// Every query's likeliest object, however unlikely.
    fn find(&self, picture: &RgbImage) -> Result<Vec<Found>> {
        let features = self.backbone.forward(
            &IMAGENET.standardize(picture)?,
            picture.height() as usize,
            picture.width() as usize,
        )?;
        let queries =
            self.transformer.forward(&self.projection.forward(&features.pixels)?, features.height, features.width)?;
        let logits = self.classifier.forward(&queries)?.to_vec2::<f32>()?;
        let boxes = self.box_head.after(Rows::of(&queries)).activate(Activation::Sigmoid).run()?.to_vec2::<f32>()?;
        let found = logits.iter().zip(boxes).filter_map(|(logits, shape)| {
            let (class, best) = logits[..self.labels.len()].iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
            let score = logits.iter().map(|logit| (logit - best).exp()).sum::<f32>().recip();
            let [x, y, width, height] = shape[..] else { return None };
            Some(Found { class, score, bounds: corners([x, y, width, height]) })
        });
        Ok(found.collect())
    }
}
