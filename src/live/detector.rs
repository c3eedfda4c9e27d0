//! The detector that a source's `model` names at each moment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::source::Source;
use crate::detectors::Detectors;
use crate::error::Code;
use crate::models::detector::Detector;
use crate::protocol::ThresholdFrom;
use crate::runtime::ModelStamp;

const MODEL_RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct SourceDetector {
    /// The source's `model`, and how often the uploads had changed, when it was last looked up.
    looked_up: Option<(Option<String>, u64)>,
    pub current: Option<Arc<dyn Detector>>,
    stamp: Option<ModelStamp>,
    failed: Option<Instant>,
}

impl SourceDetector {
    /// Looks the name up again if it may stand for something else by now. Returns whether the weights changed.
    pub async fn refresh(&mut self, detectors: &Detectors, source: &Source) -> bool {
        let name = source.state.lock().settings.model.clone();
        let wanted = Some((name.clone(), detectors.uploads.changes()));
        if self.looked_up == wanted && self.failed.is_none_or(|failed| failed.elapsed() < MODEL_RETRY) {
            return false;
        }
        let is_same_name = self.looked_up.as_ref().is_some_and(|(old, _)| *old == name);
        self.looked_up = wanted;
        let stamp = detectors.stamp(name.as_deref()).await.ok();
        if self.current.is_some() && stamp.is_some() && stamp == self.stamp {
            return false;
        }
        match detectors.get(name.as_deref()).await {
            Ok(detector) => {
                if is_same_name && self.current.is_some() {
                    source.warn(Code::Conflict.because("the detector was replaced, so tracks start again"), None);
                }
                fit_settings(detectors, source, &name).await;
                (self.current, self.stamp, self.failed) = (Some(detector), stamp, None);
            }
            Err(error) => {
                source.warn(error.during("nothing is being detected"), None);
                (self.current, self.stamp, self.failed) = (None, None, Some(Instant::now()));
            }
        }
        true
    }
}

/// A name can come to stand for a detector with another usual threshold, and other labels.
async fn fit_settings(detectors: &Detectors, source: &Source, name: &Option<String>) {
    let settings = source.state.lock().settings.clone();
    if let Ok(usual) = detectors.threshold(name.as_deref()).await
        && usual != settings.threshold
        && settings.threshold_from == ThresholdFrom::Detector
    {
        source.change(|state| {
            if state.settings.threshold_from == ThresholdFrom::Detector && state.settings.model == *name {
                state.settings.threshold = usual;
            }
        });
    }
    if settings.model == *name
        && let Err(error) = detectors.check_labels(name.as_deref(), settings.labels.as_deref()).await
    {
        source.warn(error, None);
    }
}
