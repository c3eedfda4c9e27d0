//! Choosing a detector, and uploading one. `make test-exporters` has the real exporters.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use loadtest::Socket;

use crate::support::*;

/// The red plane's mean, where half of it is padding.
const LETTERBOXED_SCORE: f64 = (1.0 + 114.0 / 255.0) / 2.0;

fn analyze(socket: &mut Socket, media: &str, options: Value) -> Value {
    socket.outcome(merged(json!({ "op": "analyze", "media": media }), options)).unwrap()
}

/// The layer of an analysis, and the objects in its first frame.
fn found(server: &Server, media: &str, options: Value) -> (Value, Value) {
    let mut socket = server.socket().unwrap();
    let queued = analyze(&mut socket, media, options);
    assert_eq!(queued["type"], "done", "{queued}");
    socket.follow_job(&queued["job"]).unwrap();
    let layer = server.get_json(&format!("/v1/layers/{}", text(&queued["layer"]))).unwrap();
    (layer, results(server, &queued["layer"])[0]["objects"].clone())
}

#[test]
fn each_family_gets_its_own_input_and_gives_the_same_box() {
    let (server, files) = (server(&[]), OnnxFiles::write());
    let (media, _) = server.upload(&files.red_picture()).unwrap();
    let sigmoid = |logit: f64| 1.0 / (1.0 + (-logit).exp());
    for (file, query, kind, score) in [
        ("yolo", "", "yolo", LETTERBOXED_SCORE),
        ("yolo-nms", "", "yolo", LETTERBOXED_SCORE),
        ("yolo-dynamic", "", "yolo", 1.0),
        ("ultralytics-rt-detr", "", "rt-detr", 1.0),
        ("rf-detr", "", "rf-detr", sigmoid(2.0)),
        ("older-rf-detr", "?labels=cat,dog", "rf-detr", sigmoid((1.0 - 0.485) / 0.229)),
        ("transformers-rt-detr", "?labels=cat,dog", "rt-detr", sigmoid(1.0)),
        ("d-fine", "?labels=cat,dog", "rt-detr", 1.0),
        ("older-ultralytics-rt-detr", "", "rt-detr", 0.9),
    ] {
        let (status, detector) = files.put(&server, file, &format!("{file}{query}"));
        assert_eq!((status, &detector["kind"]), (200, &json!(kind)), "{file}: {detector}");
        let (layer, objects) = found(&server, &media, json!({ "model": file }));
        assert_eq!((&layer["model"]["name"], &layer["settings"]["threshold"]), (&json!(file), &detector["threshold"]));
        let [dog] = items(&objects) else { panic!("{file}: {objects}") };
        let is_in_place = bounds(dog).iter().zip([20.0_f32, 10.0, 100.0, 80.0]).all(|(a, b)| (a - b).abs() < 0.1);
        assert!(dog["label"] == "dog" && is_in_place && (number(&dog["score"]) - score).abs() < 0.005, "{file}: {dog}");
    }
}

#[test]
fn frames_that_are_run_together_each_keep_their_own_result() {
    let (server, files) = (server(&[]), OnnxFiles::write());
    let fading = "-f lavfi -i nullsrc=s=200x100,format=gbrp,geq=r=250-25*N:g=0:b=0 -frames:v 5 -c:v ffv1 {}";
    ffmpeg(fading, &[&server.scratch("a.mkv")]).unwrap();
    let (media, _) = server.upload(&server.scratch("a.mkv")).unwrap();
    files.put(&server, "yolo-dynamic", "mine");
    let (layer, _) = found(&server, &media, json!({ "model": "mine", "stride": 1 }));
    let reds = results(&server, &layer["id"]).into_iter().map(|result| number(&result["objects"][0]["score"]) * 255.0);
    // In the last frame, the graph's other box, of 0.6, is the likelier.
    assert_eq!(Vec::from_iter(reds.map(f64::round)), [250.0, 225.0, 200.0, 175.0, 153.0]);
}

