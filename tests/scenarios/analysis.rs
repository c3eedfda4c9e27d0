use loadtest::Socket;

use crate::support::*;

fn analyze(socket: &mut Socket, media: &str, options: Value) -> Value {
    socket.call(merged(json!({ "op": "analyze", "media": media, "preset": "fast" }), options)).unwrap()
}

#[test]
fn a_clip_gets_a_result_for_every_frame_stored_before_it_is_announced() {
    let server = server(&[]);
    let (media, mut socket) = (clips::drifting(&server), server.socket().unwrap());
    // Frame 24 is shown at exactly 1.001 s, and frame 48 at 2.002 s.
    let blocker = analyze(&mut socket, &media, json!({ "preset": "accurate" }));
    let queued = analyze(&mut socket, &media, json!({ "start": 1.001, "end": 2.002, "labels": ["person"] }));
    let topic = format!("job/{}", text(&queued["job"]));
    socket.subscribe(&topic).unwrap();
    socket.call(json!({ "op": "job.cancel", "job": blocker["job"] })).unwrap();
    let first = socket.receive_where(|event| event["type"] == "result").unwrap();
    assert_eq!(results(&server, &queued["layer"])[0]["objects"], first["objects"]);
    let events = socket.until_terminal("topic", topic).unwrap();
    assert_eq!(
        [&events[0]["state"], &events[1]["type"], &events[events.len() - 1]["type"]],
        ["queued", "started", "done"]
    );
    assert_eq!([&events[events.len() - 1]["done"], &events[events.len() - 1]["total"]], [24, 24]);

    let (stored, times) = (results(&server, &queued["layer"]), times(&server, &media));
    assert_eq!((stored.len(), events.iter().filter(|event| event["type"] == "result").count()), (24, 23));
    for (frame, result) in (24..).zip(&stored) {
        let [person] = items(&result["objects"]) else { panic!("{result}") };
        let source = if [24, 31, 38, 45, 47].contains(&frame) { "model" } else { "interpolated" };
        assert_eq!((number(&result["frame"]), number(&result["time"])), (frame as f64, times[frame]));
        assert_eq!((&person["track"], text(&person["source"])), (&json!(1), source));
        assert!((bounds(person)[0] - (16.0 + 2.0 * frame as f32)).abs() < 10.0, "{result}");
    }
    let layer = server.get_json(&format!("/v1/layers/{}", text(&queued["layer"]))).unwrap();
    assert_eq!((text(&layer["model"]["revision"]).len(), &layer["settings"]["stride"]), (40, &json!(7)));
    let thumbnail = server.get(&format!("/v1/layers/{}/tracks/1/thumbnail.jpg", text(&queued["layer"]))).unwrap();
    assert_eq!(image::load_from_memory(&thumbnail.body).unwrap().height().div_ceil(4), 40);
}

#[test]
fn pauses_and_crashes_change_nothing_in_the_results() {
    let mut server = server(&[]);
    let (media, mut socket) = (clips::drifting(&server), server.socket().unwrap());
    let [whole, broken] = [(); 2].map(|()| analyze(&mut socket, &media, json!({ "stride": 3, "threshold": 0.5 })));
    let topic = format!("job/{}", text(&broken["job"]));
    let wait_for_result = |socket: &mut Socket| {
        socket.subscribe(&topic).unwrap();
        socket.receive_where(|event| event["type"] == "result" && event["frame"].as_u64() > Some(2)).unwrap();
    };
    wait_for_result(&mut socket);
    socket.call(json!({ "op": "job.pause", "job": broken["job"] })).unwrap();
    server.crash_and_restart().unwrap();
    let paused = server.get_json(&format!("/v1/jobs/{}", text(&broken["job"]))).unwrap();
    assert_eq!(
        (text(&paused["state"]), number(&paused["done"])),
        ("paused", results(&server, &broken["layer"]).len() as f64)
    );
    socket = server.socket().unwrap();
    socket.call(json!({ "op": "job.resume", "job": broken["job"] })).unwrap();
    for _ in 0..2 {
        wait_for_result(&mut socket);
        server.crash_and_restart().unwrap();
        socket = server.socket().unwrap();
    }
    socket.follow_job(&broken["job"]).unwrap();
    assert_eq!(results(&server, &broken["layer"]), results(&server, &whole["layer"]));
}

