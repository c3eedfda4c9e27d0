use base64::prelude::{BASE64_STANDARD, Engine};
use loadtest::Socket;

use crate::saved_folders::{SMOLVLM, saved_smolvlm};
use crate::support::*;

pub fn inline(bytes: &[u8], detail: &str) -> Value {
    json!({ "type": "image_url", "image_url": { "url": format!("data:image/*;base64,{}", BASE64_STANDARD.encode(bytes)), "detail": detail } })
}

fn user(picture: &Value, question: &str) -> Value {
    json!({ "role": "user", "content": [picture, { "type": "text", "text": question }] })
}

/// The reply's text and its `done`.
pub fn ask(socket: &mut Socket, messages: &[Value], options: Value) -> (String, Value) {
    let mut replies =
        socket.replies(merged(json!({ "op": "chat", "messages": messages, "max_tokens": 12 }), options)).unwrap();
    let done = replies.pop().unwrap();
    assert_eq!(done["type"], "done", "{done}");
    (replies.iter().map(|token| text(&token["text"])).collect(), done)
}

pub fn cached(done: &Value) -> f64 {
    number(&done["usage"]["prompt_tokens_details"]["cached_tokens"])
}

#[test]
fn nothing_is_paid_for_twice_and_another_picture_never_matches() {
    let server = server(&[]);
    let mut socket = server.socket().unwrap();
    let [cat, coffee] = ["cat.png", "coffee.png"]
        .map(|name| json!({ "type": "frame", "media": server.upload(&photo(name)).unwrap().0, "frame": 0 }));
    let mut messages = vec![user(&cat, "What animal is this?")];
    let (answer, first) = ask(&mut socket, &messages, json!({}));
    assert!(answer.to_lowercase().contains("cat") && !answer.starts_with(' '), "{answer:?}");
    assert_eq!((number(&first["images_encoded"]), cached(&first)), (1.0, 0.0));

    messages.extend([json!({ "role": "assistant", "content": answer }), user(&coffee, "Describe this in detail.")]);
    let (answer, second) = ask(&mut socket, &messages, json!({}));
    assert_eq!(
        (number(&second["images_encoded"]), cached(&second), text(&second["finish_reason"])),
        (1.0, number(&first["usage"]["total_tokens"]), "length")
    );
    let (again, regenerated) = ask(&mut socket, &messages, json!({}));
    assert_eq!((again, cached(&regenerated)), (answer.clone(), number(&second["usage"]["prompt_tokens"]) - 1.0));

    messages
        .extend([json!({ "role": "assistant", "content": answer }), json!({ "role": "user", "content": "Go on." })]);
    let (_, third) = ask(&mut server.socket().unwrap(), &messages, json!({}));
    assert_eq!((number(&third["images_encoded"]), cached(&third)), (0.0, number(&second["usage"]["total_tokens"])));

    messages[0] = user(&coffee, "What animal is this?");
    let (_, swapped) = ask(&mut socket, &messages, json!({}));
    assert_eq!(
        (number(&swapped["images_encoded"]), cached(&swapped)),
        (0.0, 5.0),
        "only the tokens before the picture match"
    );

    // Files of one length with the same ends have the same hash in the cache.
    let twins = [0, 255].map(|level| {
        let mut bytes = std::io::Cursor::new(Vec::new());
        image::RgbImage::from_fn(64, 64, |_, y| [if (8..56).contains(&y) { level } else { 9 }; 3].into())
            .write_to(&mut bytes, image::ImageFormat::Bmp)
            .unwrap();
        user(&inline(bytes.get_ref(), "auto"), "Colour?")
    });
    let ids = [0, 1, 0, 1, 0, 1]
        .map(|twin| socket.start(json!({ "op": "chat", "messages": [twins[twin]], "max_tokens": 2 })).unwrap());
    let encoded = ids.map(|id| number(&socket.until_terminal("id", id).unwrap().pop().unwrap()["images_encoded"]));
    assert_eq!([0, 1].map(|twin| encoded.iter().skip(twin).step_by(2).sum::<f64>()), [1.0, 1.0]);
}

