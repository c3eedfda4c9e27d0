use std::io::{Read, Write};

use crate::support::*;

/// A real clip, padded to `bytes` with a box that players skip.
fn padded_clip(path: &std::path::Path, bytes: u64) {
    clips::plain(path);
    let mut file = std::fs::File::options().append(true).open(path).unwrap();
    let padding = bytes - file.metadata().unwrap().len();
    file.write_all(&[(padding as u32).to_be_bytes(), *b"free"].concat()).unwrap();
    file.write_all(&(8..padding.min(4 << 20)).map(|at| (at % 251) as u8).collect::<Vec<_>>()).unwrap();
    file.set_len(bytes).unwrap();
}

#[test]
fn ranges_and_preconditions_follow_rfc_9110() {
    const SIZE: usize = 3_000_000;
    let server = server(&[]);
    padded_clip(&server.scratch("clip.mp4"), SIZE as u64);
    let bytes = std::fs::read(server.scratch("clip.mp4")).unwrap();
    let (id, _) = server.upload(&server.scratch("clip.mp4")).unwrap();
    for route in ["content", "play"] {
        let send = |method, headers: &[(&str, &str)]| {
            server.request(method, &format!("/v1/media/{id}/{route}"), headers, ()).unwrap()
        };
        for (range, first, last) in [
            ("bytes=0-1", 0, 1),
            ("bytes=0-", 0, SIZE - 1),
            ("bytes=1048570-2097160", 1_048_570, 2_097_160),
            ("bytes=-500", SIZE - 500, SIZE - 1),
            ("bytes=-9999999", 0, SIZE - 1),
            ("bytes=2999999-99999999999999999999999", SIZE - 1, SIZE - 1),
            ("bytes=5-9, 4000000-", 5, 9),
        ] {
            let part = send("GET", &[("range", range)]);
            assert_eq!(
                (part.status, part.header("content-range")),
                (206, &*format!("bytes {first}-{last}/{SIZE}")),
                "{range}"
            );
            assert!(part.body == bytes[first..=last], "{range}");
        }
        for range in ["bytes=5-2", "bytes=3000000-", "bytes=-0"] {
            let refusal = send("GET", &[("range", range)]);
            assert_eq!((refusal.status, refusal.header("content-range")), (416, "bytes */3000000"), "{range}");
        }
        for ignored in ["pages=1-2", "bytes=x-y", "bytes=0-1,5-6"] {
            let whole = send("GET", &[("range", ignored)]);
            assert!(whole.status == 200 && whole.body == bytes, "{ignored}");
        }

        let head = send("HEAD", &[]);
        assert_eq!(
            (head.header("content-length"), head.header("accept-ranges"), head.body.len()),
            ("3000000", "bytes", 0)
        );
        let (tag, weak_tag) = (head.header("etag"), &*format!("W/{}", head.header("etag")));
        assert!(tag.starts_with('"'));
        let status = |name, value| send("GET", &[("range", "bytes=0-1"), (name, value)]).status;
        assert_eq!(
            [tag, weak_tag, "\"other\"", "Sat, 01 Jan 2000 00:00:00 GMT"].map(|value| status("if-range", value)),
            [206, 200, 200, 200]
        );
        assert_eq!([tag, weak_tag, "*", "\"other\""].map(|value| status("if-none-match", value)), [304, 304, 304, 206]);
        assert_eq!([tag, "\"other\""].map(|value| status("if-match", value)), [206, 412]);
    }
}

#[test]
fn stalled_readers_hold_a_few_chunks_each_and_delay_nobody() {
    let folder = tempfile::tempdir().unwrap();
    let (server, path) =
        (server(&[("import_folders", folder.path().to_str().unwrap())]), folder.path().join("large.mp4"));
    padded_clip(&path, 1 << 30);
    let media = server.send_json("POST", "/v1/imports", &json!({ "path": path })).unwrap().json().unwrap();
    let (route, idle_mb) = (format!("/v1/media/{}/content", text(&media["id"])), server.peak_memory_mb().unwrap());
    let stalled = [(); 20].map(|()| {
        let mut connection = std::net::TcpStream::connect(&server.address).unwrap();
        write!(connection, "GET {route} HTTP/1.1\r\nHost: localhost\r\nRange: bytes=0-\r\n\r\n").unwrap();
        connection.read_exact(&mut [0; 100_000]).unwrap();
        connection
    });
    assert_eq!(server.request("GET", &route, &[("range", "bytes=-200000000")], ()).unwrap().body.len(), 200_000_000);
    let growth_mb = server.peak_memory_mb().unwrap() - idle_mb;
    assert!(growth_mb < 5.0 * stalled.len() as f64, "{growth_mb} MB");
}