#[test]
fn the_queue_is_reordered_edited_and_cleared_and_outlives_a_failure() {
    let folder = tempfile::tempdir().unwrap();
    let server = server(&[("import_folders", folder.path().to_str().unwrap())]);
    let (media, mut socket) = (clips::drifting(&server), server.socket().unwrap());
    std::fs::copy(photo("cat.png"), folder.path().join("cat.png")).unwrap();
    let doomed = server
        .send_json("POST", "/v1/imports", &json!({ "path": folder.path().join("cat.png") }))
        .unwrap()
        .json()
        .unwrap();
    let (cat, _) = server.upload(&photo("cat.png")).unwrap();
    server
        .send_json("PUT", "/v1/presets/tiny", &json!({ "short_side": 256, "stride": 50 }))
        .unwrap()
        .successful()
        .unwrap();

    socket.subscribe("jobs").unwrap();
    let long = analyze(&mut socket, &media, json!({ "preset": "accurate" }));
    let [edited, failing, last] =
        [&*media, text(&doomed["id"]), &cat].map(|media| analyze(&mut socket, media, json!({})));
    std::fs::remove_file(folder.path().join("cat.png")).unwrap();
    socket.call(json!({ "op": "job.move", "job": last["job"], "before": failing["job"] })).unwrap();
    socket.call(json!({ "op": "job.move", "job": edited["job"] })).unwrap();
    socket.call(json!({ "op": "job.update", "job": edited["job"], "preset": "tiny", "end": 1 })).unwrap();
    socket.receive_where(|event| event["type"] == "progress").unwrap();
    assert_eq!(
        socket.outcome(json!({ "op": "job.update", "job": long["job"], "preset": "fast" })).unwrap()["code"],
        "conflict"
    );
    assert_eq!(server.request("DELETE", &format!("/v1/media/{media}"), &[], ()).unwrap().status, 409);
    socket.call(json!({ "op": "job.cancel", "job": long["job"] })).unwrap();

    for (job, ending) in [(&long, "cancelled"), (&last, "done"), (&failing, "failed"), (&edited, "done")] {
        let terminal = socket.until_terminal("topic", "jobs").unwrap().pop().unwrap();
        assert_eq!((&terminal["job"], text(&terminal["type"])), (&job["job"], ending));
    }
    socket.call(json!({ "op": "jobs.clear" })).unwrap();
    assert_eq!(server.get_json("/v1/jobs").unwrap(), json!([]));
    assert!((1..96).contains(&results(&server, &long["layer"]).len()));
    assert_eq!(results(&server, &edited["layer"]).len(), 24);
    assert!(items(&results(&server, &last["layer"])[0]["objects"]).iter().any(|object| object["label"] == "cat"));

    for (options, cause) in [
        (json!({ "preset": "turbo" }), "tiny"),
        (json!({ "start": 5 }), "no frame"),
        (json!({ "stride": 0 }), "`stride`"),
        (json!({ "threshold": 2 }), "`threshold`"),
        (json!({ "labels": ["unicorn"] }), "unicorn"),
    ] {
        let refusal = socket.outcome(merged(json!({ "op": "analyze", "media": media }), options)).unwrap();
        assert!(refusal["code"] == "bad_request" && text(&refusal["message"]).contains(cause), "{refusal}");
    }
}

#[test]
fn the_command_does_the_same_without_a_server() {
    let server = server(&[]);
    let (media, mut socket) = (clips::drifting(&server), server.socket().unwrap());
    server
        .send_json("PUT", "/v1/presets/sparse", &json!({ "short_side": 256, "stride": 30 }))
        .unwrap()
        .successful()
        .unwrap();
    let queued = analyze(&mut socket, &media, json!({ "preset": "sparse" }));
    socket.follow_job(&queued["job"]).unwrap();
    let run = |file: &str| {
        let mut command = std::process::Command::new(BINARY);
        command
            .args(["analyze", file, "--preset", "sparse", "--output", "out.csv"])
            .env("FRAMEWIRE_DATA_DIR", server.data_dir());
        command.current_dir(server.scratch("")).output_in_time().unwrap().status.success()
    };
    std::fs::write(server.scratch("notes.txt"), "not a video").unwrap();
    assert!(run("clip.mp4") && !run("notes.txt"));
    let served = server.get(&format!("/v1/layers/{}/export?format=csv", text(&queued["layer"]))).unwrap().body;
    assert_eq!(std::fs::read_to_string(server.scratch("out.csv")).unwrap(), String::from_utf8(served).unwrap());
}

#[test]
#[ignore = "needs TEST_MEDIA_DIR"]
fn each_visit_of_a_person_is_one_track() {
    let server = server(&[]);
    let (media, _) = server.upload(&shared_media("scenes/one-by-one-person-detection.mp4")).unwrap();
    let mut socket = server.socket().unwrap();
    let queued = analyze(&mut socket, &media, json!({ "labels": ["person"] }));
    socket.follow_job(&queued["job"]).unwrap();
    let tracks = server.get_json(&format!("/v1/layers/{}/tracks", text(&queued["layer"]))).unwrap();
    let visits: Vec<_> = items(&tracks).iter().map(|track| (number(&track["first"]), number(&track["last"]))).collect();
    // A sheet of every 22nd frame shows six people, one after another.
    assert_eq!(visits.len(), 6, "{visits:?}");
}
