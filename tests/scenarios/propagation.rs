use framewire::mask::Runs;
use loadtest::Socket;

use crate::support::*;

const FRAMES: u32 = 20;
const HIDDEN: std::ops::Range<u32> = 13..16;
const RADIUS: f32 = 26.0;

/// A red ball that rolls right and a blue square that slides left. Both vanish for a while.
fn centre(ball: usize, frame: u32) -> [f32; 2] {
    [[50.0 + 5.0 * frame as f32, 60.0], [270.0 - 5.0 * frame as f32, 170.0]][ball]
}

fn ball_clip(server: &Server) -> String {
    let ground = image::open(photo("camera.png")).unwrap().into_rgb8();
    let frames = (0..FRAMES).flat_map(|frame| {
        let offset = |ball, x: u32, y: u32| {
            ((x as f32 - centre(ball, frame)[0]).abs(), (y as f32 - centre(ball, frame)[1]).abs())
        };
        let is_in = |ball, x, y| {
            (if ball == 0 { f32::hypot } else { f32::max })(offset(ball, x, y).0, offset(ball, x, y).1) < RADIUS
        };
        image::RgbImage::from_fn(320, 240, |x, y| match () {
            () if HIDDEN.contains(&frame) => *ground.get_pixel(x + 190, y + 270),
            () if is_in(0, x, y) => [220, 30, 30].into(),
            () if is_in(1, x, y) => [30, 60, 230].into(),
            () => *ground.get_pixel(x + 190, y + 270),
        })
        .into_raw()
    });
    std::fs::write(server.scratch("raw"), frames.collect::<Vec<_>>()).unwrap();
    ffmpeg(
        "-f rawvideo -pix_fmt rgb24 -s 320x240 -i {} -g 8 -pix_fmt yuv420p {}",
        &[&server.scratch("raw"), &server.scratch("balls.mp4")],
    )
    .unwrap();
    server.upload(&server.scratch("balls.mp4")).unwrap().0
}

fn box_prompt(ball: usize, frame: u32) -> Value {
    let [x, y] = centre(ball, frame);
    json!({ "frame": frame, "box": [x - RADIUS, y - RADIUS, x + RADIUS, y + RADIUS] })
}

/// Runs a propagation to its end, and returns its `done` and its job's.
fn propagate(socket: &mut Socket, request: Value) -> (Value, Value) {
    let queued = socket.call(merged(json!({ "op": "propagate" }), request)).unwrap();
    let ended = socket.follow_job(&queued["job"]).unwrap().pop().unwrap();
    (queued, ended)
}

fn object(result: &Value, track: u32) -> Option<&Value> {
    items(&result["objects"]).iter().find(|object| object["track"] == track)
}

fn is_on(object: Option<&Value>, ball: usize, frame: u32) -> bool {
    object.is_some_and(|object| {
        framewire::tracking::iou(bounds(object), bounds(&box_prompt(ball, frame))) > 0.85 && object["rle"].is_object()
    })
}

