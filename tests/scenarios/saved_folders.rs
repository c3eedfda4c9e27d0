//! Folders as `transformers` 5 saves them, from `tests/reference/saved.py`, against the catalog's models.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use candle_core::{Device, Tensor, safetensors};
use framewire::models::detector::Detector;
use framewire::models::detr::Detr;
use framewire::models::sam2::{Prompt, Resolution, Sam2};
use tempfile::TempDir;

use crate::chat::{ask, inline};
use crate::support::*;

pub const SMOLVLM: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";
const WEIGHTS: &str = "model.safetensors";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference/saved").join(name)
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The saved files, with the published weights, which saving leaves as they are.
fn saved_folder(name: &str, published: &Path) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in fixture(name).read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    std::os::unix::fs::symlink(published.join(WEIGHTS).canonicalize().unwrap(), folder.path().join(WEIGHTS)).unwrap();
    folder
}

pub fn saved_smolvlm() -> TempDir {
    let published = weights(SMOLVLM);
    let folder = saved_folder("smolvlm", &published);
    let mut tokenizer = read_json(&published.join("tokenizer.json"));
    let mut changes = read_json(&fixture("smolvlm_tokenizer_changes.json"));
    changes["model"] = merged(tokenizer["model"].take(), changes["model"].take());
    std::fs::write(folder.path().join("tokenizer.json"), merged(tokenizer, changes).to_string()).unwrap();
    folder
}

fn picture(side: u32) -> image::RgbImage {
    reference_picture(&json!({ "photo": "coffee.png" })).render(side, side).unwrap()
}

#[test]
fn a_saved_detector_finds_the_same_objects_under_either_set_of_tensor_names() {
    let published = weights("facebook/detr-resnet-50");
    let [saved, renamed] = [(); 2].map(|()| saved_folder("detr", &published));
    let new_names = read_json(&fixture("detr_renames.json"));
    let tensors: HashMap<String, Tensor> = safetensors::load(published.join(WEIGHTS), &Device::Cpu)
        .unwrap()
        .into_iter()
        .map(|(name, tensor)| (new_names[name.as_str()].as_str().unwrap_or(&name).to_owned(), tensor))
        .collect();
    // Writing through the link would change the cached weights.
    std::fs::remove_file(renamed.path().join(WEIGHTS)).unwrap();
    safetensors::save(&tensors, renamed.path().join(WEIGHTS)).unwrap();

    let [expected, saved, renamed] = [published.as_path(), saved.path(), renamed.path()].map(|folder| {
        let model = Detr::load(folder, exact_precision()).unwrap();
        let found = model.find(&picture(320)).unwrap();
        found.iter().map(|found| (model.labels[found.class].clone(), found.score, found.bounds)).collect::<Vec<_>>()
    });
    assert!(expected.iter().any(|(_, score, _)| *score > 0.5), "{expected:?}");
    assert_eq!([&saved, &renamed], [&expected; 2]);
}

#[test]
fn a_saved_segmenter_follows_to_the_same_mask() {
    let published = weights("facebook/sam2.1-hiera-tiny");
    let saved = saved_folder("sam2", &published);
    let [expected, found] = [published.as_path(), saved.path()].map(|folder| {
        let model = Sam2::load(folder, exact_precision()).unwrap();
        let embedding = model.encode(&picture(512), Resolution::Draft).unwrap();
        let frame = model.frame(&embedding).unwrap();
        let cup = Prompt { points: Vec::new(), corners: Some([[0.28, 0.04], [0.69, 0.77]]) };
        let mut memory = model.anchor(&frame, &model.sight(&frame, &cup, None).unwrap()[0]).unwrap();
        model.follow(&frame, &mut memory).unwrap().mask.unwrap().logits
    });
    assert!(found == expected);
}

#[test]
fn a_saved_chat_model_reads_the_same_tiles_and_gives_the_same_answer() {
    let saved = saved_smolvlm();
    // A strip has few tiles, and how many depends on the processor's size.
    let mut strip = std::io::Cursor::new(Vec::new());
    image::imageops::crop_imm(&picture(512), 0, 96, 512, 128)
        .to_image()
        .write_to(&mut strip, image::ImageFormat::Png)
        .unwrap();
    // Both details mean tiles.
    let [expected, found] = [(SMOLVLM, "high"), (saved.path().to_str().unwrap(), "original")].map(|(model, detail)| {
        let server = server(&[("chat_model", model)]);
        let content = json!([inline(strip.get_ref(), detail), { "type": "text", "text": "What is this?" }]);
        let (answer, done) =
            ask(&mut server.socket().unwrap(), &[json!({ "role": "user", "content": content })], json!({}));
        assert_eq!(server.get_json(&format!("/v1/models/{model}")).unwrap()["id"], model);
        (answer, number(&done["usage"]["prompt_tokens"]))
    });
    assert!(expected.1 > 5.0 * 64.0, "{expected:?}");
    assert_eq!(found, expected);
}
