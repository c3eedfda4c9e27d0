use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn stored_files(server: &Server) -> usize {
    ["originals", "renditions", "framewire-staging"]
        .map(|folder| file_count(&server.data_dir().join(folder)))
        .iter()
        .sum()
}

#[test]
fn the_library_survives_a_crash_with_any_name_and_deletes_cleanly() {
    let mut server = server(&[]);
    clips::plain(&server.scratch("clip.mp4"));
    let bytes = std::fs::read(server.scratch("clip.mp4")).unwrap();
    let created = server
        .request(
            "POST",
            "/v1/media?name=%F0%9F%8E%AC%20%22caf%C3%A9%22%0D%0A..%2F.html",
            &[("content-type", "text/html")],
            &bytes[..],
        )
        .unwrap();
    let media = created.json().unwrap();
    assert_eq!((created.status, text(&media["name"])), (201, "🎬 \"café\"\r\n../.html"));
    assert_eq!(
        (&media["kind"], &media["frames"], &media["duration"], &media["playable"]),
        (&json!("video"), &json!(30), &json!(1.0), &json!(true))
    );

    server.crash_and_restart().unwrap();
    assert_eq!(server.get_json("/v1/media").unwrap(), json!([media]));
    let route = format!("/v1/media/{}", text(&media["id"]));
    let content = server.get(&format!("{route}/content")).unwrap();
    assert_eq!(
        (&content.body, content.header("content-type"), content.header("x-content-type-options")),
        (&bytes, "video/mp4", "nosniff")
    );
    assert_eq!(server.data_dir().metadata().unwrap().permissions().mode() & 0o777, 0o700);

    assert_eq!(server.request("DELETE", &route, &[], ()).unwrap().status, 204);
    assert_eq!(
        (server.get(&route).unwrap().json().unwrap()["code"].as_str(), stored_files(&server)),
        (Some("not_found"), 0)
    );
}

