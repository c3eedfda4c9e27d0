//! Several people edit one item, and each undoes only their own work.

use loadtest::Socket;

use crate::support::*;

/// The socket of a browser that has opened the web app, and its cookie.
fn browser(server: &Server) -> (Socket, String) {
    let cookie = server.get("/").unwrap().header("set-cookie").split(';').next().unwrap().to_owned();
    (server.socket_as(&[("cookie", &cookie)]).unwrap(), cookie)
}

fn layer_on_a_clip(server: &Server) -> (String, Value) {
    clips::plain(&server.scratch("clip.mp4"));
    let (media, _) = server.upload(&server.scratch("clip.mp4")).unwrap();
    let layer =
        server.socket().unwrap().call(json!({ "op": "layer.create", "media": media, "name": "a" })).unwrap()["layer"]
            .take();
    (media, layer)
}

fn draw(socket: &mut Socket, layer: &Value, frame: u32, subject: Value) {
    socket
        .call(merged(json!({ "op": "object.set", "layer": layer, "frame": frame, "box": [0, 0, 9, 9] }), subject))
        .unwrap();
}

/// Each object as its frame and track.
fn places(results: impl IntoIterator<Item = Value>) -> Value {
    let of_frame = |result: Value| {
        Vec::from_iter(items(&result["objects"]).iter().map(|object| json!([result["frame"], object["track"]])))
    };
    results.into_iter().flat_map(of_frame).collect()
}

#[test]
fn undo_is_the_callers_own_and_is_refused_under_anothers_later_edit() {
    let server = server(&[]);
    let ((media, layer), (mut first, cookie), (mut second, _)) =
        (layer_on_a_clip(&server), browser(&server), browser(&server));
    let step = |socket: &mut Socket, op: &str| socket.outcome(json!({ "op": op, "media": media })).unwrap();
    let state = || places(results(&server, &layer));
    draw(&mut first, &layer, 0, json!({ "label": "cat" }));
    draw(&mut first, &layer, 1, json!({ "track": 1 }));
    draw(&mut second, &layer, 2, json!({ "track": 1 }));
    draw(&mut second, &layer, 3, json!({ "label": "dog" }));
    assert_eq!(step(&mut server.socket().unwrap(), "undo")["code"], "conflict", "a program has made no edit");

    assert_eq!(step(&mut first, "undo")["description"], "Draw track 1 on frame 1");
    assert_eq!(state(), json!([[0, 1], [2, 1], [3, 2]]));
    let refusal = step(&mut first, "undo");
    assert!(
        refusal["code"] == "conflict" && text(&refusal["message"]).contains("Draw track 1 on frame 2"),
        "{refusal}"
    );

    draw(&mut second, &layer, 4, json!({ "track": 2 }));
    let history = server.request("GET", &format!("/v1/media/{media}/history"), &[("cookie", &cookie)], ()).unwrap();
    assert_eq!(
        history.json().unwrap(),
        json!({ "undo": "Draw track 1 on frame 0", "redo": "Draw track 1 on frame 1" })
    );
    assert_eq!([(); 3].map(|()| step(&mut second, "undo")["type"].take()), ["done"; 3]);
    step(&mut first, "undo");
    assert_eq!((state(), step(&mut second, "redo")["code"].take()), (json!([]), json!("conflict")));
    step(&mut first, "redo");
    step(&mut second, "redo");
    assert_eq!(state(), json!([[0, 1], [2, 1]]));
}

#[test]
fn an_exclusion_stays_on_its_own_objects_through_splits_merges_and_a_new_note() {
    let server = server(&[]);
    let ((media, layer), mut socket) = (layer_on_a_clip(&server), server.socket().unwrap());
    for (track, frames) in [(1, 0..4), (2, 3..6)] {
        draw(&mut socket, &layer, frames.start, json!({ "label": "cat" }));
        frames.skip(1).for_each(|frame| draw(&mut socket, &layer, frame, json!({ "track": track })));
    }
    let exported = || {
        let lines = server.get(&format!("/v1/layers/{}/export?format=jsonl", text(&layer))).unwrap().body;
        places(serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap))
    };
    let (route, remark) =
        (format!("/v1/media/{media}/annotations"), json!({ "kind": "exclude", "first": 0, "last": 29, "track": 1 }));
    let id = server.send_json("POST", &route, &remark).unwrap().json().unwrap()["id"].take();
    let change_note = || {
        let shown = json!({ "note": "glare", "track": server.get_json(&route).unwrap()[0]["track"] });
        server
            .send_json("PUT", &format!("{route}/{}", text(&id)), &merged(remark.clone(), shown))
            .unwrap()
            .successful()
            .unwrap();
    };
    socket.call(json!({ "op": "track.split", "layer": layer, "track": 1, "frame": 2 })).unwrap();
    change_note();
    assert_eq!(exported(), json!([[3, 2], [4, 2], [5, 2]]));

    let merge = socket.call(json!({ "op": "track.merge", "layer": layer, "tracks": [1, 3], "into": 2 })).unwrap();
    change_note();
    assert_eq!((exported(), &merge["dropped"]), (json!([[3, 2], [4, 2], [5, 2]]), &json!(1)));
    assert_eq!(results(&server, &layer).len(), 6);
    draw(&mut socket, &layer, 20, json!({ "track": 2 }));
    assert_eq!(exported(), json!([[3, 2], [4, 2], [5, 2]]), "the exclusion names this track and frame");
}

#[test]
fn a_cancelled_analysis_says_that_it_is_incomplete_and_goes_on_to_the_same_results() {
    let server = server(&[]);
    let (media, mut socket) = (clips::drifting(&server), server.socket().unwrap());
    server.send_json("PUT", "/v1/presets/small", &json!({ "short_side": 200, "stride": 4 })).unwrap();
    let [whole, stopped] =
        [(); 2].map(|()| socket.call(json!({ "op": "analyze", "media": media, "preset": "small" })).unwrap());
    socket.subscribe(&format!("job/{}", text(&stopped["job"]))).unwrap();
    socket.receive_where(|event| event["type"] == "result").unwrap();
    socket.call(json!({ "op": "job.cancel", "job": stopped["job"] })).unwrap();
    socket.call(json!({ "op": "jobs.clear" })).unwrap();

    let route = format!("/v1/layers/{}", text(&stopped["layer"]));
    let incomplete = json!({ "done": results(&server, &stopped["layer"]).len(), "total": 96, "active": false });
    let export = server.get(&format!("{route}/export?format=coco")).unwrap();
    assert_eq!(
        [&server.get_json(&route).unwrap()["incomplete"], &export.json().unwrap()["info"]["incomplete"]],
        [&incomplete; 2]
    );
    assert!(export.header("content-disposition").contains(".partial."));

    let go_on = json!({ "op": "layer.continue", "layer": stopped["layer"] });
    let continued = socket.call(go_on.clone()).unwrap();
    socket.follow_job(&continued["jobs"][0]).unwrap();
    assert_eq!(results(&server, &stopped["layer"]), results(&server, &whole["layer"]));
    assert_eq!(
        (server.get_json(&route).unwrap()["incomplete"].take(), socket.outcome(go_on).unwrap()["code"].take()),
        (Value::Null, json!("conflict"))
    );
}
