//! A checkpoint's `config.json`, whichever version of `transformers` saved it.
//!
//! The networks read the keys of version 4, which the published checkpoints have, so later keys are moved to those.

use std::path::Path;

use candle_core::{Error, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

type Fields = Map<String, Value>;

/// A ResNet's stride where it has no dilation.
const PLAIN_STRIDE: u64 = 32;

pub fn read_config<T: DeserializeOwned>(folder: &Path) -> Result<T> {
    parse(in_published_form(super::read_json(folder, "config.json")?)?)
}

/// For the keys that mean the same in every architecture, so that an unknown one is not refused for its other keys.
pub fn read_shared_config<T: DeserializeOwned>(folder: &Path) -> Result<T> {
    parse(with_labels(super::read_json(folder, "config.json")?))
}

fn parse<T: DeserializeOwned>(config: Fields) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(config)).map_err(|error| Error::msg(format!("config.json: {error}")))
}

fn in_published_form(mut config: Fields) -> Result<Fields> {
    if config.get("architectures") == Some(&json!(["Sam2Model"])) {
        bail!("it was saved from Sam2Model, which leaves out the memory that propagation needs; save a Sam2VideoModel");
    }
    move_rope_theta(&mut config, "memory_attention_rope_theta", "axial")?;
    if let Some(Value::Object(text_config)) = config.get_mut("text_config") {
        move_rope_theta(text_config, "rope_theta", "default")?;
    }
    move_backbone(&mut config)?;
    Ok(with_labels(config))
}

/// The labels are left out where they have this default value.
fn with_labels(mut config: Fields) -> Fields {
    config.entry("id2label").or_insert_with(|| json!({ "0": "LABEL_0", "1": "LABEL_1" }));
    config
}

/// Another kind of rotation than `rope_type` has the same tensors, so it would load and answer wrongly.
fn move_rope_theta(config: &mut Fields, key: &str, rope_type: &str) -> Result<()> {
    let Some(Value::Object(mut parameters)) = config.remove("rope_parameters") else { return Ok(()) };
    if let Some(other) = parameters.get("rope_type").and_then(Value::as_str).filter(|other| *other != rope_type) {
        bail!("config.json: `rope_type` must be {rope_type}, not {other}");
    }
    if let Some(theta) = parameters.remove("rope_theta") {
        config.insert(key.to_owned(), theta);
    }
    Ok(())
}

fn move_backbone(config: &mut Fields) -> Result<()> {
    let Some(backbone) = config.remove("backbone_config").filter(Value::is_object) else { return Ok(()) };
    if backbone["model_type"] != "timm_backbone" {
        bail!("config.json: the backbone must be a timm_backbone, not {}", backbone["model_type"]);
    }
    let is_dilated = backbone["output_stride"].as_u64().is_some_and(|stride| stride != PLAIN_STRIDE);
    config.insert("backbone".to_owned(), backbone["backbone"].clone());
    config.insert("dilation".to_owned(), is_dilated.into());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(config: Value) -> Result<Fields> {
        in_published_form(serde_json::from_value(config).unwrap())
    }

    #[test]
    fn what_cannot_be_run_is_named() {
        for (config, cause) in [
            (json!({ "architectures": ["Sam2Model"] }), "Sam2VideoModel"),
            (json!({ "text_config": { "rope_parameters": { "rope_type": "yarn", "rope_theta": 1 } } }), "not yarn"),
            (json!({ "backbone_config": { "model_type": "resnet" } }), "timm_backbone"),
        ] {
            assert!(moved(config).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }

    #[test]
    fn a_dilated_backbone_and_unnamed_labels_are_recognized() {
        let backbone = json!({ "model_type": "timm_backbone", "backbone": "resnet101", "output_stride": 16 });
        assert_eq!(
            Value::Object(moved(json!({ "backbone_config": backbone, "dilation": null })).unwrap()),
            json!({ "backbone": "resnet101", "dilation": true, "id2label": { "0": "LABEL_0", "1": "LABEL_1" } })
        );
    }
}
