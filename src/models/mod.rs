//! Networks on candle, written over the layers in `nn`.

mod config;
pub mod detector;
pub mod detr;
mod mlp;
pub mod pixels;
mod placed_attention;
mod positions;
pub mod sam2;
pub mod vlm;

use std::path::Path;

use candle_core::{Error, Result};
use serde::de::DeserializeOwned;

use self::config::read_config;

/// Reads one of a checkpoint's JSON files.
pub fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let describe = |error: &dyn std::fmt::Display| Error::msg(format!("{name}: {error}"));
    let bytes = std::fs::read(folder.join(name)).map_err(|error| describe(&error))?;
    serde_json::from_slice(&bytes).map_err(|error| describe(&error))
}
