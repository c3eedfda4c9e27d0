//! Live sources through the socket, with the real models.

use base64::prelude::{BASE64_STANDARD, Engine};
use framewire::media::PictureFormat;
use image::{RgbImage, imageops};
use loadtest::Socket;

use crate::support::*;

/// The astronaut, `left` pixels from the left of a grey ground.
fn scene(left: i64, width: u32) -> Vec<u8> {
    let astronaut = imageops::thumbnail(&image::open(photo("astronaut.png")).unwrap().into_rgb8(), 240, 240);
    let mut ground = RgbImage::from_pixel(width, 270, [128; 3].into());
    imageops::replace(&mut ground, &astronaut, left, 15);
    PictureFormat::Jpeg.encode(&ground).unwrap()
}

fn send(socket: &mut Socket, frame: u32, time: f64, jpeg: &[u8]) -> Value {
    socket.outcome(json!({ "op": "live.frame", "name": "door", "frame": frame, "time": time, "image": BASE64_STANDARD.encode(jpeg) })).unwrap()
}

fn next(socket: &mut Socket, kind: &str) -> Value {
    socket.receive_where(|event| event["type"] == kind && event["topic"].is_string()).unwrap()
}

fn json_socket(server: &Server, topics: &[&str]) -> Socket {
    let mut socket = server.socket_with("/v1/ws", None).unwrap();
    topics.iter().for_each(|topic| drop(socket.subscribe(topic).unwrap()));
    socket
}

fn recorded_numbers(server: &Server, media: &Value) -> Vec<u32> {
    let path = server.scratch("recording.mkv");
    std::fs::write(&path, server.get(&format!("/v1/media/{}/content", text(media))).unwrap().body).unwrap();
    clips::numbers_by_ffmpeg(&path)
}

#[test]
fn a_camera_is_tracked_with_velocities_and_a_bad_frame_or_a_new_size_harms_nothing() {
    let server = server(&[]);
    let (mut camera, mut viewer) = (server.socket().unwrap(), json_socket(&server, &["live/door"]));
    assert_eq!(send(&mut camera, 0, 0.0, &scene(0, 480))["code"], "not_found");
    camera.call(json!({ "op": "live.open", "name": "door", "labels": ["person"] })).unwrap();
    assert_eq!(camera.outcome(json!({ "op": "live.open", "name": "door" })).unwrap()["code"], "conflict");
    let mut look = |frame: u32, jpeg: &[u8]| {
        assert_eq!(send(&mut camera, 100 + frame, f64::from(frame) / 4.0, jpeg)["type"], "done");
        viewer.receive_where(|event| event["type"] == "result" || event["type"] == "warning").unwrap()
    };
    let result = (0..6).map(|frame| look(frame, &scene(20 * i64::from(frame), 480))).collect::<Vec<_>>().remove(5);
    let [person] = items(&result["objects"]) else { panic!("{result}") };
    assert_eq!(
        [&result["frame"], &result["time"], &result["width"], &person["track"]],
        [&json!(105), &json!(1.25), &json!(480), &json!(1)]
    );
    assert!(
        (bounds(person)[0] - 106.0).abs() < 10.0 && (number(&person["velocity"][0]) - 80.0).abs() < 20.0,
        "{result}"
    );
    assert!(text(&result["captured_at"]).parse::<jiff::Timestamp>().is_ok());

    let wider = scene(300, 640);
    let result = look(6, &wider);
    assert!(result["width"] == 640 && (bounds(&result["objects"][0])[0] - 306.0).abs() < 10.0, "{result}");
    assert_eq!(send(&mut camera, 7, 2.0, b"not a picture")["code"], "unsupported_media");
    assert_eq!(send(&mut camera, 7, -1.0, &wider)["code"], "bad_request");
    let picture = next(&mut json_socket(&server, &["live/door/picture"]), "picture");
    assert_eq!(
        (&picture["frame"], BASE64_STANDARD.decode(text(&picture["image"])).unwrap()),
        (&json!(106), wider.clone())
    );

    camera.call(json!({ "op": "live.update", "name": "door", "labels": ["dog"] })).unwrap();
    send(&mut camera, 8, 2.0, &wider);
    assert_eq!(next(&mut viewer, "result")["objects"], json!([]));
    let stats = viewer.receive_where(|event| event["type"] == "stats" && event["analysed"] == 8).unwrap();
    assert_eq!([&stats["received"], &stats["dropped"], &stats["failed"]], [8, 0, 2]);
    let listed = server.get_json("/v1/live").unwrap();
    assert!(listed[0]["name"] == "door" && listed[0]["last_frame_age_secs"].is_number(), "{listed}");
    assert!(camera.call(json!({ "op": "live.close", "name": "door" })).unwrap()["media"].is_null());
    next(&mut viewer, "done");
    assert_eq!(server.get_json("/v1/live").unwrap(), json!([]));
}

