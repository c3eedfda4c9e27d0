//! A source's settings, from its preset and from what its user chose.

use crate::analyze::{Preset, Presets};
use crate::error::{Result, fail};
use crate::protocol::{LiveSettings, ThresholdFrom, UpdateLive};

const DEFAULT_PRESET: &str = "fast";
const MAX_QUESTION_CHARACTERS: usize = 2000;

/// The checked settings that `wanted` makes of the current ones.
pub async fn settle(presets: &Presets, current: Option<LiveSettings>, wanted: &UpdateLive) -> Result<LiveSettings> {
    let current = current.as_ref();
    let name = wanted.preset.as_deref().or(current.map(|current| current.preset.as_str())).unwrap_or(DEFAULT_PRESET);
    let preset = match current {
        None => presets.find(name).await?,
        Some(current) => carried_over(presets, current, wanted).await?,
    };
    let preset = Preset {
        model: wanted.model.clone().or(preset.model).filter(|model| !model.is_empty()),
        threshold: wanted.threshold.or(preset.threshold),
        labels: wanted.labels.clone().or(preset.labels).filter(|labels| !labels.is_empty()),
        ..preset
    };
    // A source whose detector was deleted can still change its other settings.
    let same_detector = current.filter(|current| current.model == preset.model);
    if same_detector.is_some_and(|current| current.labels == preset.labels) {
        preset.check()?;
    } else {
        presets.check(&preset).await?;
    }
    let question = wanted.question.clone().or(current.and_then(|current| current.question.clone()));
    let question = question.filter(|question| !question.trim().is_empty());
    if question.as_ref().is_some_and(|question| question.chars().count() > MAX_QUESTION_CHARACTERS) {
        fail!(BadRequest, "a `question` has at most {MAX_QUESTION_CHARACTERS} characters");
    }
    let threshold = presets
        .threshold(&preset)
        .await
        .or_else(|error| same_detector.map(|current| current.threshold).ok_or(error))?;
    let was_chosen = current.is_some_and(|current| current.threshold_from == ThresholdFrom::User);
    let threshold_from = match preset.threshold {
        None => ThresholdFrom::Detector,
        Some(_) if wanted.threshold.is_some() || was_chosen => ThresholdFrom::User,
        Some(_) => ThresholdFrom::Preset,
    };
    let record = wanted.record.unwrap_or(current.is_some_and(|current| current.record));
    let Preset { model, short_side, labels, .. } = preset;
    Ok(LiveSettings { preset: name.to_owned(), model, short_side, threshold, threshold_from, labels, record, question })
}

/// The current settings, under any new preset. What differs from the old preset is the user's own choice, and stays.
async fn carried_over(presets: &Presets, current: &LiveSettings, wanted: &UpdateLive) -> Result<Preset> {
    let LiveSettings { model, short_side, threshold, threshold_from, labels, .. } = current.clone();
    let fixed_threshold = Some(threshold).filter(|_| threshold_from != ThresholdFrom::Detector);
    let now = Preset { model, short_side, threshold: fixed_threshold, labels, stride: None, detections_per_sec: None };
    if wanted.preset.is_none() && wanted.model.is_none() {
        return Ok(now);
    }
    let old = presets.find(&current.preset).await.ok();
    let mut new = match &wanted.preset {
        Some(name) => presets.find(name).await?,
        None => Preset { threshold: old.as_ref().and_then(|old| old.threshold), ..now.clone() },
    };
    let Some(old) = old else { return Ok(Preset { short_side: new.short_side, ..now }) };
    let old_with_current_model = Preset { model: now.model.clone(), ..old.clone() };
    let differs = presets.threshold(&old_with_current_model).await.is_ok_and(|usual| usual != threshold);
    if threshold_from == ThresholdFrom::User || (threshold_from == ThresholdFrom::Preset && differs) {
        new.threshold = now.threshold;
    }
    if old.model != now.model {
        new.model = now.model;
    }
    if old.labels != now.labels {
        new.labels = now.labels;
    }
    Ok(new)
}
