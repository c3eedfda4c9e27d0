use crate::support::*;

#[test]
fn sound_is_kept_and_stays_with_the_picture() {
    let server = server(&[]);
    for (name, codecs) in [
        ("copied.ts", "-c:v libx264 -c:a aac"),
        ("surround.mkv", "-c:v libx264 -c:a ac3 -ac 6"),
        ("camera.avi", "-c:v mjpeg -c:a pcm_s16le -ar 8000"),
        ("browser.webm", "-c:v libvpx -c:a libopus -live 1"),
    ] {
        let (path, beep) = (server.scratch(name), "-f lavfi -i aevalsrc=between(t\\,1\\,1.2)*sin(2000*t):d=2:s=48000");
        clips::numbered(
            &path,
            60,
            "30",
            &format!("{beep} {codecs} -pix_fmt {}", if name.ends_with("avi") { "yuvj420p" } else { "yuv420p" }),
        );
        let (id, media) = server.upload(&path).unwrap();
        assert_eq!(media["playable"], false, "{name}");
        let played = save_playable(&server, &media);
        clips::assert_times(&played, &times(&server, &id), name);
        let samples = ffmpeg("-copyts -i {} -af aresample=8000:async=1:first_pts=0 -ac 1 -f u8 -", &[&played]).unwrap();
        let beep_secs = samples.iter().position(|sample| sample.abs_diff(128) > 30).expect("a beep") as f64 / 8000.0;
        assert!((beep_secs - 1.0).abs() < 0.04, "{name}: the beep is at {beep_secs}");
    }
}

#[test]
fn a_rendition_pauses_survives_a_crash_and_can_be_cancelled_and_retried() {
    let mut server = server(&[]);
    let (short, long) = (server.scratch("short.avi"), server.scratch("long.avi"));
    clips::numbered(&short, 100, "30", "-vf scale=960:576 -c:v mpeg4 -q:v 5");
    ffmpeg("-stream_loop 9 -i {} -c copy {}", &[&short, &long]).unwrap();
    let mut socket = server.socket().unwrap();
    socket.subscribe("jobs").unwrap();
    let (id, media) = server.upload(&long).unwrap();
    let (job, play) = (&media["rendition_job"], format!("/v1/media/{id}/play"));
    socket.receive_where(|event| event["type"] == "progress").unwrap();
    socket.call(json!({ "op": "job.pause", "job": job })).unwrap();
    assert_eq!((server.get(&play).unwrap().status, clips::number_in(&frame(&server, &id, 742))), (409, 42));

    socket.call(json!({ "op": "job.cancel", "job": job })).unwrap();
    assert_eq!(socket.outcome(json!({ "op": "job.resume", "job": job })).unwrap()["code"], "conflict");
    let retried = server.request("POST", &format!("/v1/media/{id}/rendition"), &[], ()).unwrap().json().unwrap();
    socket.receive_where(|event| event["type"] == "progress" && event["job"] == retried["id"]).unwrap();
    server.crash_and_restart().unwrap();
    assert_eq!(file_count(&server.data_dir().join("renditions")), 0);

    let mut socket = server.socket().unwrap();
    socket.subscribe(&format!("media/{id}")).unwrap();
    assert_eq!(socket.follow_job(&retried["id"]).unwrap().last().unwrap()["done"], 1000);
    socket.receive_where(|event| event["type"] == "changed").unwrap();
    assert_eq!(server.get_json(&format!("/v1/media/{id}")).unwrap()["playable"], true);
    assert_eq!(server.get(&play).unwrap().header("content-type"), "video/mp4");
    assert_eq!(file_count(&server.data_dir().join("framewire-staging")), 0);

    // The cancelled attempt ended before the restart, and still tells a subscriber so.
    let topic = format!("job/{}", text(job));
    socket.subscribe(&topic).unwrap();
    let events = socket.until_terminal("topic", topic).unwrap();
    assert_eq!(events.iter().map(|event| text(&event["type"])).collect::<Vec<_>>(), ["snapshot", "cancelled"]);
}