#[test]
fn recordings_roll_survive_their_sender_and_are_deleted_only_when_asked_and_unedited() {
    let server = server(&[("recording_segment_secs", "2"), ("recording_max_total_mb", "1")]);
    let (mut camera, mut viewer) = (server.socket().unwrap(), json_socket(&server, &["live/door"]));
    camera.call(json!({ "op": "live.open", "name": "door", "record": true })).unwrap();
    let time = |frame: u32| f64::from(frame / 10 * 2000 + (frame % 10).pow(2) * 17) / 1000.0;
    // Bytes after a JPEG's end are kept too, and make each segment 0.6 MB.
    let mut film = |frames: std::ops::Range<u32>| {
        frames.for_each(|frame| {
            drop(send(&mut camera, frame, time(frame), &[clips::jpeg(frame), vec![0; 60_000]].concat()))
        })
    };
    film(0..11);
    let first = next(&mut viewer, "recorded")["media"].take();
    assert_eq!(recorded_numbers(&server, &first), Vec::from_iter(0..10));
    let expected_times = Vec::from_iter((0..10).map(time));
    assert_eq!(times(&server, text(&first)), expected_times);
    let media = server.get_json(&format!("/v1/media/{}", text(&first))).unwrap();
    clips::assert_times(&save_playable(&server, &media), &expected_times, "the rendition");
    let remark = json!({ "kind": "event", "label": "keep", "first": 0, "last": 1 });
    server
        .send_json("POST", &format!("/v1/media/{}/annotations", text(&first)), &remark)
        .unwrap()
        .successful()
        .unwrap();

    film(11..30);
    drop(camera);
    let last = next(&mut viewer, "done")["media"].take();
    assert_eq!(recorded_numbers(&server, &last), Vec::from_iter(20..30));
    let kept = server.get_json("/v1/media").unwrap();
    assert_eq!(Vec::from_iter(items(&kept).iter().map(|media| &media["id"])), [&first, &last]);
}

#[test]
fn a_replay_follows_a_clicked_mask_and_answers_its_question() {
    let server = server(&[]);
    let (media, mut socket) = (clips::drifting(&server), json_socket(&server, &["live/door", "live/door/picture"]));
    server.socket().unwrap().call(json!({ "op": "live.open", "name": "door", "media": media, "loop": true })).unwrap();
    assert_eq!(
        image::load_from_memory(&BASE64_STANDARD.decode(text(&next(&mut socket, "picture")["image"])).unwrap())
            .unwrap()
            .width(),
        480
    );
    socket.call(json!({ "op": "unsubscribe", "topic": "live/door/picture" })).unwrap();
    let result = next(&mut socket, "result");
    let person = items(&result["objects"]).iter().find(|object| object["label"] == "person").unwrap();
    assert!((bounds(person)[0] - 16.0 - 2.0 * number(&result["frame"]) as f32).abs() < 10.0, "{result}");

    // The photo covers this point all through the clip.
    let track = socket
        .call(json!({ "op": "live.follow", "name": "door", "points": [{ "x": 225, "y": 200, "label": 1 }] }))
        .unwrap()["track"]
        .take();
    let followed = |event: &Value| event["objects"].as_array()?.iter().find(|object| object["track"] == track).cloned();
    for _ in 0..2 {
        let object = followed(&socket.receive_where(|event| followed(event).is_some()).unwrap()).unwrap();
        assert!(
            runs(&object["rle"]).area() > 0 && runs(&object["rle"]).bounds().map(|edge| edge as f32) == bounds(&object)
        );
    }
    socket.call(json!({ "op": "live.unfollow", "name": "door", "track": track })).unwrap();
    socket
        .call(json!({ "op": "live.update", "name": "door", "question": "Is there a person? Answer yes or no." }))
        .unwrap();
    let (token, answer) = (next(&mut socket, "token"), next(&mut socket, "answer"));
    assert!(
        text(&answer["text"]).starts_with("Yes") && text(&answer["text"]).starts_with(text(&token["text"])),
        "{answer}"
    );
}

