//! Data folders that earlier releases wrote. Each `answers.json` is what that release answered.

use std::path::Path;

use tempfile::TempDir;

use crate::support::*;

/// A copy of the fixture, and its answers.
fn copy_of(name: &str) -> (TempDir, Value) {
    let (fixture, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name), tempfile::tempdir().unwrap());
    assert!(
        std::process::Command::new("cp")
            .arg("-R")
            .arg(fixture.join("."))
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    (folder, serde_json::from_slice(&std::fs::read(fixture.join("answers.json")).unwrap()).unwrap())
}

/// Whether `new` says all that `old` did. It may have more fields.
fn includes(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| includes(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| includes(new, old))
        }
        _ => new == old,
    }
}

fn frames_of(server: &Server, layer: &Value) -> Vec<u64> {
    results(server, layer).iter().map(|result| number(&result["frame"]) as u64).collect()
}

/// The folder has a clip, a layer with an edit, an annotation, a preset, and an analysis paused part of the way.
#[test]
fn format_1_opens_whole_and_its_paused_job_resumes() {
    let (folder, answers) = copy_of("format-1");
    let server = server(&[("data_dir", folder.path().join("data").to_str().unwrap())]);
    for (path, answer) in answers.as_object().unwrap() {
        assert!(includes(&server.get_json(path).unwrap(), answer), "{path}");
    }
    assert!(folder.path().join("data/framewire.format-1.db").exists());

    let (job, mut socket) = (&answers["/v1/jobs"][0], server.socket().unwrap());
    socket.call(json!({ "op": "job.resume", "job": job["id"] })).unwrap();
    socket.follow_job(&job["id"]).unwrap();
    let tracks = Vec::from_iter(
        results(&server, &job["layer"])
            .iter()
            .map(|result| (result["objects"][0]["track"].clone(), result["objects"][0]["name"].clone())),
    );
    assert_eq!(tracks, vec![(json!(1), json!("astronaut")); number(&job["total"]) as usize]);
}

/// The folder has uploads, a rendition, a 12-bit photo, and imports that were kept, touched and changed;
/// every kind of edit, with one undone; done, paused and cancelled jobs of both kinds; a preset; a stream,
/// and one that was removed; a recording, and one that a crash interrupted. The copy's files have new dates.
#[test]
fn format_2_opens_whole_and_its_stopped_work_goes_on() {
    let (folder, mut answers) = copy_of("format-2");
    let [data, imports] = ["data", "imports"].map(|name| folder.path().canonicalize().unwrap().join(name));
    let moved = "UPDATE media SET import_path = ? || '/' || name WHERE import_path IS NOT NULL";
    rusqlite::Connection::open(data.join("framewire.db")).unwrap().execute(moved, [imports.to_str()]).unwrap();
    assert!(holds(&data, "removed-password"));
    let server = server(&[("data_dir", data.to_str().unwrap()), ("import_folders", imports.to_str().unwrap())]);
    let library = eventually(|| {
        let library = server.get_json("/v1/media").unwrap();
        let is_ready = |media: &Value| {
            media["playable"] == true && (media["name"] != "12-bit.png" || media["warnings"] != json!([]))
        };
        (items(&library).len() == 8 && items(&library).iter().all(is_ready)).then_some(library)
    });
    let media = |name: &str| items(&library).iter().find(|media| text(&media["name"]).starts_with(name)).unwrap();
    let route = |name: &str, rest: &str| format!("/v1/media/{}{rest}", text(&media(name)["id"]));

    // What the upgrade puts right.
    for list in ["/layers", "/annotations"] {
        answers[route("touched", list)][0]["stale"] = json!(false);
    }
    answers[route("touched", "/layers")][0]["revision"] = json!(3);
    for (name, word) in [("touched", "brought back"), ("12-bit", "stretched")] {
        assert!(text(&media(name)["warnings"][0]).contains(word));
        answers[route(name, "")]["warnings"] = media(name)["warnings"].clone();
    }
    assert!(frame(&server, text(&media("12-bit")["id"]), 0).iter().any(|level| *level > 240));
    let jobs = answers.as_object_mut().unwrap().remove("/v1/jobs").unwrap();
    for (path, answer) in answers
        .as_object()
        .unwrap()
        .iter()
        .map(|(path, answer)| (path.clone(), answer))
        .chain(items(&jobs).iter().map(|job| (format!("/v1/jobs/{}", text(&job["id"])), job)))
    {
        let now = server.get_json(&path).unwrap();
        assert!(includes(&now, answer), "{path}: {now} is not {answer}");
    }
    assert_eq!(server.get_json(&route("changed", "/layers")).unwrap()[0]["stale"], true);
    assert_eq!(media("interrupted")["frames"], 4);

    let mut socket = server.socket().unwrap();
    assert_eq!(
        socket.call(json!({ "op": "redo", "media": media("drift.mp4")["id"] })).unwrap()["description"],
        "Relabel track 1"
    );
    for job in items(&jobs).iter().filter(|job| job["state"] != "done") {
        let layer = format!("/v1/layers/{}", text(&job["layer"]));
        let is_paused = job["state"] == "paused";
        assert_eq!(
            server.get_json(&layer).unwrap()["incomplete"],
            json!({ "done": job["done"], "total": job["total"], "active": is_paused })
        );
        let going_on = match is_paused {
            true => socket.call(json!({ "op": "job.resume", "job": job["id"] })).map(|_| job["id"].clone()),
            false => socket
                .call(json!({ "op": "layer.continue", "layer": job["layer"] }))
                .map(|done| done["jobs"][0].clone()),
        };
        socket.follow_job(&going_on.unwrap()).unwrap();
        let frames = frames_of(&server, &job["layer"]);
        assert_eq!(frames, Vec::from_iter(0..number(&job["total"]) as u64), "{job}");
        assert!(results(&server, &job["layer"]).iter().all(|result| result["objects"][0]["track"] == 1), "{job}");
        assert_eq!(server.get_json(&layer).unwrap()["incomplete"], Value::Null);
    }

    let sources = server.get_json("/v1/live").unwrap();
    assert!(
        includes(&sources, &json!([{ "name": "gate", "threshold": 0.6, "labels": ["person"], "record": true }])),
        "{sources}"
    );
    socket.call(json!({ "op": "live.close", "name": "gate" })).unwrap();
    eventually(|| (!holds(&data, "-password")).then_some(()));
}