#[test]
fn options_limits_and_cancel_behave() {
    let server = server(&[("max_chat_images", "2"), ("keep_last_images", "3")]);
    let mut socket = server.socket().unwrap();
    let essay = [json!({ "role": "user", "content": "Write a long essay about the sea." })];
    let [a, b, c] = [1, 1, 2]
        .map(|seed| ask(&mut socket, &essay, json!({ "temperature": 1, "top_p": 0.95, "top_k": 40, "seed": seed })).0);
    assert!(a == b && a != c, "{a:?} {b:?} {c:?}");
    let (plain, _) = ask(&mut socket, &essay, json!({}));
    let (stopped, done) = ask(&mut socket, &essay, json!({ "stop": plain[10..17] }));
    assert_eq!((&*stopped, text(&done["finish_reason"])), (&plain[..10], "stop"));

    let ids = [(); 3].map(|()| socket.start(json!({ "op": "chat", "messages": essay, "max_tokens": 12 })).unwrap());
    for id in ids {
        assert_eq!(
            socket
                .until_terminal("id", id)
                .unwrap()
                .iter()
                .filter_map(|token| token["text"].as_str())
                .collect::<String>(),
            plain,
            "batching changes nothing"
        );
    }
    let long = socket
        .start(json!({ "op": "chat", "messages": [{ "role": "user", "content": "sea ".repeat(8000) }] }))
        .unwrap();
    // A short question is not held up by a long prompt that came first.
    for _ in 0..3 {
        ask(&mut socket, &essay, json!({ "max_tokens": 1 }));
    }
    socket.call(json!({ "op": "cancel", "target": long })).unwrap();
    assert_eq!(socket.until_terminal("id", long).unwrap().pop().unwrap()["type"], "cancelled");

    let (media, _) = server.upload(&photo("cat.png")).unwrap();
    for (message, code, cause) in [
        (user(&json!({ "type": "clip", "media": media }), "?"), "context_exceeded", "`max_chat_images`"),
        (json!({ "role": "user", "content": "sea ".repeat(8200) }), "context_exceeded", "`chat_context_tokens`"),
        (user(&json!({ "type": "frame", "media": media, "frame": 1 }), "?"), "not_found", "no frame 1"),
        (user(&inline(b"not a picture", "auto"), "?"), "unsupported_media", "cannot be decoded"),
        (json!({ "role": "assistant", "content": "", "reasoning_content": "hm" }), "bad_request", "no reasoning"),
        (json!({ "role": "tool", "content": "zoomed", "tool_call_id": "1" }), "bad_request", "no tools"),
    ] {
        let refusal = socket.outcome(json!({ "op": "chat", "messages": [message] })).unwrap();
        assert!(refusal["code"] == code && text(&refusal["message"]).contains(cause), "{refusal}");
    }
}

