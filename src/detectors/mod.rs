//! The registry that turns a detector's name into a detector.
//!
//! A name is an upload, a Hugging Face repository, or a folder that the settings list. It is first resolved to a
//! `ModelStamp`, which fixes the weights. Plans and layers keep the stamp, and `DetectorLoader` loads it on any machine.

mod loader;
pub mod onnx;
mod uploads;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use image::RgbImage;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::loader::DetectorLoader;
pub use self::uploads::{MAX_UPLOAD_BYTES, Upload, Uploads};
use crate::error::{Code, Error, Result, blocking, fail};
use crate::metrics::METRICS;
use crate::models::detector::{Architecture, Detector, DetectorConfig, Found, UNUSED_LABEL};
use crate::runtime::{ModelPool, ModelStamp, Published, Scheduler, is_repository_name};
use crate::settings::Settings;
use crate::store::Store;
use crate::tracking::Detection;

/// That of the default model, for when its `config.json` has not been downloaded yet.
const FALLBACK_THRESHOLD: f64 = 0.8;

pub struct Detectors {
    pub uploads: Arc<Uploads>,
    pub loader: Arc<DetectorLoader>,
    models: Arc<ModelPool>,
    /// The names in the settings, the default first.
    configured: Vec<String>,
    /// The stamps of the folders and repositories that are known so far.
    stamps: Mutex<BTreeMap<String, ModelStamp>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Detector")]
pub struct DetectorInfo {
    pub name: String,
    /// Its family, such as `detr` or `yolo`. It is `unknown`, with no labels, while its files cannot be read.
    kind: String,
    /// Sorted.
    labels: Vec<String>,
    /// The least score that is reported where neither the request nor the preset has one.
    threshold: f64,
    /// Whether it is used where no `model` is given.
    default: bool,
    /// Whether it can be replaced and deleted. An upload has its own picture size, and ignores `short_side`.
    uploaded: bool,
}

impl Detectors {
    pub fn new(
        settings: &Settings,
        architectures: &'static [Architecture],
        store: Arc<Store>,
        models: Arc<ModelPool>,
        scheduler: Arc<Scheduler>,
    ) -> Result<Self> {
        let mut configured = vec![settings.detect_model.clone()];
        configured.extend(settings.extra_detectors.iter().filter(|name| **name != settings.detect_model).cloned());
        // This is the only place where a name becomes a folder, so a request cannot make the server read one.
        let stamps = configured
            .iter()
            .filter(|name| Published::find(name).is_some() || Path::new(name).is_dir())
            .map(|name| (name.clone(), models.stamp(name)))
            .collect();
        let uploads = Arc::new(Uploads::open(store, models.clone(), scheduler, configured.clone())?);
        let files = uploads.clone();
        let loader = DetectorLoader::new(models.clone(), architectures, move |stamp| files.read(stamp, 0, u64::MAX));
        Ok(Self { uploads, loader: Arc::new(loader), models, configured, stamps: Mutex::new(stamps) })
    }

    fn or_default<'a>(&'a self, name: Option<&'a str>) -> &'a str {
        name.unwrap_or(&self.configured[0])
    }

    /// The weights that a name stands for, where that is known without asking the hub. `None` is the default detector.
    pub fn known_stamp(&self, name: Option<&str>) -> Option<ModelStamp> {
        let name = self.or_default(name);
        let pretrained = self.stamps.lock().get(name).cloned();
        pretrained.or_else(|| self.uploads.find(name).map(|upload| upload.stamp(name)))
    }

    /// The weights that a name stands for. A repository's architecture is checked before its weights are downloaded.
    pub async fn stamp(&self, name: Option<&str>) -> Result<ModelStamp> {
        if let Some(stamp) = self.known_stamp(name) {
            return Ok(stamp);
        }
        let name = self.or_default(name).to_owned();
        if !is_repository_name(&name) {
            fail!(BadRequest, "there is no detector {name:?}; GET /v1/detectors lists them");
        }
        let (models, loader) = (self.models.clone(), self.loader.clone());
        let stamp = blocking(move || {
            let stamp = models.pin(&name)?;
            let unusable = |error: Error| Code::BadRequest.because(format!("{name} cannot be used: {error}"));
            loader.describe(&models.fetch_config(&stamp)?).map_err(unusable)?;
            Ok(stamp)
        })
        .await?;
        self.stamps.lock().insert(stamp.name.clone(), stamp.clone());
        Ok(stamp)
    }

