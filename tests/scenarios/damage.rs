//! Damage is reported, and no picture stands in for one that was lost.

use std::path::Path;

use image::RgbImage;

use crate::support::*;

const FRAMES: u32 = 100;
const H264: &str = "-pix_fmt yuv420p -c:v libx264 -crf 16";
const H265: &str = "-pix_fmt yuv420p -c:v libx265 -crf 16 -x265-params log-level=none";

fn pictures(server: &Server, path: &Path) -> (Vec<RgbImage>, Value) {
    let (id, media) = server.upload(path).unwrap();
    ((0..number(&media["frames"]) as usize).map(|wanted| frame(server, &id, wanted)).collect(), media)
}

#[test]
fn every_frame_of_a_damaged_file_is_a_true_one_and_a_warning_says_where_the_rest_went() {
    let server = server(&[]);
    let mut random = fastrand::Rng::with_seed(5);
    for (name, options, is_noise) in [
        ("a.mp4", H264, false),
        ("noise.mp4", H264, true),
        ("h265.mp4", H265, false),
        ("a.mkv", H264, false),
        ("noise.mkv", H264, true),
        ("h265.mkv", H265, false),
        ("a.ts", H264, false),
        ("h265.ts", H265, false),
        ("a.mpg", "-c:v mpeg2video -q:v 2 -bf 2", false),
        ("a.avi", "-c:v mpeg4 -q:v 2", false),
        ("mjpeg.avi", "-c:v mjpeg -q:v 2", false),
        ("a.wmv", "-c:v wmv2 -q:v 2", false),
        ("a.flv", H264, false),
        ("a.h264", H264, false),
    ] {
        let path = server.scratch(name);
        clips::numbered(&path, FRAMES, "25", &format!("{options} -g 10 -sc_threshold 0"));
        let (whole, mut bytes) = (pictures(&server, &path).0, std::fs::read(&path).unwrap());
        let middle = bytes.len() / 2;
        bytes[middle..middle + 4096].fill_with(|| if is_noise { random.u8(..) } else { 0 });
        std::fs::write(&path, bytes).unwrap();

        let (kept, media) = pictures(&server, &path);
        let numbers = Vec::from_iter(kept.iter().map(clips::number_in));
        assert!(numbers.is_sorted_by(|a, b| a < b) && (60..100).contains(&numbers.len()), "{name}: {numbers:?}");
        assert_eq!(numbers.last(), Some(&(FRAMES - 1)), "{name}");
        for (picture, number) in kept.iter().zip(&numbers) {
            assert!(*picture == whole[*number as usize], "{name}: frame {number} is not the true one, in {numbers:?}");
        }
        let first_lost = (0..).zip(&numbers).find(|(place, number)| place != *number).unwrap().0;
        let (secs, has_times) = (f64::from(first_lost) / 25.0, name != "a.h264");
        let place = if has_times { format!("damaged from {secs:.2} s to ") } else { format!("damaged at {secs:.2} s") };
        assert!(text(&media["warnings"][0]).contains(&place), "{name}: {place} is not in {media}");
        assert_eq!(clips::numbers_by_ffmpeg(&save_playable(&server, &media)), numbers, "{name}");
    }
}

#[test]
fn a_file_that_ends_in_zeros_ends_with_its_last_true_frame() {
    let server = server(&[]);
    for (name, options, warning) in
        [("a.mp4", "-movflags +faststart", "to its end"), ("a.mkv", "", "cut short"), ("a.flv", "", "cut short")]
    {
        let path = server.scratch(name);
        clips::numbered(&path, FRAMES, "25", &format!("{H264} -g 10 -bf 0 {options}"));
        let (whole, mut bytes) = (pictures(&server, &path).0, std::fs::read(&path).unwrap());
        let middle = bytes.len() / 2;
        bytes[middle..].fill(0);
        std::fs::write(&path, bytes).unwrap();
        let (kept, media) = pictures(&server, &path);
        assert!((35..65).contains(&kept.len()) && whole.starts_with(&kept), "{name}: {} frames", kept.len());
        assert!(text(&media["warnings"][0]).contains(warning), "{media}");
    }
}

