//! Loads the detector that a stamp identifies. It needs no store, so workers have one too.

use std::path::Path;
use std::sync::Arc;

use super::onnx::OnnxDetector;
use super::uploads::{self, Upload};
use crate::error::Result;
use crate::models::detector::{Architecture, Detector, DetectorConfig};
use crate::nn::Precision;
use crate::runtime::{ModelPool, ModelStamp};

type ReadUpload = dyn Fn(&ModelStamp) -> Result<Vec<u8>> + Send + Sync;

pub struct DetectorLoader {
    models: Arc<ModelPool>,
    architectures: &'static [Architecture],
    read_upload: Box<ReadUpload>,
}

impl DetectorLoader {
    /// `read_upload` returns an upload's stored file, and may block.
    pub fn new(
        models: Arc<ModelPool>,
        architectures: &'static [Architecture],
        read_upload: impl Fn(&ModelStamp) -> Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        Self { models, architectures, read_upload: Box::new(read_upload) }
    }

    pub async fn get(self: &Arc<Self>, stamp: &ModelStamp) -> Result<Arc<dyn Detector>> {
        let (loader, wanted) = (self.clone(), stamp.clone());
        let loaded = self.models.get_with(stamp, move |precision| loader.load(&wanted, precision)).await?;
        Ok(Arc::clone(&*loaded))
    }

    /// Also returns the size of its weights in bytes.
    fn load(&self, stamp: &ModelStamp, precision: Precision) -> Result<(Arc<dyn Detector>, usize)> {
        if uploads::is_upload(stamp) {
            let (upload, onnx) = Upload::unpack((self.read_upload)(stamp)?, stamp)?;
            // The file is kept here, and its weights are in the process that runs it.
            let size_bytes = onnx.len() * 2;
            let detector: Arc<dyn Detector> = Arc::new(OnnxDetector::load(&onnx, Some(upload.labels))?);
            return Ok((detector, size_bytes));
        }
        let (architecture, _) = self.describe(&self.models.fetch_config(stamp)?)?;
        let (folder, size_bytes) = self.models.fetch(stamp)?;
        Ok(((architecture.load)(&folder, precision)?, size_bytes))
    }

    /// Reads the folder's `config.json`.
    pub(super) fn describe(&self, folder: &Path) -> Result<(&'static Architecture, DetectorConfig)> {
        let config = DetectorConfig::read(folder)?;
        Ok((config.architecture(self.architectures)?, config))
    }
}
