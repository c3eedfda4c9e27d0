//! An ONNX graph that takes a picture. Nothing else calls `rten`.

use std::fmt::Display;

use rayon::prelude::*;
use rten::{Dimension, LoadErrorKind, Model, ModelOptions, NodeId, Value, ValueOrView};
use rten_tensor::prelude::*;

use crate::error::{Code, Error, Result};

const MAX_SIDE_PIXELS: usize = 4096;
/// RT-DETR's and D-FINE's own exporters add this input, and scale their boxes to it.
const TARGET_SIZE_INPUT: &str = "orig_target_sizes";

pub struct Graph {
    model: Model,
    picture: NodeId,
    target_size: Option<NodeId>,
    /// The input's width and height, unless they may vary.
    pub fixed_size: Option<(u32, u32)>,
}

pub struct Output {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// The error for a file that is not a known detector. `found` says what it is instead.
pub fn refusal(found: impl Display) -> Error {
    Code::UnsupportedMedia.because(format!(
        "{found}. Framewire expects an object detector that Ultralytics (YOLO 8 to 26), RF-DETR, RT-DETR or D-FINE \
         exported as one ONNX file, with a batch of one RGB picture"
    ))
}

impl Graph {
    pub fn load(onnx: Vec<u8>) -> Result<Self> {
        // From bytes, `rten` looks for external data only among buffers that it is given, and never on disk.
        let model =
            ModelOptions::with_all_ops().prepack_weights(true).load(onnx).map_err(|error| match error.kind() {
                LoadErrorKind::ExternalDataError => {
                    refusal("the file keeps its weights in another file (external data)")
                }
                LoadErrorKind::UnknownFileType | LoadErrorKind::ParseError => {
                    refusal("the file is not in the ONNX format, or is cut short")
                }
                _ => refusal(format!("the file's graph cannot be run ({error})")),
            })?;
        let target_size = model.input_ids().iter().copied().find(|id| name_of(&model, *id) == TARGET_SIZE_INPUT);
        let others: Vec<NodeId> = model.input_ids().iter().copied().filter(|id| Some(*id) != target_size).collect();
        let wrong_inputs = || {
            let inputs: Vec<String> = model.input_ids().iter().map(|id| describe_input(&model, *id)).collect();
            refusal(format!("the file's inputs are: {}", inputs.join(", ")))
        };
        let [picture] = others[..] else { return Err(wrong_inputs()) };
        let is_usable = |side: usize| (1..=MAX_SIDE_PIXELS).contains(&side);
        let fixed_size = match shape_of(&model, picture)[..] {
            [None | Some(1), None | Some(3), Some(height), Some(width)] if is_usable(height) && is_usable(width) => {
                Some((width as u32, height as u32))
            }
            [None | Some(1), None | Some(3), None, None] => None,
            _ => return Err(wrong_inputs()),
        };
        Ok(Self { model, picture, target_size, fixed_size })
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.model.metadata().get(key)
    }

    /// The size in an entry like `[384, 640]`, as width and height.
    pub fn size_in_metadata(&self, key: &str) -> Option<(u32, u32)> {
        let [height, width]: [u32; 2] = serde_json::from_str(self.metadata(key)?).ok()?;
        [height, width].iter().all(|side| (1..=MAX_SIDE_PIXELS as u32).contains(side)).then_some((width, height))
    }

    pub fn has_output(&self, name: &str) -> bool {
        self.model.output_ids().iter().any(|id| name_of(&self.model, *id) == name)
    }

    pub fn output_count(&self) -> usize {
        self.model.output_ids().len()
    }

    /// `planes` is `[3, height, width]`.
    pub fn run(&self, planes: Vec<f32>, (width, height): (u32, u32)) -> Result<Vec<Output>> {
        let picture = Value::from_shape([1, 3, height as usize, width as usize], planes).map_err(failed)?;
        let mut inputs = vec![(self.picture, ValueOrView::from(picture))];
        if let Some(id) = self.target_size {
            let size = Value::from_shape([1, 2], vec![width as i32, height as i32]).map_err(failed)?;
            inputs.push((id, ValueOrView::from(size)));
        }
        let ids = self.model.output_ids();
        let output = |(id, value): (&NodeId, Value)| {
            let (shape, values): (Vec<usize>, Vec<f32>) = match value {
                Value::FloatTensor(tensor) => (tensor.shape().to_vec(), tensor.to_vec()),
                Value::Int32Tensor(tensor) => {
                    (tensor.shape().to_vec(), tensor.iter().map(|value| *value as f32).collect())
                }
                _ => (Vec::new(), Vec::new()),
            };
            Output { name: name_of(&self.model, *id).to_owned(), shape, values }
        };
        Ok(ids.iter().zip(self.model.run(inputs, ids, None).map_err(failed)?).map(output).collect())
    }
}

/// Uses the threads that graphs run on, so that one with no item left helps the others.
pub fn map_in_parallel<Item: Sync, Outcome: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Result<Outcome> + Send + Sync,
) -> Result<Vec<Outcome>> {
    rten::thread_pool().run(|| items.par_iter().map(work).collect())
}

fn failed(error: impl Display) -> Error {
    refusal(format!("the file's graph failed on a picture ({error})"))
}

fn name_of(model: &Model, id: NodeId) -> &str {
    model.node_info(id).and_then(|node| node.name()).unwrap_or_default()
}

/// A length that may vary is `None`.
fn shape_of(model: &Model, id: NodeId) -> Vec<Option<usize>> {
    let fixed = |dimension: Dimension| match dimension {
        Dimension::Fixed(length) => Some(length),
        Dimension::Symbolic(_) => None,
    };
    model.node_info(id).and_then(|node| node.shape()).unwrap_or_default().into_iter().map(fixed).collect()
}

fn describe_input(model: &Model, id: NodeId) -> String {
    let shown = |length: Option<usize>| length.map_or("any".to_owned(), |length| length.to_string());
    let lengths: Vec<String> = shape_of(model, id).into_iter().map(shown).collect();
    format!("{} [{}]", name_of(model, id), lengths.join(", "))
}