#[test]
fn any_other_file_is_told_what_it_is_and_the_server_goes_on() {
    let (server, files) = (server(&[]), OnnxFiles::write());
    let whole = std::fs::read(files.path("yolo")).unwrap();
    std::fs::write(files.path("cut"), &whole[..whole.len() / 2]).unwrap();
    let mut cases = vec![
        ("red.png", "x", 415, "not in the ONNX format"),
        ("cut", "x", 415, "cut short"),
        ("segmenter", "x", 415, "\"segment\""),
        ("pose", "x", 415, "\"pose\""),
        ("classifier", "x", 415, "output0 [1, 3]"),
        ("softmax-detr", "x?labels=a,b", 415, "no object"),
        ("batched", "x", 415, "images [8, 3, 64, 64]"),
        ("external", "x", 415, "external data"),
        ("d-fine", "x", 400, "give its labels"),
        ("yolo", "x?labels=a,b,c", 400, "2 classes"),
        ("yolo-nms", "x?labels=a", 400, "2 classes"),
        ("yolo", "..%2Fx", 400, "name"),
    ];
    // Only Linux enforces the limit on memory.
    cases.extend(cfg!(target_os = "linux").then_some(("greedy", "x", 415, "memory")));
    for (file, name, expected_status, words) in cases {
        let (status, error) = files.put(&server, file, name);
        assert!(status == expected_status && text(&error["message"]).contains(words), "{file}: {status} {error}");
    }
    assert_eq!(file_count(&server.data_dir().join("detectors")), 0);
    assert_eq!(files.put(&server, "yolo", "x").0, 200);
}

#[test]
fn a_request_can_name_only_the_folders_in_the_settings() {
    let folder = weights("facebook/detr-resnet-50");
    let folder = folder.to_str().unwrap();
    for (listed, outcome) in [("", "failed"), (folder, "done")] {
        let server = server(&[("extra_detectors", listed)]);
        let (media, _) = server.upload(&photo("cat.png")).unwrap();
        assert_eq!(analyze(&mut server.socket().unwrap(), &media, json!({ "model": folder }))["type"], outcome);
    }
}

#[test]
fn an_upload_outlives_a_restart_and_its_labels_are_part_of_its_identity() {
    let (mut server, files) = (server(&[]), OnnxFiles::write());
    let (media, _) = server.upload(&files.red_picture()).unwrap();
    files.put(&server, "yolo", "mine");
    let preset = server.send_json("PUT", "/v1/presets/pets", &json!({ "short_side": 200, "model": "mine" })).unwrap();
    assert_eq!(preset.json().unwrap()["threshold"], 0.25);
    server.crash_and_restart().unwrap();
    let listed = server.get_json("/v1/detectors").unwrap();
    assert_eq!(json!([listed[0]["kind"], listed[0]["default"], listed[1]["name"]]), json!(["detr", true, "mine"]));
    assert_eq!(server.get_json("/v1/labels?model=mine").unwrap(), json!(["dog", "it's a cat"]));
    let (before, _) = found(&server, &media, json!({ "preset": "pets" }));

    files.put(&server, "yolo", "mine?labels=cat,wolf");
    let (after, objects) = found(&server, &media, json!({ "preset": "pets" }));
    assert!(objects[0]["label"] == "wolf" && before["model"]["revision"] != after["model"]["revision"]);
    assert_eq!(server.request("DELETE", "/v1/detectors/mine", &[], ()).unwrap().status, 204);
    let refused = analyze(&mut server.socket().unwrap(), &media, json!({ "preset": "pets" }));
    assert!(text(&refused["message"]).contains("no detector \"mine\""), "{refused}");
}