#[test]
fn objects_are_followed_both_ways_through_occlusion_and_corrected_locally() {
    let server = server(&[]);
    let (media, mut socket) = (ball_clip(&server), server.socket().unwrap());
    let (queued, job) = propagate(
        &mut socket,
        json!({ "media": media, "objects": [{ "label": "red", "prompts": [box_prompt(0, 4)] }] }),
    );
    let (layer, alone) = (&queued["layer"], results(&server, &queued["layer"]));
    assert_eq!([&job["done"], &job["total"]], [FRAMES; 2]);
    for (frame, result) in (0..FRAMES).zip(&alone) {
        assert!(
            if HIDDEN.contains(&frame) { object(result, 1).is_none() } else { is_on(object(result, 1), 0, frame) },
            "{frame}: {:?}",
            object(result, 1).map(bounds)
        );
    }

    let click = |ball, frame| json!({ "frame": frame, "points": [{ "x": centre(ball, frame)[0], "y": centre(ball, frame)[1], "label": 1 }] });
    let (added, _) = propagate(
        &mut socket,
        json!({ "media": media, "layer": layer, "objects": [{ "label": "blue", "prompts": [click(1, 2)] }] }),
    );
    assert_eq!(added["tracks"], json!([2]));
    socket.call(json!({ "op": "object.set", "layer": layer, "track": 2, "frame": 18, "box": [1, 1, 9, 9] })).unwrap();
    socket.call(json!({ "op": "object.delete", "layer": layer, "track": 2, "frame": 19 })).unwrap();
    let before = results(&server, layer);
    assert!((0..18).filter(|frame| !HIDDEN.contains(frame)).all(|frame| is_on(
        object(&before[frame as usize], 2),
        1,
        frame
    )));

    // Moving track 2 onto the red ball shows exactly which frames a correction reaches.
    let (_, job) = propagate(
        &mut socket,
        json!({ "media": media, "layer": layer, "objects": [{ "track": 2, "prompts": [click(0, 10)] }] }),
    );
    let after = results(&server, layer);
    assert_eq!((&job["total"], &after[..7]), (&json!(13), &before[..7]));
    assert!((7..13).all(|frame| is_on(object(&after[frame as usize], 2), 0, frame)));
    assert_eq!(after[18..], before[18..], "what a person set stays");
    assert!(after.iter().zip(&alone).all(|(after, alone)| object(after, 1) == object(alone, 1)));
    assert_eq!(items(&server.get_json(&format!("/v1/layers/{}/prompts", text(layer))).unwrap()[1]["prompts"]).len(), 2);
    for (op, expected) in [("undo", &before), ("redo", &after)] {
        socket.call(json!({ "op": op, "media": media })).unwrap();
        assert_eq!(results(&server, layer), *expected, "{op}");
    }

    for (objects, code) in [
        (json!([]), "bad_request"),
        (json!([{ "label": "a", "prompts": [] }]), "bad_request"),
        (json!([{ "label": "a", "prompts": [{ "frame": 0 }] }]), "bad_request"),
        (json!([{ "label": "a", "prompts": [box_prompt(0, 20)] }]), "not_found"),
        (json!([{ "track": 9, "prompts": [box_prompt(0, 0)] }]), "not_found"),
    ] {
        assert_eq!(
            socket.outcome(json!({ "op": "propagate", "media": media, "layer": layer, "objects": objects })).unwrap()["code"],
            code,
            "{objects}"
        );
    }
}

#[test]
fn corrections_fill_gaps_and_respect_splits_and_undo_stops_the_job() {
    let server = server(&[]);
    let (media, mut socket) = (ball_clip(&server), server.socket().unwrap());
    let (queued, _) = propagate(
        &mut socket,
        json!({ "media": media, "last": 2, "objects": [{ "label": "red", "prompts": [box_prompt(0, 0)] }] }),
    );
    let layer = &queued["layer"];
    let correction =
        |object: Value| json!({ "op": "propagate", "media": media, "layer": layer, "last": 11, "objects": [object] });
    let spans = || {
        items(&server.get_json(&format!("/v1/layers/{}/tracks", text(layer))).unwrap())
            .iter()
            .map(|track| track["spans"].clone())
            .collect::<Value>()
    };
    propagate(&mut socket, correction(json!({ "track": 1, "prompts": [box_prompt(0, 11)] })));
    assert_eq!(spans(), json!([[[0, 11]]]));

    socket.call(json!({ "op": "track.split", "layer": layer, "track": 1, "frame": 6 })).unwrap();
    let (_, job) = propagate(&mut socket, correction(json!({ "track": 2 })));
    assert_eq!((spans(), &job["total"]), (json!([[[0, 5]], [[6, 11]]]), &json!(6)));
    assert_eq!(
        server.get_json(&format!("/v1/layers/{}/prompts", text(layer))).unwrap()[1]["prompts"],
        json!([box_prompt(0, 11)])
    );

    let undone = socket.call(merged(correction(json!({ "track": 1 })), json!({ "quality": "full" }))).unwrap();
    socket.call(json!({ "op": "undo", "media": media })).unwrap();
    assert_eq!(server.get_json(&format!("/v1/jobs/{}", text(&undone["job"]))).unwrap()["state"], "cancelled");
}

