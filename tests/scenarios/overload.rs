//! Expensive work is admitted first, and what waits does not hold up the rest.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use crate::support::*;

const DEADLINE: Duration = Duration::from_secs(60);

fn send(server: &Server, request: &str) -> BufReader<TcpStream> {
    let mut connection = TcpStream::connect(&server.address).unwrap();
    connection.set_read_timeout(Some(DEADLINE)).unwrap();
    connection.write_all(request.as_bytes()).unwrap();
    BufReader::new(connection)
}

/// An answer's status and `Content-Length`. Its body is left to be read.
fn read_head(connection: &mut impl BufRead) -> (u16, usize) {
    let lines = Vec::from_iter(connection.lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
    let length =
        lines.iter().find_map(|line| line.strip_prefix("content-length: ")).map_or(0, |length| length.parse().unwrap());
    (lines[0].strip_prefix("HTTP/1.1 ").unwrap_or_else(|| panic!("{lines:?}"))[..3].parse().unwrap(), length)
}

const STALLED_UPLOAD: &str = "POST /v1/media HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\nab";

#[test]
fn stalled_uploads_hold_nothing_else_up() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let server = server(&[("socket_timeout_secs", "600")]);
    let _stalled = Vec::from_iter((0..600).map(|_| send(&server, STALLED_UPLOAD)));
    eventually(|| (file_count(&server.data_dir().join("framewire-staging")) == 600).then_some(()));
    assert_eq!(read_head(&mut send(&server, "GET /v1/media HTTP/1.1\r\nHost: localhost\r\n\r\n")).0, 200);
    server.upload(&photo("cat.png")).unwrap();
}

#[test]
fn a_body_that_stops_coming_is_refused() {
    let server = server(&[("heartbeat_secs", "1"), ("socket_timeout_secs", "2")]);
    for mut stalled in ["/v1/media", "/v1/imports", "/v1/chat/completions"]
        .map(|route| send(&server, &STALLED_UPLOAD.replace("/v1/media", route)))
    {
        assert_eq!(read_head(&mut stalled).0, 400);
    }
    eventually(|| (file_count(&server.data_dir().join("framewire-staging")) == 0).then_some(()));
}

#[test]
fn a_crowd_of_huge_photos_is_decoded_a_few_at_a_time() {
    let server = server(&[]);
    ffmpeg("-f lavfi -i color=red:s=10000x10000,format=rgb24 -frames:v 1 {}", &[&server.scratch("huge.png")]).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| {
                let (id, _) = server.upload(&server.scratch("huge.png")).unwrap();
                server.get(&format!("/v1/media/{id}/thumbnail.jpg")).unwrap().successful().unwrap();
            });
        }
    });
    let peak_mb = server.peak_memory_mb().unwrap();
    println!("peak: {peak_mb:.0} MB");
    assert!(peak_mb < 2000.0, "{peak_mb}");
}

#[test]
fn exports_with_pictures_take_turns_and_leave_results_readable() {
    let server = server(&[]);
    ffmpeg(
        "-f lavfi -i nullsrc=s=1280x720,noise=alls=100:allf=t -frames:v 40 -c:v mjpeg -q:v 20 {}",
        &[&server.scratch("noise.avi")],
    )
    .unwrap();
    let ((media, _), mut socket) = (server.upload(&server.scratch("noise.avi")).unwrap(), server.socket().unwrap());
    let layer = socket.call(json!({ "op": "layer.create", "media": media, "name": "a" })).unwrap()["layer"].take();
    for frame in 0..40 {
        socket
            .call(json!({ "op": "object.set", "layer": layer, "frame": frame, "label": "a", "box": [0, 0, 9, 9] }))
            .unwrap();
    }
    let export = |query: &str| format!("/v1/layers/{}/export?{query}", text(&layer));
    let unread = [(); 2].map(|()| {
        let mut download = send(&server, &format!("GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n", export("format=yolo")));
        assert_eq!(read_head(&mut download).0, 200);
        download
    });
    assert_eq!(server.get(&export("format=mp4")).unwrap().json().unwrap()["code"], "overloaded");
    assert_eq!((server.get(&export("format=coco")).unwrap().status, results(&server, &layer).len()), (200, 40));
    drop(unread);
    assert_eq!(server.get(&export("format=mp4&check=true")).unwrap().status, 204);
    assert_eq!(server.get(&export("format=png&check=true")).unwrap().status, 409);
}

#[test]
fn a_socket_is_served_while_a_source_waits_for_its_model() {
    // This hub takes the connection, and never answers.
    let (hub, cache) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let mut serve = std::process::Command::new(BINARY);
    serve.args(["serve", "--bind", "127.0.0.1:0", "--data-dir"]).arg(cache.path().join("data"));
    serve
        .env("HF_HUB_CACHE", cache.path())
        .env("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap()))
        .env("NO_PROXY", "*")
        .env_remove("HF_HUB_OFFLINE");
    let process = Process::start(&mut serve);
    let address = process.line_with("listening on").rsplit('/').next().unwrap().to_owned();
    let connection = TcpStream::connect(&address).unwrap();
    connection.set_read_timeout(Some(DEADLINE / 6)).unwrap();
    let (mut socket, _) = tungstenite::client(format!("ws://{address}/v1/ws"), connection).unwrap();
    for request in [
        json!({ "id": 1, "op": "live.open", "name": "a", "labels": ["person"] }),
        json!({ "id": 2, "op": "live.frame", "name": "a", "frame": 0, "time": 0, "image": "AAAA" }),
        json!({ "id": 3, "op": "subscribe", "topic": "library" }),
    ] {
        socket.send(request.to_string().into()).unwrap();
    }
    let [_hello, first] =
        [(); 2].map(|()| serde_json::from_str::<Value>(socket.read().unwrap().to_text().unwrap()).unwrap());
    assert_eq!((&first["id"], &first["type"]), (&json!(3), &json!("done")));
}

#[test]
fn pipelined_requests_each_get_their_own_answer() {
    let server = server(&[]);
    let (id, _) = server.upload(&photo("cat.png")).unwrap();
    let (content, cat) = (format!("/v1/media/{id}/content"), std::fs::read(photo("cat.png")).unwrap());
    let (preset, health) = (r#"{"short_side":200,"threshold":0.5}"#, br#"{"status":"ok"}"#);
    let saved = br#"{"name":"p","builtin":false,"short_side":200,"threshold":0.5}"#;
    let turns: [(&str, &str, &str, &[u8]); 7] = [
        ("GET", &content, "", &cat),
        ("HEAD", &content, "", &cat),
        ("GET", "/healthz", "", health),
        ("HEAD", "/healthz", "", health),
        ("PUT", "/v1/presets/p", preset, saved),
        ("HEAD", &content, "", &cat),
        ("GET", &content, "", &cat),
    ];
    let requests = turns.map(|(method, route, body, _)| {
        format!("{method} {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}", body.len())
    });
    let mut connection = send(&server, &requests.concat().repeat(20));
    for (method, route, _, expected) in turns.repeat(20) {
        assert_eq!(read_head(&mut connection), (200, expected.len()), "{method} {route}");
        let mut body = vec![0; if method == "HEAD" { 0 } else { expected.len() }];
        connection.read_exact(&mut body).unwrap();
        assert!(expected.starts_with(&body), "{method} {route}");
    }
}