#[test]
fn an_rtsp_camera_is_pulled_through_its_own_restart_and_the_servers_and_its_password_stays_hidden() {
    let folder = tempfile::tempdir().unwrap();
    let clip = folder.path().join("clip.mp4");
    clips::numbered(&clip, 250, "10", "-pix_fmt yuv420p -c:v libx264 -g 10 -bf 0");
    let (camera, port) = rtsp_camera(&clip, 0);
    let mut server = Server::start_logged(BINARY.as_ref(), &[("live_hosts", &format!("127.0.0.1:{port}"))]).unwrap();
    let open = |name, url: &str| {
        server
            .socket()
            .unwrap()
            .outcome(json!({ "op": "live.open", "name": name, "url": url, "record": true }))
            .unwrap()
    };
    let mut said = Vec::new();
    for (url, code) in [
        (rtsp_url(port).replace("127.0.0.1", "localhost"), "forbidden"),
        (format!("rtsp://viewer:{CAMERA_PASSWORD}@127.0.0.1:{port}/clip"), "bad_request"),
        (format!("file://{}", clip.display()), "bad_request"),
    ] {
        said.push(open("door", &url));
        assert_eq!(said.last().unwrap()["code"], code);
    }
    let mut viewer = json_socket(&server, &["live/door", "live/wrong"]);
    said.push(open("wrong", &rtsp_url(port).replace("%3F", "")));
    assert!(text(&next(&mut viewer, "offline")["message"]).contains("password"));
    viewer.call(json!({ "op": "live.close", "name": "wrong" })).unwrap();

    said.push(open("door", &rtsp_url(port)));
    let mut viewer = json_socket(&server, &["live/door"]);
    viewer.receive_where(|event| event["type"] == "result" && number(&event["frame"]) >= 12.0).unwrap();
    drop(camera);
    said.extend([next(&mut viewer, "offline"), next(&mut viewer, "offline")]);
    assert!(number(&said[said.len() - 1]["retry_in_secs"]) > number(&said[said.len() - 2]["retry_in_secs"]));
    let numbers = recorded_numbers(&server, &next(&mut viewer, "recorded")["media"]);
    assert!(numbers.len() > 12 && numbers == Vec::from_iter(0..numbers.len() as u32), "{numbers:?}");
    let mut viewer = json_socket(&server, &["live/door"]);
    let _camera = rtsp_camera(&clip, port);
    next(&mut viewer, "online");
    next(&mut viewer, "result");

    server.crash_and_restart().unwrap();
    let mut viewer = json_socket(&server, &["live/door"]);
    said.extend([next(&mut viewer, "snapshot"), next(&mut viewer, "result"), server.get_json("/v1/live").unwrap()]);
    assert!(viewer.call(json!({ "op": "live.close", "name": "door" })).unwrap()["media"].is_string());
    server.crash_and_restart().unwrap();
    assert_eq!(server.get_json("/v1/live").unwrap(), json!([]));
    let log = server.log().unwrap();
    assert!(log.contains("a stream is offline") && !format!("{log} {said:?}").contains("hunter2"));
}

