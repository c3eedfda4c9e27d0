//! A data folder that an earlier release wrote.

use crate::support::*;

/// The folder has a clip, a layer with an edit, an annotation, a preset, and an analysis paused
/// part of the way. `answers.json` is what the release that wrote it answered.
#[test]
fn format_1_opens_whole_and_its_paused_job_resumes() {
    let fixture = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let folder = tempfile::tempdir().unwrap();
    assert!(
        std::process::Command::new("cp")
            .arg("-R")
            .arg(fixture.join("data"))
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    let server = server(&[("data_dir", folder.path().join("data").to_str().unwrap())]);
    let answers: Value = serde_json::from_slice(&std::fs::read(fixture.join("answers.json")).unwrap()).unwrap();
    for (path, answer) in answers.as_object().unwrap() {
        assert_eq!(&server.get_json(path).unwrap(), answer, "{path}");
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