    /// Downloads and loads the detector if need be.
    pub async fn get(&self, name: Option<&str>) -> Result<Arc<dyn Detector>> {
        self.loader.get(&self.stamp(name).await?).await
    }

    /// The least score to report where the user gives none. It loads no weights.
    pub async fn threshold(&self, name: Option<&str>) -> Result<f64> {
        let stamp = self.stamp(name).await?;
        if let Some(upload) = self.uploads.find(&stamp.name) {
            return Ok(upload.threshold);
        }
        let (folder, loader) = (self.models.folder(&stamp), self.loader.clone());
        blocking(move || Ok(loader.describe(&folder).map_or(FALLBACK_THRESHOLD, |(known, _)| known.threshold))).await
    }

    /// What the detector can find, sorted. It loads the detector.
    pub async fn labels(&self, name: Option<&str>) -> Result<Vec<String>> {
        Ok(listed(self.get(name).await?.labels().to_vec()))
    }

    pub async fn check_labels(&self, name: Option<&str>, labels: Option<&[String]>) -> Result<()> {
        let Some(labels) = labels else { return Ok(()) };
        let known = self.labels(name).await?;
        match labels.iter().find(|label| !known.contains(label)) {
            Some(unknown) => fail!(
                BadRequest,
                "the detector {:?} has no label {unknown:?}; GET /v1/labels and /v1/detectors list them",
                self.or_default(name)
            ),
            None => Ok(()),
        }
    }

    /// Those in the settings, the repositories that have been used since start-up, and the uploads.
    pub async fn list(&self) -> Vec<DetectorInfo> {
        let mut names = self.configured.clone();
        names.extend(self.stamps.lock().keys().filter(|name| !self.configured.contains(name)).cloned());
        let mut all = Vec::new();
        for name in names {
            let (kind, threshold, labels) = match self.describe(&name).await {
                Ok((architecture, config)) => (architecture.kind, architecture.threshold, listed(config.labels())),
                Err(_) => ("unknown", FALLBACK_THRESHOLD, Vec::new()),
            };
            let default = name == self.configured[0];
            all.push(DetectorInfo { name, kind: kind.to_owned(), labels, threshold, default, uploaded: false });
        }
        all.extend(self.uploads.all().into_iter().map(|(name, upload)| DetectorInfo::of_upload(name, &upload)));
        all
    }

    async fn describe(&self, name: &str) -> Result<(&'static Architecture, DetectorConfig)> {
        let stamp = self.stamp(Some(name)).await?;
        let (models, loader) = (self.models.clone(), self.loader.clone());
        blocking(move || loader.describe(&models.fetch_config(&stamp)?)).await
    }
}

impl DetectorInfo {
    pub fn of_upload(name: String, upload: &Upload) -> Self {
        let (kind, labels) = (upload.kind.clone(), listed(upload.labels.clone()));
        Self { name, kind, labels, threshold: upload.threshold, default: false, uploaded: true }
    }
}

fn listed(mut labels: Vec<String>) -> Vec<String> {
    labels.retain(|label| label != UNUSED_LABEL);
    labels.sort();
    labels.dedup();
    labels
}

/// What is in `picture`, in the pixels of a picture of `size`.
pub fn detect(
    detector: &dyn Detector,
    picture: &RgbImage,
    size: (u32, u32),
    labels: Option<&[String]>,
) -> Result<Vec<Detection>> {
    Ok(detect_in_each(detector, &[picture], size, labels)?.concat())
}

pub fn detect_in_each(
    detector: &dyn Detector,
    pictures: &[&RgbImage],
    (width, height): (u32, u32),
    labels: Option<&[String]>,
) -> Result<Vec<Vec<Detection>>> {
    METRICS.detections.inc_by(pictures.len() as u64);
    let scale = [width, height, width, height].map(|length| length as f32);
    let detections = |found: Vec<Found>| {
        let all = found.into_iter().map(|found| Detection {
            label: detector.labels()[found.class].clone(),
            score: found.score,
            bounds: std::array::from_fn(|edge| found.bounds[edge].clamp(0.0, 1.0) * scale[edge]),
        });
        all.filter(|detection| labels.is_none_or(|labels| labels.contains(&detection.label)))
            .filter(|detection| detection.bounds[0] < detection.bounds[2] && detection.bounds[1] < detection.bounds[3])
            .collect()
    };
    Ok(detector.find_in_each(pictures)?.into_iter().map(detections).collect())
}