#[test]
fn a_camera_cannot_redirect_the_server_past_its_list() {
    use std::io::{Read, Write};
    let [listed, unlisted] = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let [address, elsewhere] = [&listed, &unlisted].map(|listener| listener.local_addr().unwrap().to_string());
    let server = server(&[("live_hosts", &address)]);
    let mut viewer = json_socket(&server, &["live/door"]);
    viewer.call(json!({ "op": "live.open", "name": "door", "url": format!("rtsp://{address}/clip") })).unwrap();
    let (mut connection, _) = listed.accept().unwrap();
    assert!(connection.read(&mut [0; 4096]).unwrap() > 0);
    write!(connection, "RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: rtsp://{elsewhere}/clip\r\n\r\n").unwrap();
    // FFmpeg 9 refuses the redirect itself, and does not say so.
    let offline = next(&mut viewer, "offline");
    assert!(
        ["redirects", "Invalid argument"].iter().any(|cause| text(&offline["message"]).contains(cause)),
        "{offline}"
    );
    unlisted.set_nonblocking(true).unwrap();
    let mut heard = Vec::new();
    for mut connection in unlisted.incoming().map_while(Result::ok) {
        drop(connection.read_to_end(&mut heard));
    }
    assert_eq!(heard, b"");
}

#[test]
fn requests_in_one_write_keep_their_order_and_odd_times_and_densities_misplace_no_frame() {
    let server = server(&[]);
    let (mut socket, name) = (server.socket().unwrap(), json!({ "name": "door" }));
    let frames = [0.0, 0.1, 0.3, 0.2, 0.4, 0.1, 0.1, 0.7].into_iter().zip(0..).map(|(time, frame)| {
        let mut jpeg = clips::jpeg(frame);
        // JFIF's density: 72 by 96 dots an inch.
        jpeg[13..18].copy_from_slice(&[1, 0, 72, 0, 96]);
        json!({ "op": "live.frame", "frame": frame, "time": time, "image": BASE64_STANDARD.encode(jpeg) })
    });
    let before = [json!({ "op": "live.open" }), json!({ "op": "live.update", "record": true })];
    for request in before
        .into_iter()
        .chain(frames)
        .chain([json!({ "op": "live.close", "id": 100 }), json!({ "op": "live.open", "id": 101 })])
    {
        socket
            .stream
            .write(tungstenite::Message::binary(rmp_serde::to_vec(&merged(request, name.clone())).unwrap()))
            .unwrap();
    }
    socket.stream.flush().unwrap();
    let [closed, opened] = [100, 101].map(|id| socket.receive_where(|reply| reply["id"] == id).unwrap());
    assert_eq!([&closed["type"], &opened["type"]], ["done"; 2]);
    let pictures = Vec::from_iter((0..8).map(|number| frame(&server, text(&closed["media"]), number)));
    assert_eq!(Vec::from_iter(pictures.iter().map(clips::number_in)), Vec::from_iter(0..8));
    assert_eq!(pictures[0].dimensions(), (clips::WIDTH, clips::HEIGHT));
}

#[test]
fn a_recording_that_cannot_be_read_is_kept_and_reported() {
    let server = server(&[]);
    let (mut socket, mut jpeg) = (server.socket().unwrap(), clips::jpeg(0));
    // A sampling that FFmpeg does not decode.
    let header = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[header + 11] = 0x13;
    socket.call(json!({ "op": "live.open", "name": "door", "record": true })).unwrap();
    assert_eq!(send(&mut socket, 0, 0.0, &jpeg)["type"], "done");
    assert!(
        text(&socket.outcome(json!({ "op": "live.close", "name": "door" })).unwrap()["message"])
            .contains("unreadable/")
    );
    assert_eq!(file_count(&server.data_dir().join("unreadable")), 1);
}

#[test]
fn a_new_preset_keeps_the_threshold_and_labels_that_the_user_set() {
    let server = server(&[]);
    server
        .send_json("PUT", "/v1/presets/cars", &json!({ "short_side": 200, "threshold": 0.5, "labels": ["car"] }))
        .unwrap();
    let mut socket = server.socket().unwrap();
    socket.call(json!({ "op": "live.open", "name": "a" })).unwrap();
    for (change, expected) in [
        (json!({ "preset": "cars" }), json!([200, 0.5, ["car"]])),
        (json!({ "preset": "fast" }), json!([360, 0.8, null])),
        (json!({ "threshold": 0.6, "labels": ["cat"] }), json!([360, 0.6, ["cat"]])),
        (json!({ "preset": "balanced" }), json!([540, 0.6, ["cat"]])),
    ] {
        let source = socket.call(merged(json!({ "op": "live.update", "name": "a" }), change)).unwrap();
        assert_eq!(json!([source["short_side"], source["threshold"], source["labels"]]), expected);
    }
}
