//! Edits, their history, and exports.

use loadtest::Socket;

use crate::support::*;

struct Review {
    server: Server,
    socket: Socket,
    media: String,
    layer: Value,
}

impl Review {
    /// Ten frames of which the first six are analysed: a person as track 1 or 2, and a cat as the other.
    fn start() -> (Self, u64, u64) {
        let server = server(&[]);
        let arguments = "-i {} -i {} -filter_complex [0]scale=240:240[a];[1]scale=360:240[b];[a][b]hstack,loop=9:1,setpts=N/10/TB -r 10 -pix_fmt yuv420p {}";
        ffmpeg(arguments, &[&photo("astronaut.png"), &photo("cat.png"), &server.scratch("clip.mp4")]).unwrap();
        let ((media, _), mut socket) = (server.upload(&server.scratch("clip.mp4")).unwrap(), server.socket().unwrap());
        let queued = socket.call(json!({ "op": "analyze", "media": media, "preset": "fast", "stride": 5, "end": 0.6, "labels": ["person", "cat"] })).unwrap();
        socket.follow_job(&queued["job"]).unwrap();
        let objects = results(&server, &queued["layer"])[0]["objects"].clone();
        let track =
            |label| items(&objects).iter().find(|object| object["label"] == label).unwrap()["track"].as_u64().unwrap();
        (Self { server, socket, media, layer: queued["layer"].clone() }, track("person"), track("cat"))
    }

    fn edit(&mut self, op: &str, fields: Value) -> Value {
        self.socket.outcome(merged(json!({ "op": op, "layer": self.layer }), fields)).unwrap()
    }

    fn annotate(&self, remark: Value) -> loadtest::Response {
        self.server.send_json("POST", &format!("/v1/media/{}/annotations", self.media), &remark).unwrap()
    }

    fn state(&self) -> (Vec<Value>, Value) {
        (
            results(&self.server, &self.layer),
            self.server.get_json(&format!("/v1/media/{}/annotations", self.media)).unwrap(),
        )
    }

    fn tracks(&self) -> Vec<Value> {
        let tracks = self.server.get_json(&format!("/v1/layers/{}/tracks", text(&self.layer))).unwrap();
        items(&tracks)
            .iter()
            .map(|track| json!([track["track"], track["label"], track["name"], track["spans"]]))
            .collect()
    }
}

#[test]
fn every_edit_is_undone_and_redone_across_a_restart() {
    let (mut review, person, cat) = Review::start();
    let mut states = vec![review.state()];
    review
        .annotate(json!({ "kind": "event", "label": "waves", "first": 4, "last": 5, "track": person }))
        .successful()
        .unwrap();
    assert_eq!(review.edit("layer.delete", json!({}))["code"], "conflict");
    states.push(review.state());
    for (op, fields) in [
        ("track.update", json!({ "track": person, "name": "Eileen", "label": "pilot" })),
        ("track.split", json!({ "track": person, "frame": 3 })),
        ("object.delete", json!({ "track": cat, "frame": 4 })),
        ("object.set", json!({ "track": cat, "frame": 8, "box": [1, 2, 30, 40] })),
        ("track.merge", json!({ "tracks": [3], "into": cat })),
        ("object.set", json!({ "track": person, "frame": 0, "box": [5, 5, 50, 50] })),
        ("object.set", json!({ "label": "cup", "frame": 1, "box": [5, 5, 9, 9] })),
        ("track.delete", json!({ "track": 4 })),
    ] {
        assert_eq!(review.edit(op, fields)["type"], "done", "{op}");
        assert_ne!(states.last(), Some(&review.state()), "{op}");
        states.push(review.state());
    }
    let mut expected = [json!([person, "pilot", "Eileen", [[0, 2]]]), json!([cat, "cat", null, [[0, 5], [8, 8]]])];
    expected.sort_by_key(|track| track[0].as_u64());
    assert_eq!(review.tracks(), expected);
    assert_eq!(review.state().1[0]["track"], cat, "the annotation follows its object");
    for (op, fields, code) in [
        ("track.update", json!({ "track": 3, "name": "merged away" }), "not_found"),
        ("track.split", json!({ "track": person, "frame": 5 }), "bad_request"),
        ("object.set", json!({ "track": cat, "frame": 0, "box": [0, 0, 601, 9] }), "bad_request"),
        ("object.set", json!({ "track": cat, "label": "dog", "frame": 0, "box": [0, 0, 9, 9] }), "bad_request"),
        ("object.delete", json!({ "track": person, "frame": 5 }), "not_found"),
        ("layer.delete", json!({}), "conflict"),
    ] {
        assert_eq!(review.edit(op, fields)["code"], code, "{op}");
    }

    review.server.crash_and_restart().unwrap();
    review.socket = review.server.socket().unwrap();
    for (op, expected) in
        [("undo", states.iter().rev().skip(1).collect::<Vec<_>>()), ("redo", states.iter().skip(1).collect())]
    {
        for state in expected {
            review.socket.call(json!({ "op": op, "media": review.media })).unwrap();
            assert_eq!(review.state(), *state, "{op}");
        }
        assert_eq!(review.socket.outcome(json!({ "op": op, "media": review.media })).unwrap()["code"], "conflict");
    }
    let delete =
        |query| review.server.request("DELETE", &format!("/v1/media/{}{query}", review.media), &[], ()).unwrap().status;
    assert_eq!([delete(""), delete("?force=true")], [409, 204]);
}