/// The stored original decays after it was indexed, so only decoding can find the damage.
#[test]
fn damage_that_shows_only_in_decoding_gets_no_picture_and_no_result() {
    let server = server(&[]);
    let (path, mut socket) = (server.scratch("a.mp4"), server.socket().unwrap());
    clips::numbered(&path, 30, "25", &format!("{H264} -g 10 -bf 0 -sc_threshold 0"));
    let (id, _) = server.upload(&path).unwrap();
    let starts = Vec::from_iter(clips::probe(&path, "v:0", "packet=pos").iter().map(|start| start.parse().unwrap()));
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[starts[10]..starts[20]].fill(0);
    std::fs::write(server.data_dir().join("originals").join(&id), bytes).unwrap();

    let refusal = server.get(&format!("/v1/media/{id}/frames/15.png")).unwrap();
    assert!(refusal.status == 415 && text(&refusal.json().unwrap()["message"]).contains("damaged"));
    server.send_json("PUT", "/v1/presets/small", &json!({ "short_side": 128, "stride": 3 })).unwrap();
    let object = json!({ "label": "bars", "prompts": [{ "frame": 8, "box": [0, 0, 160, 48] }] });
    for (request, expected) in [
        (json!({ "op": "analyze", "preset": "small" }), (0..10).chain(21..30)),
        (json!({ "op": "propagate", "objects": [object], "first": 8, "last": 21 }), (8..10).chain(20..22)),
    ] {
        let queued = socket.call(merged(request, json!({ "media": id }))).unwrap();
        socket.follow_job(&queued["job"]).unwrap();
        let frames = results(&server, &queued["layer"]).into_iter().map(|result| number(&result["frame"]) as u32);
        assert_eq!(Vec::from_iter(frames), Vec::from_iter(expected));
    }
    let warnings = server.get_json(&format!("/v1/media/{id}")).unwrap()["warnings"].take();
    assert_eq!(warnings, json!(["Some frames are damaged, such as frame 12. They are not analysed or exported."]));
}

#[test]
fn frames_that_are_predicted_from_a_patched_up_one_are_not_analysed() {
    let server = server(&[]);
    let (path, mut socket) = (server.scratch("a.mp4"), server.socket().unwrap());
    clips::numbered(&path, 30, "25", &format!("{H264} -g 10 -bf 0 -sc_threshold 0"));
    let (id, _) = server.upload(&path).unwrap();
    let starts = Vec::from_iter(clips::probe(&path, "v:0", "packet=pos").iter().map(|start| start.parse().unwrap()));
    let (mut bytes, mut random) = (std::fs::read(&path).unwrap(), fastrand::Rng::with_seed(1));
    bytes[starts[10] + 100usize..starts[11]].fill_with(|| random.u8(4..));
    std::fs::write(server.data_dir().join("originals").join(&id), bytes).unwrap();

    server.send_json("PUT", "/v1/presets/small", &json!({ "short_side": 128, "stride": 3 })).unwrap();
    let queued = socket.call(json!({ "op": "analyze", "preset": "small", "media": id })).unwrap();
    socket.follow_job(&queued["job"]).unwrap();
    let frames = results(&server, &queued["layer"]).into_iter().map(|result| number(&result["frame"]) as u32);
    assert_eq!(Vec::from_iter(frames), Vec::from_iter((0..10).chain(21..30)));
}

#[test]
fn a_cameras_own_metadata_and_a_pause_between_joined_recordings_are_not_damage() {
    let server = server(&[]);
    let [raw, first, second, joined] = ["a.h264", "1.ts", "2.ts", "joined.ts"].map(|name| server.scratch(name));
    clips::numbered(&raw, 30, "25", &format!("{H264} -g 10"));
    let metadata = [&[0, 0, 0, 1, 6, 5, 40][..], &[7; 16], &[0; 20], &[9; 4], &[0x80]].concat();
    std::fs::write(&raw, [metadata, std::fs::read(&raw).unwrap()].concat()).unwrap();
    clips::numbered(&first, 15, "25", &format!("{H264} -g 10"));
    clips::numbered(&second, 15, "25", &format!("{H264} -g 10 -output_ts_offset 1.6"));
    std::fs::write(&joined, [first, second].map(|part| std::fs::read(part).unwrap()).concat()).unwrap();
    for path in [raw, joined] {
        let (_, media) = server.upload(&path).unwrap();
        assert!(media["frames"] == 30 && !media["warnings"].to_string().contains("damaged"), "{media}");
    }
}
