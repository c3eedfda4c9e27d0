//! The log says which request, op or job each line came from, and how long it waited and ran.

use crate::support::*;

#[test]
fn json_lines_name_their_request_op_or_job() {
    let mut server = Server::start_logged(BINARY.as_ref(), &[("log_format", "json")]).unwrap();
    let (path, mut socket) = (server.scratch("a.mp4"), server.socket().unwrap());
    clips::numbered(&path, 2, "25", "-pix_fmt yuv420p");
    let (id, _) = server.upload(&path).unwrap();
    server.get("/v1/media/none?ticket=hunter2").unwrap();
    server.send_json("PUT", "/v1/presets/small", &json!({ "short_side": 128 })).unwrap();
    let queued = socket.call(json!({ "op": "analyze", "preset": "small", "media": id })).unwrap();
    socket.follow_job(&queued["job"]).unwrap();
    drop(socket);
    server.terminate().unwrap();

    let log = server.log().unwrap();
    let lines = Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let line = |message: &str, field: &str, value: &Value| {
        let found = lines.iter().find(|line| line["message"] == message && line["spans"][0][field] == *value);
        found.unwrap_or_else(|| panic!("no {message:?} with {field} {value} in {log}"))
    };
    assert!(line("a request was answered", "path", &json!("/v1/media/none"))["status"].as_u64() >= Some(400));
    assert_eq!(line("an op ended", "op", &json!("analyze"))["ending"], "done");
    assert!(number(&line("a computation ended", "id", &queued["job"])["compute_ms"]) > 0.0);
    assert!(!log.contains("hunter2"));
}