#[test]
fn a_correction_replaces_a_saved_box_on_its_frame_and_keeps_to_the_followed_range() {
    let server = server(&[]);
    let (media, mut socket) = (ball_clip(&server), server.socket().unwrap());
    let objects = json!([{ "label": "red", "prompts": [box_prompt(0, 2)] }]);
    let layer =
        propagate(&mut socket, json!({ "media": media, "first": 1, "last": 5, "objects": objects })).0["layer"].take();
    for frame in [4, 5] {
        socket
            .call(json!({ "op": "object.set", "layer": layer, "track": 1, "frame": frame, "box": [1, 1, 9, 9] }))
            .unwrap();
    }
    let before = results(&server, &layer);
    propagate(
        &mut socket,
        json!({ "media": media, "layer": layer, "objects": [{ "track": 1, "prompts": [box_prompt(1, 4)] }] }),
    );
    let after = results(&server, &layer);
    assert_eq!(after.iter().map(|result| result["frame"].clone()).collect::<Value>(), json!([1, 2, 3, 4, 5]));
    assert!(is_on(object(&after[3], 1), 1, 4) && after[4] == before[4], "{:?}", object(&after[3], 1).map(bounds));
    socket.call(json!({ "op": "undo", "media": media })).unwrap();
    assert_eq!(results(&server, &layer), before);
}

#[test]
fn a_saved_mask_is_followed_and_a_crash_changes_nothing() {
    let mut server = server(&[]);
    let (media, mut socket) = (ball_clip(&server), server.socket().unwrap());
    let mask = socket
        .replies(merged(json!({ "op": "suggest", "media": media, "draft": false }), box_prompt(1, 3)))
        .unwrap()
        .remove(0);
    let [whole, broken] = [(); 2].map(|()| {
        let layer =
            socket.call(json!({ "op": "layer.create", "media": media, "name": "Masks" })).unwrap()["layer"].take();
        socket
            .call(json!({ "op": "object.set", "layer": layer, "frame": 3, "label": "blue", "rle": mask["rle"] }))
            .unwrap();
        socket.call(json!({ "op": "propagate", "media": media, "layer": layer, "objects": [{ "track": 1 }] })).unwrap()
    });
    socket.subscribe(&format!("job/{}", text(&broken["job"]))).unwrap();
    socket.receive_where(|event| event["frame"] == 16).unwrap();
    server.crash_and_restart().unwrap();
    server.socket().unwrap().follow_job(&broken["job"]).unwrap();
    let stored = results(&server, &broken["layer"]);
    assert_eq!(stored, results(&server, &whole["layer"]));
    assert!((0..FRAMES).filter(|frame| !HIDDEN.contains(frame)).all(|frame| is_on(
        object(&stored[frame as usize], 1),
        1,
        frame
    )));
}