#[test]
fn a_waiting_job_fails_when_its_detector_is_replaced() {
    let (server, files) = (server(&[]), OnnxFiles::write());
    let (media, mut socket) = (clips::drifting(&server), server.socket().unwrap());
    files.put(&server, "yolo", "mine");
    let blocker = analyze(&mut socket, &media, json!({ "preset": "accurate" }));
    let waiting = analyze(&mut socket, &media, json!({ "model": "mine" }));
    socket.call(json!({ "op": "job.pause", "job": waiting["job"] })).unwrap();
    socket.call(json!({ "op": "job.cancel", "job": blocker["job"] })).unwrap();
    files.put(&server, "yolo-nms", "mine");
    socket.call(json!({ "op": "job.resume", "job": waiting["job"] })).unwrap();
    assert!(socket.follow_job(&waiting["job"]).unwrap_err().to_string().contains("replaced or deleted"));
}

#[test]
fn a_camera_follows_its_detectors_name_through_replacement_and_deletion() {
    let (server, files) = (server(&[]), OnnxFiles::write());
    let mut socket = server.socket().unwrap();
    files.put(&server, "yolo", "mine");
    assert_eq!(socket.call(json!({ "op": "live.open", "name": "door" })).unwrap()["threshold"], 0.8);
    let changed = socket.call(json!({ "op": "live.update", "name": "door", "model": "mine" })).unwrap();
    assert_eq!(json!([changed["model"], changed["threshold"]]), json!(["mine", 0.25]));
    socket.subscribe("live/door").unwrap();
    let mut frame = 0;
    let mut send_and_await = |socket: &mut Socket, kind: &str| {
        frame += 1;
        let image = BASE64_STANDARD.encode(clips::jpeg(0));
        socket
            .call(json!({ "op": "live.frame", "name": "door", "frame": frame, "time": frame, "image": image }))
            .unwrap();
        socket.receive_where(|event| event["type"] == kind).unwrap()
    };
    assert_eq!(send_and_await(&mut socket, "result")["objects"][0]["label"], "dog");

    files.put(&server, "yolo", "mine?labels=cat,wolf");
    assert_eq!(send_and_await(&mut socket, "result")["objects"][0]["label"], "wolf");
    assert!(text(&socket.receive_where(|event| event["type"] == "warning").unwrap()["message"]).contains("replaced"));

    socket.call(json!({ "op": "live.update", "name": "door", "labels": ["wolf"] })).unwrap();
    files.put(&server, "rf-detr", "mine");
    assert!(text(&send_and_await(&mut socket, "warning")["message"]).contains("replaced"));
    assert!(text(&socket.receive_where(|event| event["type"] == "warning").unwrap()["message"]).contains("no label"));
    assert_eq!(server.get_json("/v1/live").unwrap()[0]["threshold"], 0.5);
    socket.call(json!({ "op": "live.open", "name": "yard", "threshold": 0.8 })).unwrap();
    let updated = socket.call(json!({ "op": "live.update", "name": "yard", "model": "mine" })).unwrap();
    assert_eq!(updated["threshold"], 0.8, "it is the user's, though the default detector's is the same");

    server.request("DELETE", "/v1/detectors/mine", &[], ()).unwrap().successful().unwrap();
    assert!(text(&send_and_await(&mut socket, "warning")["message"]).contains("nothing is being detected"));
    socket.call(json!({ "op": "live.update", "name": "door", "record": true })).unwrap();
}

#[test]
fn the_command_line_takes_a_file_or_an_upload() {
    let (server, files) = (server(&[]), OnnxFiles::write());
    files.put(&server, "yolo", "mine?labels=cat,wolf");
    for (model, classes, label) in [
        (files.path("yolo"), None, "dog"),
        ("mine".into(), None, "wolf"),
        (files.path("d-fine"), Some("--classes=cat,fox"), "fox"),
    ] {
        let mut command = Command::new(BINARY);
        command.arg("analyze").arg(files.red_picture()).arg("--model").arg(model).args(classes);
        let output = command.env("FRAMEWIRE_DATA_DIR", server.data_dir()).output_in_time().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(label), "{output:?}");
    }
}
