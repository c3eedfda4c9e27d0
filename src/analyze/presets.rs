//! Named settings. They are fixed, so results do not depend on load.

use std::sync::Arc;

use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::detectors::Detectors;
use crate::error::{Result, blocking, fail};
use crate::layers::checked_text;
use crate::store::{Json, Store};

pub const DEFAULT: &str = "balanced";
pub const MAX_STRIDE: u32 = 10_000;
const MIN_SIDE_PIXELS: u32 = 128;
const MAX_SIDE_PIXELS: u32 = 1333;
/// Name, shorter side, and detections per second of video. Without a rate, every frame is detected.
const BUILT_IN: [(&str, u32, Option<f64>); 3] =
    [("fast", 360, Some(3.0)), (DEFAULT, 540, Some(6.0)), ("accurate", 800, None)];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    /// A detector's name. By default, the server's `detect_model`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The shorter side of the picture that the detector sees, in pixels. An uploaded detector has its own size.
    pub short_side: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stride: Option<u32>,
    /// At least this many, where there is no `stride`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detections_per_sec: Option<f64>,
    /// By default, the detector's own. Answers show that of the preset's detector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct NamedPreset {
    pub name: String,
    builtin: bool,
    #[serde(flatten)]
    preset: Preset,
}

impl Preset {
    fn all(db: &Connection) -> Result<Vec<NamedPreset>> {
        let built_in = BUILT_IN.map(|(name, short_side, detections_per_sec)| {
            let stride = detections_per_sec.is_none().then_some(1);
            Ok(NamedPreset {
                name: name.to_owned(),
                builtin: true,
                preset: Self { model: None, short_side, stride, detections_per_sec, threshold: None, labels: None },
            })
        });
        let mut statement = db.prepare_cached("SELECT name, preset FROM presets ORDER BY name")?;
        let saved = statement.query_map([], |row| {
            Ok(NamedPreset { name: row.get(0)?, builtin: false, preset: row.get::<_, Json<_>>(1)?.0 })
        })?;
        Ok(built_in.into_iter().chain(saved).collect::<Result<_, _>>()?)
    }

    pub fn is_built_in(name: &str) -> bool {
        BUILT_IN.iter().any(|(built_in, ..)| *built_in == name)
    }

    pub fn find(db: &Connection, name: &str) -> Result<Self> {
        let all = Self::all(db)?;
        match all.iter().find(|known| known.name == name) {
            Some(known) => Ok(known.preset.clone()),
            None => fail!(
                BadRequest,
                "there is no preset {name:?}; use one of {:?}",
                all.iter().map(|known| &known.name).collect::<Vec<_>>()
            ),
        }
    }

    pub fn check(&self) -> Result<()> {
        if !(MIN_SIDE_PIXELS..=MAX_SIDE_PIXELS).contains(&self.short_side) {
            fail!(BadRequest, "`short_side` must be {MIN_SIDE_PIXELS} to {MAX_SIDE_PIXELS} pixels");
        }
        if self.stride.is_some_and(|stride| !(1..=MAX_STRIDE).contains(&stride)) {
            fail!(BadRequest, "`stride` must be 1 to {MAX_STRIDE} frames");
        }
        if self.detections_per_sec.is_some_and(|rate| !(rate > 0.0 && rate.is_finite())) {
            fail!(BadRequest, "`detections_per_sec` must be above zero");
        }
        if self.threshold.is_some_and(|threshold| !(0.0..=1.0).contains(&threshold)) {
            fail!(BadRequest, "`threshold` must be 0 to 1");
        }
        if self.labels.as_ref().is_some_and(Vec::is_empty) {
            fail!(BadRequest, "`labels` is empty, which would find nothing; leave it out to find everything");
        }
        Ok(())
    }
}

/// The saved presets, and the checks of a preset that need its detector.
pub struct Presets {
    pub store: Arc<Store>,
    pub detectors: Arc<Detectors>,
}

impl Presets {
    pub async fn find(&self, name: &str) -> Result<Preset> {
        let (store, name) = (self.store.clone(), name.to_owned());
        blocking(move || store.read(|db| Preset::find(db, &name))).await
    }

    pub async fn list(&self) -> Result<Vec<NamedPreset>> {
        let store = self.store.clone();
        let mut all = blocking(move || store.read(Preset::all)).await?;
        for named in &mut all {
            // A preset outlives its detector, and is then listed without a threshold.
            named.preset.threshold = self.threshold(&named.preset).await.ok();
        }
        Ok(all)
    }

    /// The preset's threshold, or else its detector's.
    pub async fn threshold(&self, preset: &Preset) -> Result<f64> {
        match preset.threshold {
            Some(threshold) => Ok(threshold),
            None => self.detectors.threshold(preset.model.as_deref()).await,
        }
    }

    /// As `Preset::check`, and also that its detector exists and has its labels.
    pub async fn check(&self, preset: &Preset) -> Result<()> {
        preset.check()?;
        self.detectors.stamp(preset.model.as_deref()).await?;
        self.detectors.check_labels(preset.model.as_deref(), preset.labels.as_deref()).await
    }

    pub async fn save(&self, name: String, preset: Preset) -> Result<NamedPreset> {
        check_is_users(checked_text("name", &name)?)?;
        self.check(&preset).await?;
        let (store, threshold) = (self.store.clone(), Some(self.threshold(&preset).await?));
        blocking(move || {
            store.write(|db| {
                Ok(db.execute("INSERT OR REPLACE INTO presets VALUES (?, ?)", params![name, Json(&preset)])?)
            })?;
            Ok(NamedPreset { name, builtin: false, preset: Preset { threshold, ..preset } })
        })
        .await
    }

    /// It blocks.
    pub fn delete(&self, name: &str) -> Result<()> {
        check_is_users(name)?;
        match self.store.write(|db| Ok(db.execute("DELETE FROM presets WHERE name = ?", [name])?))? {
            0 => fail!(NotFound, "there is no preset {name:?}"),
            _ => Ok(()),
        }
    }
}

fn check_is_users(name: &str) -> Result<()> {
    if Preset::is_built_in(name) {
        fail!(Conflict, "the preset {name:?} is built in; choose another name");
    }
    Ok(())
}
