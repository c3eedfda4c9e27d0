//! What every object detector does, and the architectures that a `config.json` can name.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use candle_core::{Result, bail};
use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::nn::Precision;

/// A new architecture is a folder beside `detr` and a line here.
pub const ARCHITECTURES: &[Architecture] = &[super::detr::ARCHITECTURE];

/// The label of a class number that stands for nothing.
pub const UNUSED_LABEL: &str = "N/A";

pub trait Detector: Send + Sync {
    /// One for each class number.
    fn labels(&self) -> &[String];
    /// The size to scale a picture of `size` to. A network with a size of its own ignores the preset's `short_side`.
    fn input_size(&self, size: (u32, u32), short_side: u32) -> (u32, u32);
    /// The objects in a picture of `input_size`, unlikely ones included.
    fn find(&self, picture: &RgbImage) -> Result<Vec<Found>>;

    /// How many pictures it is best given at once, where they are at hand.
    fn batch_size(&self) -> usize {
        1
    }

    fn find_in_each(&self, pictures: &[&RgbImage]) -> Result<Vec<Vec<Found>>> {
        pictures.iter().map(|picture| self.find(picture)).collect()
    }
}

/// One object in a picture.
#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    /// An index into the detector's labels.
    pub class: usize,
    pub score: f32,
    /// Corners, as fractions of the picture's width and height. They may lie a little outside it.
    pub bounds: [f32; 4],
}

pub struct Architecture {
    /// The `transformers` class, as `architectures` in `config.json` names it.
    pub class: &'static str,
    /// What `GET /v1/detectors` calls it.
    pub kind: &'static str,
    /// The least score to report where the user gives none.
    pub threshold: f64,
    pub load: fn(&Path, Precision) -> Result<Arc<dyn Detector>>,
}

/// The part of `config.json` that all detectors share.
#[derive(Deserialize)]
pub struct DetectorConfig {
    #[serde(default)]
    architectures: Vec<String>,
    id2label: HashMap<usize, String>,
}

impl DetectorConfig {
    pub fn read(folder: &Path) -> Result<Self> {
        super::config::read_shared_config(folder)
    }

    pub fn labels(&self) -> Vec<String> {
        let label = |class: usize| self.id2label.get(&class).cloned().unwrap_or_else(|| class.to_string());
        (0..self.id2label.len()).map(label).collect()
    }

    pub fn architecture<'a>(&self, known: &'a [Architecture]) -> Result<&'a Architecture> {
        match known.iter().find(|known| self.architectures.iter().any(|class| class == known.class)) {
            Some(architecture) => Ok(architecture),
            None => bail!(
                "its config.json names the architectures {:?}, and Framewire runs {:?}; export it to ONNX, and upload that",
                self.architectures,
                known.iter().map(|known| known.class).collect::<Vec<_>>()
            ),
        }
    }
}

/// The corners of a box that is given as its centre, width and height.
pub fn corners([x, y, width, height]: [f32; 4]) -> [f32; 4] {
    [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
}