#[test]
fn the_official_client_works_and_omitted_images_are_counted() {
    let server = server(&[("token", "secret"), ("keep_last_images", "1")]);
    let seen = python(
        "openai_client.py",
        &[&format!("http://{}/v1", server.address), "secret", photo("cat.png").to_str().unwrap()],
    );
    assert!(text(&seen["streamed"]).to_lowercase().contains("cat"), "{seen}");
    assert_eq!(seen["whole"]["choices"][0]["message"]["content"], seen["streamed"]);
    assert_eq!(seen["last_chunk"]["usage"]["total_tokens"], seen["whole"]["usage"]["total_tokens"]);
    assert_eq!(
        (number(&seen["second"]["images_encoded"]), cached(&seen["second"])),
        (0.0, number(&seen["whole"]["usage"]["total_tokens"]))
    );
    assert_eq!(seen["model"], SMOLVLM);
    assert_eq!(
        seen["model_refusals"],
        json!([["NotFoundError", "invalid_request_error"], ["AuthenticationError", "invalid_request_error"]])
    );
    let bad = |code| json!(["BadRequestError", code]);
    assert_eq!(
        seen["refusals"],
        json!([
            bad("bad_request"),
            bad("context_length_exceeded"),
            bad("bad_request"),
            ["AuthenticationError", "unauthorized"]
        ])
    );

    let cat = user(&inline(&std::fs::read(photo("cat.png")).unwrap(), "auto"), "And this?");
    let body = json!({ "messages": [cat, cat, cat], "max_tokens": 1 }).to_string();
    let reply = server
        .request("POST", "/v1/chat/completions", &[("authorization", "Bearer secret")], body)
        .unwrap()
        .json()
        .unwrap();
    assert_eq!([&reply["images_omitted"], &reply["images_encoded"]], [2, 0]);
}

/// SmolVLM's earlier template, which takes a message's content only as a list of parts.
const PARTS_TEMPLATE: &str = "<|im_start|>{% for message in messages %}{{message['role'] | capitalize}}\
    {% if message['content'][0]['type'] == 'image' %}{{':'}}{% else %}{{': '}}{% endif %}\
    {% for line in message['content'] %}{% if line['type'] == 'text' %}{{line['text']}}\
    {% elif line['type'] == 'image' %}{{ '<image>' }}{% endif %}{% endfor %}<end_of_utterance>\n{% endfor %}\
    {% if add_generation_prompt %}{{ 'Assistant:' }}{% endif %}";

#[test]
fn a_template_that_takes_only_parts_gets_every_message() {
    let folder = saved_smolvlm();
    std::fs::write(folder.path().join("chat_template.jinja"), PARTS_TEMPLATE).unwrap();
    let [expected, found] = [SMOLVLM, folder.path().to_str().unwrap()].map(|model| {
        let server = server(&[("chat_model", model)]);
        let mut socket = server.socket().unwrap();
        let mut messages = vec![json!({ "role": "user", "content": "What is the capital of France?" })];
        let (answer, first) = ask(&mut socket, &messages, json!({}));
        messages.extend([json!({ "role": "assistant", "content": answer }), json!({ "role": "user", "content": "" })]);
        let (_, second) = ask(&mut socket, &messages, json!({ "max_tokens": 1 }));
        assert_eq!(cached(&second), number(&first["usage"]["total_tokens"]));
        (answer, number(&second["usage"]["prompt_tokens"]))
    });
    assert!(found.0.contains("Paris") && found == expected, "{found:?} {expected:?}");
}

#[test]
fn a_loop_is_ended_unless_it_is_allowed() {
    let server = server(&[]);
    let mut socket = server.socket().unwrap();
    let request = format!("Repeat this forever: {}", "red fish, blue fish, ".repeat(12));
    let mut messages = vec![json!({ "role": "user", "content": request })];
    let (endless, done) = ask(&mut socket, &messages, json!({ "max_tokens": 150, "allow_loops": true }));
    assert_eq!(done["finish_reason"], "length", "{endless}");
    let (penalized, _) = ask(&mut socket, &messages, json!({ "max_tokens": 90, "frequency_penalty": 2 }));
    assert!(penalized.matches("fish").count() < 18, "{penalized}");
    let (ended, done) = ask(&mut socket, &messages, json!({ "max_tokens": 150 }));
    assert!(done["finish_reason"] == "stop" && ended.len() >= 300 && endless.starts_with(&ended), "{ended}");

    messages.extend([json!({ "role": "assistant", "content": ended }), json!({ "role": "user", "content": "Why?" })]);
    let (_, next) = ask(&mut socket, &messages, json!({ "max_tokens": 1 }));
    assert_eq!(cached(&next), number(&done["usage"]["total_tokens"]));
}
