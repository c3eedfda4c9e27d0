//! Recognizes whose export a graph is, from its metadata and from what it answers to a blank picture.

use std::collections::HashMap;

use image::{Rgb, RgbImage};
use serde::Deserialize;

use super::Description;
use super::graph::{Graph, Output, refusal};
use super::input::{Fit, Sizing, UNIT_RANGE};
use super::labels;
use super::output::Answer;
use crate::error::{Error, Result};
use crate::models::detector::{Found, UNUSED_LABEL};
use crate::models::pixels::{IMAGENET, Statistics};

/// For a graph whose size may vary, and whose metadata has none.
const USUAL_SIZE: (u32, u32) = (640, 640);
const USUAL_STRIDE_PIXELS: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Yolo,
    /// D-FINE is built on RT-DETR, and its exports cannot be told from those.
    RtDetr,
    RfDetr,
}

/// What RF-DETR's exporter writes under `rfdetr_inference`. Older versions write nothing.
#[derive(Deserialize)]
struct RfDetrMetadata {
    task: String,
    means: [f32; 3],
    stds: [f32; 3],
    class_id_to_name: HashMap<usize, String>,
}

pub struct Network {
    graph: Graph,
    family: Family,
    statistics: Statistics,
    pub description: Description,
}

impl Family {
    fn of(graph: &Graph) -> Self {
        let says_rt_detr =
            |key| graph.metadata(key).is_some_and(|text| text.to_lowercase().replace('-', "").contains("rtdetr"));
        if graph.has_output("dets") {
            Self::RfDetr
        } else if graph.output_count() > 1
            || graph.metadata("head").map_or(says_rt_detr("description"), |_| says_rt_detr("head"))
        {
            Self::RtDetr
        } else {
            Self::Yolo
        }
    }

    /// Its name, and the threshold that suits its scores.
    fn kind_and_threshold(self) -> (&'static str, f64) {
        match self {
            Self::Yolo => ("yolo", 0.25),
            Self::RtDetr => ("rt-detr", 0.5),
            Self::RfDetr => ("rf-detr", 0.5),
        }
    }

    fn has_queries(self) -> bool {
        self != Self::Yolo
    }

    fn sizing(self, graph: &Graph) -> Sizing {
        let stride = graph.metadata("stride").and_then(|text| text.parse::<u8>().ok()).filter(|stride| *stride > 0);
        let fit = match (self, graph.fixed_size) {
            (Self::Yolo, Some(_)) => Fit::Letterbox,
            (Self::Yolo, None) => Fit::PadToStride(stride.map_or(USUAL_STRIDE_PIXELS, u32::from)),
            _ => Fit::Stretch,
        };
        Sizing { size: graph.fixed_size.or(graph.size_in_metadata("imgsz")).unwrap_or(USUAL_SIZE), fit }
    }
}

impl Network {
    /// `given_labels` take the place of the file's own.
    pub fn recognize(onnx: Vec<u8>, given_labels: Option<Vec<String>>) -> Result<Self> {
        let graph = Graph::load(onnx)?;
        let rf_detr: Option<RfDetrMetadata> =
            graph.metadata("rfdetr_inference").and_then(|text| serde_json::from_str(text).ok());
        let task = rf_detr.as_ref().map(|metadata| metadata.task.as_str()).or(graph.metadata("task"));
        if let Some(task) = task.filter(|task| *task != "detect") {
            return Err(refusal(format!("the file was exported for the task {task:?}, and not for \"detect\"")));
        }
        let family = Family::of(&graph);
        let statistics = match (&rf_detr, family) {
            (Some(metadata), _) => Statistics { mean: metadata.means, deviation: metadata.stds },
            (None, Family::RfDetr) => IMAGENET,
            (None, _) => UNIT_RANGE,
        };
        let sizing = family.sizing(&graph);
        let blank = sizing.input(&RgbImage::from_pixel(sizing.size.0, sizing.size.1, Rgb([128; 3])), &statistics);
        let outputs = graph.run(blank.planes, blank.size)?;
        let answer = Answer::of(&outputs, family.has_queries()).ok_or_else(|| wrong_outputs(&outputs))?;
        if family == Family::RtDetr && has_no_object_class(&answer) {
            return Err(refusal("the file's last class means \"no object\", as in the original DETR and in YOLOS"));
        }
        let own_labels = match rf_detr {
            Some(metadata) => answer.class_count().map(|count| labels::by_number(metadata.class_id_to_name, count)),
            None => graph.metadata("names").map(labels::in_python_literal),
        };
        // An RF-DETR that was fine-tuned has one spare class at the end.
        let spare_classes = usize::from(family == Family::RfDetr);
        let class_count = answer.class_count().or(own_labels.as_ref().map(Vec::len).filter(|count| *count > 0));
        let labels = labels::checked(given_labels.or(own_labels), class_count, spare_classes)
            .map_err(|error| error.during(format_args!("the file's outputs are {}", shapes(&outputs))))?;
        let (kind, threshold) = family.kind_and_threshold();
        let description = Description { kind: kind.to_owned(), labels, threshold, sizing };
        Ok(Self { graph, family, statistics, description })
    }

    pub fn find(&self, picture: &RgbImage) -> Result<Vec<Found>> {
        let Description { sizing, labels, .. } = &self.description;
        let (input, has_queries) = (sizing.input(picture, &self.statistics), self.family.has_queries());
        let outputs = self.graph.run(input.planes, input.size)?;
        let answer = Answer::of(&outputs, has_queries).ok_or_else(|| wrong_outputs(&outputs))?;
        let mut objects = answer.objects(input.size, has_queries);
        objects.retain(|found| labels.get(found.class).is_some_and(|label| label != UNUSED_LABEL));
        let [left, top, width, height] = input.picture_area;
        for found in &mut objects {
            let [x0, y0, x1, y1] = found.bounds;
            found.bounds = [(x0 - left) / width, (y0 - top) / height, (x1 - left) / width, (y1 - top) / height];
        }
        Ok(objects)
    }
}

/// Such a network has RT-DETR's outputs, but needs a softmax. On a blank picture, it is sure of its last class.
fn has_no_object_class(answer: &Answer) -> bool {
    let Answer::Logits { logits, boxes, classes } = *answer else { return false };
    logits.chunks_exact(classes).filter(|query| query[classes - 1] > 0.0).count() * 10 > boxes.len() * 9
}

fn wrong_outputs(outputs: &[Output]) -> Error {
    refusal(format!("the file's outputs are {}", shapes(outputs)))
}

fn shapes(outputs: &[Output]) -> String {
    outputs.iter().map(|output| format!("{} {:?}", output.name, output.shape)).collect::<Vec<_>>().join(", ")
}