#[test]
fn twenty_four_simultaneous_edits_all_land_and_reach_a_viewer_in_order() {
    let server = server(&[]);
    let (media, _) = server.upload(&photo("cat.png")).unwrap();
    let mut viewer = server.socket().unwrap();
    let layer = viewer.call(json!({ "op": "layer.create", "media": media, "name": "Boxes" })).unwrap()["layer"].take();
    viewer.subscribe(&format!("media/{media}")).unwrap();
    let barrier = std::sync::Barrier::new(24);
    // All are open first, so that no failure can leave the barrier short.
    let sockets = [(); 24].map(|()| server.socket().unwrap());
    std::thread::scope(|scope| {
        for (editor, mut socket) in sockets.into_iter().enumerate() {
            let barrier = &barrier;
            let edit = json!({ "op": "object.set", "layer": layer, "frame": 0, "label": format!("{editor}"), "box": [editor, 0, 99, 99] });
            scope.spawn(move || {
                barrier.wait();
                socket.call(edit).unwrap();
            });
        }
    });
    let tracks: Vec<_> =
        items(&results(&server, &layer)[0]["objects"]).iter().map(|object| number(&object["track"]) as u32).collect();
    assert_eq!(tracks, (1..=24).collect::<Vec<_>>());
    for revision in 2..=25 {
        assert_eq!(viewer.receive().unwrap()["revision"], revision);
    }
    let renames: Vec<_> = (0..20)
        .map(|name| {
            viewer
                .start(json!({ "op": "track.update", "layer": layer, "track": 1, "name": format!("{name}") }))
                .unwrap()
        })
        .collect();
    let revisions: Vec<_> =
        renames.into_iter().map(|id| number(&viewer.until_terminal("id", id).unwrap()[0]["revision"])).collect();
    assert!(revisions.is_sorted(), "one socket's edits land in the order sent: {revisions:?}");
}

