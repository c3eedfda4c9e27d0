//! Chat against Python `transformers`, from `tests/reference/smolvlm.py`.

use std::sync::{Arc, Mutex};

use framewire::app::App;
use framewire::chat::ChatModel;
use framewire::protocol::Usage;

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
    let reply = items(&case["output_ids"]).iter().map(|id| number(id) as u32).collect();
    let (chosen, usage) = choices_along(app, messages, reply).await;
    assert_eq!(usage.prompt_tokens, items(&case["prompt_ids"]).len());
    (chosen.into_iter().map(Value::from).collect(), usage.prompt_tokens_details.cached_tokens)
}

async fn choices_along(app: &App, messages: Value, reply: Vec<u32>) -> (Vec<u32>, Usage) {
    let request = serde_json::from_value(json!({ "messages": messages, "max_tokens": reply.len() })).unwrap();
    let chosen = Arc::new(Mutex::new(Vec::new()));
    let record = chosen.clone();
    let sampler = move |logits: &[f32]| {
        let mut chosen = record.lock().unwrap();
        chosen.push((0..logits.len()).max_by(|a, b| logits[*a].total_cmp(&logits[*b])).unwrap() as u32);
        reply[chosen.len() - 1]
    };
    let usage = app.chat.complete_with(request, Some(Box::new(sampler)), drop).await.unwrap().usage;
    (chosen.lock().unwrap().clone(), usage)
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

/// Older keys and values are quantized, and only they hold these numbers.
#[tokio::test]
async fn the_default_precision_copies_from_far_back_cold_and_after_a_branch() {
    let folder = tempfile::tempdir().unwrap();
    let (app, mut random) = (app(folder.path(), &[]), fastrand::Rng::with_seed(1));
    let sentence = |gate| format!(" Gate {gate} has the code {}.", random.u32(10_000..100_000));
    let sentences: Vec<String> = (100..200).map(sentence).collect();
    let model = app.models.get::<ChatModel>(&app.chat.model_name).await.unwrap();
    for (kept, least_cached_tokens) in [(100, 0), (30, 320)] {
        let prompt = sentences[..kept].concat() + " Repeat this text.";
        let (start, copied) =
            (model.tokenize(&sentences[6..9].concat()).unwrap(), model.tokenize(&sentences[9..16].concat()).unwrap());
        let (chosen, usage) =
            choices_along(&app, json!([{ "role": "user", "content": prompt }]), [&start[..], &copied].concat()).await;
        let cached_tokens = usage.prompt_tokens_details.cached_tokens;
        let agreed = chosen[start.len()..].iter().zip(&copied).filter(|(ours, right)| ours == right).count();
        println!("{agreed} of {} positions", copied.len());
        assert!(agreed * 100 >= copied.len() * 95 && cached_tokens >= least_cached_tokens, "{agreed}, {cached_tokens}");
    }
}
