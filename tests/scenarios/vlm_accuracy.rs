//! Chat against Python `transformers`, from `tests/reference/smolvlm.py`.

use std::sync::{Arc, Mutex};

use framewire::app::App;

use crate::chat::inline;
use crate::support::*;

/// Feeds the model the reference's reply. Returns its own choice at each place, and how much of the prompt was cached.
async fn choices(app: &App, case: &Value) -> (Vec<Value>, usize) {
    let mut messages = case["messages"].clone();
    for part in
        messages.as_array_mut().unwrap().iter_mut().flat_map(|message| message["content"].as_array_mut().unwrap())
    {
        if let Some(name) = part["photo"].as_str() {
            *part = inline(&std::fs::read(photo(name)).unwrap(), if case["tiling"] == true { "high" } else { "auto" });
        }
    }
    let (expected, chosen) = (items(&case["output_ids"]).to_vec(), Arc::new(Mutex::new(Vec::new())));
    let (request, record) = (
        serde_json::from_value(json!({ "messages": messages, "max_tokens": expected.len() })).unwrap(),
        chosen.clone(),
    );
    let sampler = move |logits: &[f32]| {
        let mut chosen = record.lock().unwrap();
        chosen.push(json!((0..logits.len()).max_by(|a, b| logits[*a].total_cmp(&logits[*b]))));
        number(&expected[chosen.len() - 1]) as u32
    };
    let usage = app.chat.complete_with(request, Some(Box::new(sampler)), drop).await.unwrap().usage;
    assert_eq!(usage.prompt_tokens, items(&case["prompt_ids"]).len());
    (chosen.lock().unwrap().clone(), usage.prompt_tokens_details.cached_tokens)
}

#[tokio::test]
async fn f32_chooses_the_same_tokens_cold_and_from_the_caches() {
    let folder = tempfile::tempdir().unwrap();
    let app = app(folder.path(), &[("precision", "f32")]);
    for case in reference("smolvlm.json") {
        assert_eq!(choices(&app, &case).await.0, items(&case["output_ids"]), "{}", case["text"]);
        assert_eq!(
            choices(&app, &case).await,
            (items(&case["output_ids"]).to_vec(), items(&case["prompt_ids"]).len() - 1),
            "{}",
            case["text"]
        );
    }
}

#[tokio::test]
async fn the_default_precision_agrees_at_95_percent_of_positions() {
    let folder = tempfile::tempdir().unwrap();
    let (app, mut agreements) = (app(folder.path(), &[]), Vec::new());
    for case in reference("smolvlm.json") {
        agreements.extend(
            choices(&app, &case).await.0.iter().zip(items(&case["output_ids"])).map(|(ours, theirs)| ours == theirs),
        );
    }
    let agreed = agreements.iter().filter(|agrees| **agrees).count();
    println!("{agreed} of {} positions", agreements.len());
    assert!(agreed * 100 >= agreements.len() * 95, "{agreed} of {}", agreements.len());
}