#[test]
fn what_cannot_be_used_is_refused_with_its_cause_and_leaves_nothing() {
    let server = server(&[]);
    let clip = server.scratch("clip.mp4");
    clips::plain(&clip);
    let whole = std::fs::read(&clip).unwrap();
    let bait = TcpListener::bind("127.0.0.1:0").unwrap();
    bait.set_nonblocking(true).unwrap();
    let playlist = |target: String| {
        format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n")
            .into_bytes()
    };
    for (body, cause) in [
        (Vec::new(), "empty"),
        (b"just some words".to_vec(), "not a video or photo"),
        (ffmpeg("-f lavfi -i sine=d=1 -c:a aac -f matroska -", &[]).unwrap(), "only audio"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic".to_vec(), "cannot be decoded"),
        (whole[..whole.len() / 2].to_vec(), "no readable index"),
        (std::fs::read(photo("cat.png")).unwrap()[..60].to_vec(), "cannot be decoded"),
        (playlist(format!("http://{}/a.ts", bait.local_addr().unwrap())), "not a video or photo"),
        (playlist(clip.display().to_string()), "not a video or photo"),
        (format!("ffconcat version 1.0\nfile '{}'\n", clip.display()).into_bytes(), "not a video or photo"),
    ] {
        let refusal = server.request("POST", "/v1/media?name=a.m3u8", &[], &body[..]).unwrap();
        let error = refusal.json().unwrap();
        assert!(
            refusal.status == 415 && error["code"] == "unsupported_media" && text(&error["message"]).contains(cause),
            "{cause}: {error}"
        );
    }
    assert!(bait.accept().is_err(), "FFmpeg followed a URL");
    assert_eq!((stored_files(&server), server.get_json("/v1/media").unwrap()), (0, json!([])));
}

#[test]
fn limits_name_their_setting() {
    let server = server(&[("max_frames", "29"), ("max_frame_megapixels", "1"), ("max_media_mb", "1")]);
    let refusal = |name: &str| server.upload(&server.scratch(name)).unwrap_err().to_string();
    clips::plain(&server.scratch("long.mp4"));
    assert!(refusal("long.mp4").contains("`max_frames`"));
    for name in ["large.mp4", "large.png"] {
        ffmpeg("-f lavfi -i color=s=1200x1000 -frames:v 1 {}", &[&server.scratch(name)]).unwrap();
        assert!(refusal(name).contains("`max_frame_megapixels`"));
    }

    // Refused on its headers alone, before a byte of the body is sent.
    let mut connection = TcpStream::connect(&server.address).unwrap();
    write!(connection, "POST /v1/media?name=a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n")
        .unwrap();
    let mut status = [0; 12];
    connection.read_exact(&mut status).unwrap();
    assert_eq!((&status, stored_files(&server)), (b"HTTP/1.1 413", 0));
}

#[test]
fn an_upload_that_is_cut_off_is_not_kept() {
    let mut server = server(&[]);
    clips::plain(&server.scratch("clip.mkv"));
    let bytes = std::fs::read(server.scratch("clip.mkv")).unwrap();
    let mut connection = TcpStream::connect(&server.address).unwrap();
    write!(
        connection,
        "POST /v1/media?name=a HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n",
        bytes.len() + 1
    )
    .unwrap();
    connection.write_all(&bytes).unwrap();
    connection.shutdown(std::net::Shutdown::Write).unwrap();
    let _ = connection.read_to_end(&mut Vec::new());
    assert!(server.terminate().unwrap().success());
    server.crash_and_restart().unwrap();
    assert_eq!((stored_files(&server), server.get_json("/v1/media").unwrap()), (0, json!([])));
}

#[test]
fn a_form_with_one_file_is_accepted() {
    let server = server(&[]);
    let curl = |fields: &[&str]| -> Value {
        let mut curl = std::process::Command::new("curl");
        curl.args(["--silent", "--noproxy", "*", "--max-time", "60"])
            .args(fields.iter().flat_map(|field| ["-F", field]));
        serde_json::from_slice(
            &curl.arg(format!("http://{}/v1/media", server.address)).output_in_time().unwrap().stdout,
        )
        .unwrap()
    };
    let file = format!("file=@{}", photo("cat.png").display());
    let media = curl(&["before=1", &file, "after=2"]);
    assert_eq!(media["name"], "cat.png", "{media}");
    let content = server.get(&format!("/v1/media/{}/content", text(&media["id"]))).unwrap();
    assert!(content.body == std::fs::read(photo("cat.png")).unwrap());
    assert!(text(&curl(&["file=cat.png"])["message"]).contains("no file"));
    assert!(text(&curl(&[&file, &file])["message"]).contains("several files"));
    assert_eq!(stored_files(&server), 1);
}

#[test]
fn files_that_vanish_are_named_in_plain_words_and_nothing_is_acknowledged_without_the_data_folder() {
    let server = server(&[]);
    clips::plain(&server.scratch("clip.mkv"));
    let ((id, media), mut socket) = (server.upload(&server.scratch("clip.mkv")).unwrap(), server.socket().unwrap());
    save_playable(&server, &media);
    std::fs::remove_file(server.data_dir().join("renditions").join(&id)).unwrap();
    let again = save_playable(&server, &server.get_json(&format!("/v1/media/{id}")).unwrap());
    assert_eq!(clips::numbers_by_ffmpeg(&again).len(), 30);

    socket.subscribe("live/again").unwrap();
    let (replayed, _) = server.upload(&again).unwrap();
    socket.call(json!({ "op": "live.open", "name": "again", "media": replayed, "loop": true })).unwrap();
    server.request("DELETE", &format!("/v1/media/{replayed}"), &[], ()).unwrap();
    let ending = socket.until_terminal("topic", "live/again").unwrap().pop().unwrap();
    assert!(text(&ending["message"]).contains("deleted"), "{ending}");

    let layer = socket.call(json!({ "op": "layer.create", "media": id, "name": "a" })).unwrap()["layer"].take();
    std::fs::remove_file(server.data_dir().join("originals").join(&id)).unwrap();
    let refusal = server.get(&format!("/v1/media/{id}/frames/0.png")).unwrap();
    assert!(refusal.status == 404 && text(&refusal.json().unwrap()["message"]).contains("gone"));
    assert_eq!(server.get_json("/v1/media").unwrap()[0]["missing"], true);

    std::fs::remove_dir_all(server.data_dir()).unwrap();
    let refusal = socket.outcome(json!({ "op": "layer.rename", "layer": layer, "name": "b" })).unwrap();
    assert!(text(&refusal["message"]).contains("data folder is gone"), "{refusal}");
    assert_eq!(server.get("/healthz").unwrap().status, 503);
}