#[test]
fn work_on_a_source_that_changed_is_kept_and_marked_stale() {
    let folder = tempfile::tempdir().unwrap();
    let (server, path) = (server(&[("import_folders", folder.path().to_str().unwrap())]), folder.path().join("a.png"));
    std::fs::copy(photo("cat.png"), &path).unwrap();
    let media = server.send_json("POST", "/v1/imports", &json!({ "path": path })).unwrap().json().unwrap()["id"].take();
    let (mut socket, route) = (server.socket().unwrap(), format!("/v1/media/{}", text(&media)));
    let layer = socket.call(json!({ "op": "layer.create", "media": media, "name": "Boxes" })).unwrap()["layer"].take();
    let edit = json!({ "op": "object.set", "layer": layer, "frame": 0, "label": "cat", "box": [0, 0, 99, 99] });
    socket.call(edit.clone()).unwrap();
    server
        .send_json(
            "POST",
            &format!("{route}/annotations"),
            &json!({ "kind": "custom", "label": "a", "first": 0, "last": 0 }),
        )
        .unwrap();
    let staleness = || {
        ["layers", "annotations"].map(|list| server.get_json(&format!("{route}/{list}")).unwrap()[0]["stale"] == true)
    };
    assert_eq!(staleness(), [false; 2]);

    std::fs::remove_file(&path).unwrap();
    assert_eq!(staleness(), [true; 2]);
    std::fs::copy(photo("coffee.png"), &path).unwrap();
    assert_eq!((staleness(), results(&server, &layer).len()), ([true; 2], 1));
    assert_eq!(socket.outcome(edit).unwrap()["code"], "conflict");
    assert_eq!(server.get(&format!("/v1/layers/{}/export?format=yolo", text(&layer))).unwrap().status, 409);
}

#[test]
fn exports_load_in_the_fields_own_tools_with_edits_and_exclusions_applied() {
    const FORMULA: &str = "=SUM(1,\"2\")\n# x: y";
    let (mut review, person, cat) = Review::start();
    review.edit("track.update", json!({ "track": cat, "label": FORMULA, "name": "@Chelsea" }));
    review.edit("object.set", json!({ "track": cat, "frame": 0, "box": [60, 24, 180, 72] }));
    review.edit("object.delete", json!({ "track": cat, "frame": 5 }));
    let mask = framewire::mask::Runs::from_logits(&[1.0, -1.0, -1.0, -1.0], 2, (600, 240));
    review.edit("object.set", json!({ "label": "corner", "frame": 9, "rle": mask.to_rle() }));
    review.annotate(json!({ "kind": "exclude", "label": "+blur", "first": 1, "last": 4 })).successful().unwrap();
    review
        .annotate(json!({ "kind": "exclude", "label": "", "first": 0, "last": 9, "track": person }))
        .successful()
        .unwrap();
    assert_eq!(review.annotate(json!({ "kind": "event", "label": "late", "first": 0, "last": 10 })).status, 400);

    for format in ["coco", "mot", "yolo", "jsonl", "csv", "tracks_csv", "annotations_csv"] {
        let export = review
            .server
            .get(&format!("/v1/layers/{}/export?format={format}", text(&review.layer)))
            .unwrap()
            .successful()
            .unwrap();
        std::fs::write(review.server.scratch(format), export.body).unwrap();
    }
    let seen = python("exports/load.py", &[review.server.scratch("").to_str().unwrap()]);
    // Frame 5 was analysed and is empty now. Frames 6 to 8 were never analysed.
    assert_eq!(seen["coco_images"], json!([0, 5, 9]));
    assert_eq!(
        seen["coco"],
        json!([[0, cat, FORMULA, [60.0, 24.0, 120.0, 48.0]], [9, 3, "corner", [0.0, 0.0, 300.0, 120.0]]])
    );
    assert_eq!(seen["coco_mask_areas"], json!([mask.area()]));
    assert_eq!(seen["mot"], json!([[1, cat, [60.0, 24.0, 120.0, 48.0]], [10, 3, [0.0, 0.0, 300.0, 120.0]]]));
    assert_eq!(seen["yolo_names"], json!([FORMULA, "corner"]));
    assert_eq!(
        seen["yolo"],
        json!(["0 0.200000 0.200000 0.200000 0.200000\n", "", "1 0.250000 0.250000 0.500000 0.500000\n"])
    );
    assert_eq!(
        items(&seen["csv"]).iter().map(|row| text(&row["label"])).collect::<Vec<_>>(),
        [&format!("'{FORMULA}"), "", "corner"]
    );
    assert_eq!([&seen["tracks_csv"][0]["name"], &seen["annotations_csv"][0]["label"]], ["'@Chelsea", "'+blur"]);
    assert_eq!(std::fs::read_to_string(review.server.scratch("jsonl")).unwrap().lines().count(), 3);
}
