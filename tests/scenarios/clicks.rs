use crate::support::*;

fn click(media: &str, more: Value) -> Value {
    merged(json!({ "op": "suggest", "media": media, "frame": 0, "points": [{ "x": 290, "y": 140, "label": 1 }] }), more)
}

fn outline(replies: &[Value]) -> Vec<String> {
    replies
        .iter()
        .map(|reply| {
            if reply["type"] == "mask" {
                format!("{} {}", text(&reply["stage"]), reply["rank"])
            } else {
                text(&reply["type"]).to_owned()
            }
        })
        .collect()
}

#[test]
fn a_draft_comes_first_and_only_for_a_frame_not_yet_encoded() {
    let server = server(&[]);
    let (id, _) = server.upload(&photo("coffee.png")).unwrap();
    let mut socket = server.socket().unwrap();
    assert_eq!(socket.subscribe("models").unwrap()["recovered"], false);
    let cold = socket.replies(click(&id, json!({}))).unwrap();
    assert_eq!(outline(&cold), ["draft 0", "final 0", "done"]);
    let model_events = socket.until_terminal("topic", "models").unwrap();
    assert_eq!([&model_events[0]["type"], &model_events[model_events.len() - 2]["stage"]], ["snapshot", "load"]);

    let warm = socket.replies(click(&id, json!({ "candidates": 3, "tolerance": 0 }))).unwrap();
    assert_eq!(outline(&warm), ["final 0", "final 1", "final 2", "done"]);
    assert!(warm[..3].is_sorted_by_key(|mask| -number(&mask["score"])));
    assert!(mask_iou(&runs(&warm[0]["rle"]), &runs(&cold[1]["rle"])) > 0.999);
    for mask in &warm[..3] {
        let ring_area = |ring: &Value| {
            let corners: Vec<_> =
                items(ring).chunks(2).map(|corner| (number(&corner[0]), number(&corner[1]))).collect();
            corners.iter().zip(corners.iter().cycle().skip(1)).map(|(a, b)| a.0 * b.1 - b.0 * a.1).sum::<f64>().abs()
                / 2.0
        };
        let area: f64 = items(&mask["polygons"])
            .iter()
            .map(|piece| ring_area(&piece["outer"]) - items(&piece["holes"]).iter().map(ring_area).sum::<f64>())
            .sum();
        assert_eq!((area, json!(runs(&mask["rle"]).bounds())), (number(&mask["area"]), mask["box"].clone()));
    }

    let (prepared, _) = server.upload(&photo("cat.png")).unwrap();
    socket.call(json!({ "op": "prepare", "media": prepared, "frame": 0 })).unwrap();
    let on_the_edge = json!({ "points": [{ "x": 451, "y": 300, "label": 1 }] });
    assert_eq!(outline(&socket.replies(click(&prepared, on_the_edge)).unwrap()), ["final 0", "done"]);
}

#[test]
fn a_newer_hover_or_a_cancel_ends_the_older_request() {
    let server = server(&[]);
    let (id, _) = server.upload(&photo("coffee.png")).unwrap();
    let mut socket = server.socket().unwrap();
    let ids = [json!("hover"), json!("other"), json!("hover")]
        .map(|slot| socket.start(click(&id, json!({ "slot": slot, "draft": false }))).unwrap());
    socket.call(json!({ "op": "cancel", "target": ids[1] })).unwrap();
    let endings = ids.map(|id| outline(&socket.until_terminal("id", id).unwrap()).join(", "));
    assert_eq!(endings, ["cancelled", "cancelled", "final 0, done"]);
}

#[test]
fn a_closed_socket_gives_up_its_requests() {
    let server = server(&[("max_model_requests", "1")]);
    let (id, _) = server.upload(&photo("coffee.png")).unwrap();
    let (mut leaving, mut staying) = (server.socket().unwrap(), server.socket().unwrap());
    staying.subscribe("models").unwrap();
    leaving.start(click(&id, json!({}))).unwrap();
    staying.receive_where(|event| event["type"] == "progress").unwrap();
    assert_eq!(staying.outcome(click(&id, json!({}))).unwrap()["code"], "overloaded");
    leaving.stream.close(None).unwrap();
    while leaving.stream.read().is_ok() {}
    staying.call(click(&id, json!({}))).unwrap();
}

#[test]
fn bad_prompts_are_refused_before_any_model_is_needed() {
    let no_weights = tempfile::tempdir().unwrap();
    let server = server(&[("segment_model", no_weights.path().to_str().unwrap())]);
    let (id, _) = server.upload(&photo("coffee.png")).unwrap();
    let mut socket = server.socket().unwrap();
    for (change, code, cause) in [
        (json!({ "points": [] }), "bad_request", "empty"),
        (json!({ "points": [{ "x": 600.5, "y": 1, "label": 1 }] }), "bad_request", "outside the 600x400"),
        (json!({ "points": [{ "x": 1, "y": 1, "label": 2 }] }), "bad_request", "`label`"),
        (json!({ "box": [50, 50, 10, 90] }), "bad_request", "x0 < x1"),
        (json!({ "candidates": 4 }), "bad_request", "`candidates`"),
        (json!({ "tolerance": -1 }), "bad_request", "`tolerance`"),
        (json!({ "frame": 1 }), "not_found", "no frame 1"),
        (json!({ "media": "none" }), "not_found", "no media"),
        (json!({}), "internal", "config.json"),
    ] {
        let failure = socket.outcome(click(&id, change)).unwrap();
        assert!(failure["code"] == code && text(&failure["message"]).contains(cause), "{failure}");
    }
}