#[test]
fn masks_with_holes_and_pieces_survive_every_export() {
    let server = server(&[]);
    let (media, mut socket) = (ball_clip(&server), server.socket().unwrap());
    let layer = socket.call(json!({ "op": "layer.create", "media": media, "name": "Masks" })).unwrap()["layer"].take();
    let ring_and_disc = (0..64 * 64).map(|at| {
        let (x, y) = ((at / 64) as f32, (at % 64) as f32);
        (6.0 - ((x - 22.0).hypot(y - 30.0) - 13.0).abs()).max(7.0 - (x - 54.0).hypot(y - 12.0))
    });
    let rle = Runs::from_logits(&ring_and_disc.collect::<Vec<_>>(), 64, (320, 240)).to_rle();
    socket.call(json!({ "op": "object.set", "layer": layer, "frame": 0, "label": "shape", "rle": rle })).unwrap();
    socket
        .call(json!({ "op": "object.set", "layer": layer, "frame": 9, "track": 1, "box": [10, 10, 50, 50] }))
        .unwrap();
    for format in ["coco", "coco_polygons", "yolo_seg", "png", "mp4"] {
        let skip = if format == "yolo_seg" { "&boxes=skip" } else { "" };
        let route = format!("/v1/layers/{}/export?format={format}{skip}", text(&layer));
        let export = server.get(&route).unwrap().successful().unwrap();
        std::fs::write(server.scratch(format), export.body).unwrap();
    }
    let seen = python("exports/load_masks.py", &[server.scratch("").to_str().unwrap()]);
    assert!(seen["png"] == 1.0 && number(&seen["coco_polygons"]) > 0.97 && number(&seen["yolo_seg"]) > 0.97, "{seen}");

    let (drawn, _) = server.upload(&server.scratch("mp4")).unwrap();
    assert_eq!(times(&server, &drawn), times(&server, &media));
    let change = |at: usize, x, y| {
        difference(&frame(&server, &drawn, at).get_pixel(x, y).0, &frame(&server, &media, at).get_pixel(x, y).0)
    };
    assert!(change(0, 175, 112) > 15.0 && change(0, 110, 112) < 10.0 && change(9, 175, 112) < 10.0);
}

fn mean_iou(results: &[Value], truths: impl Iterator<Item = Runs>) -> f64 {
    results
        .iter()
        .zip(truths)
        .map(|(result, truth)| object(result, 1).map_or(0.0, |object| mask_iou(&runs(&object["rle"]), &truth)))
        .sum::<f64>()
        / results.len() as f64
}

#[test]
fn f32_at_full_size_matches_transformers() {
    let (server, case) = (server(&[("precision", "f32")]), reference("sam2_video.json").remove(0));
    let arguments = format!(
        "-loop 1 -i {{}} -vf crop={} -frames:v {} -c:v png {{}}",
        text(&case["crop"]),
        items(&case["masks"]).len()
    );
    ffmpeg(&arguments, &[&photo(text(&case["photo"])), &server.scratch("pan.mov")]).unwrap();
    let objects = json!([{ "label": "spoon", "prompts": [{ "frame": 0, "box": case["box"] }] }]);
    let (queued, _) = propagate(
        &mut server.socket().unwrap(),
        json!({ "media": server.upload(&server.scratch("pan.mov")).unwrap().0, "objects": objects, "quality": "full", "raw": true }),
    );
    let iou = mean_iou(&results(&server, &queued["layer"]), items(&case["masks"]).iter().map(runs));
    println!("mean IoU with transformers: {iou:.4}");
    assert!(iou >= 0.98, "{iou}");
}

#[test]
#[ignore = "needs TEST_MEDIA_DIR"]
fn car_shadow_is_within_its_limits_of_the_truth() {
    let server = server(&[]);
    let (media, _) = server.upload(&shared_media("truth/car-shadow.mp4")).unwrap();
    let truth = |frame| {
        let picture = image::open(shared_media(&format!("truth/car-shadow/{frame:05}.png"))).unwrap().into_luma8();
        let side = picture.width() as usize;
        let is_inside = |at: usize| {
            picture.get_pixel((at / side) as u32, ((at % side * 2 + 1) * picture.height() as usize / (2 * side)) as u32)
                [0]
                > 0
        };
        Runs::from_logits(
            &(0..side * side).map(|at| if is_inside(at) { 1.0 } else { -1.0 }).collect::<Vec<_>>(),
            side,
            picture.dimensions(),
        )
    };
    for (quality, limit) in [("draft", 0.955), ("full", 0.97)] {
        let objects = json!([{ "label": "car", "prompts": [{ "frame": 0, "box": [313, 88, 654, 281] }] }]);
        let (queued, _) =
            propagate(&mut server.socket().unwrap(), json!({ "media": media, "objects": objects, "quality": quality }));
        let iou = mean_iou(&results(&server, &queued["layer"]), (0..40).map(truth));
        println!("{quality}: mean IoU with the truth {iou:.4}");
        assert!(iou >= limit, "{quality}: {iou}");
    }
}
