//! Detectors in ONNX files, run on `rten`.
//!
//! An ONNX file is a program, and `rten` limits neither its memory nor its time. So the server never parses one. It
//! starts itself again as a runner with limits, and sends that the file's bytes and then pictures.

mod family;
mod graph;
mod input;
mod labels;
mod output;
mod process;
mod runner;

use bytes::Bytes;
use image::RgbImage;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::input::Sizing;
use self::process::RunnerProcess;
pub use self::runner::{RUNNER_COMMAND, serve_as_runner};
use self::runner::{Reply, Request};
use crate::error::{Code, Error, Result, fail};
use crate::models::detector::{Detector, Found};

/// They share the runner's memory.
const BATCH_PICTURES: usize = 4;

/// What a file turned out to be.
#[derive(Clone, Serialize, Deserialize)]
pub struct Description {
    pub kind: String,
    /// One for each class number.
    pub labels: Vec<String>,
    pub threshold: f64,
    sizing: Sizing,
}

pub struct OnnxDetector {
    pub description: Description,
    onnx: Bytes,
    /// A detection that has given up the cores keeps its runner, so a more urgent one starts another.
    idle: Mutex<Vec<RunnerProcess>>,
}

impl OnnxDetector {
    /// `labels` take the place of the file's own. It blocks.
    pub fn load(onnx: &Bytes, labels: Option<Vec<String>>) -> Result<Self> {
        let (runner, description) = start(onnx, labels)?;
        Ok(Self { description, onnx: onnx.clone(), idle: Mutex::new(vec![runner]) })
    }

    fn run(&self, pictures: &[&RgbImage]) -> Result<Vec<Vec<Found>>> {
        let idle = self.idle.lock().pop();
        let runner = match idle.and_then(|mut runner| (!runner.has_exited()).then_some(runner)) {
            Some(runner) => runner,
            None => start(&self.onnx, Some(self.description.labels.clone()))?.0,
        };
        let request = Request::Find { sizes: pictures.iter().map(|picture| picture.dimensions()).collect() };
        let pixels = Vec::from_iter(pictures.iter().map(|picture| &picture.as_raw()[..])).concat();
        let Reply::Found(found) = runner.call(request, pixels.into())? else {
            return Err(out_of_step());
        };
        self.idle.lock().push(runner);
        Ok(found)
    }
}

fn start(onnx: &Bytes, labels: Option<Vec<String>>) -> Result<(RunnerProcess, Description)> {
    if onnx.is_empty() {
        fail!(UnsupportedMedia, "the file is empty; send an ONNX file as the request's body");
    }
    let runner = RunnerProcess::start()?;
    match runner.call(Request::Load { bytes: onnx.len(), labels }, onnx.clone())? {
        Reply::Loaded(description) => Ok((runner, description)),
        Reply::Found(_) => Err(out_of_step()),
    }
}

fn out_of_step() -> Error {
    Code::Internal.because("the server and its ONNX runner are out of step; restart the server")
}

impl Detector for OnnxDetector {
    fn labels(&self) -> &[String] {
        &self.description.labels
    }

    fn input_size(&self, size: (u32, u32), _short_side: u32) -> (u32, u32) {
        self.description.sizing.scaled(size)
    }

    fn find(&self, picture: &RgbImage) -> candle_core::Result<Vec<Found>> {
        Ok(self.find_in_each(&[picture])?.pop().unwrap_or_default())
    }

    /// `rten` gains little from a second thread on one picture, so threads get pictures of their own.
    fn batch_size(&self) -> usize {
        BATCH_PICTURES
    }

    fn find_in_each(&self, pictures: &[&RgbImage]) -> candle_core::Result<Vec<Vec<Found>>> {
        self.run(pictures).map_err(|error| candle_core::Error::msg(error.message))
    }
}
