//! Frame N is the Nth picture that a player shows, however it is reached.

use std::path::Path;
use std::sync::Arc;

use framewire::media::{FrameReader, Index, Limits, MediaFile, Playback, rendition};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

const H264: &str = "-pix_fmt yuv420p -c:v libx264";
const VARIABLE_RATE: &str = "-vf settb=1/1000,setpts=N*33+mod(N*N\\,7)*4 -fps_mode passthrough -enc_time_base 1/1000";

/// Checks every frame against FFmpeg's command, against seeks in a shuffled order, and in the rendition.
fn assert_exact(path: &Path, seed: u64, what: &str) -> Arc<Index> {
    let source = MediaFile::at(path);
    let index = Arc::new(Index::build(&source, Limits { frame_pixels: 1 << 24, frames: 1000 }).unwrap());
    let read =
        |reader: &mut FrameReader, frame| reader.read(frame).unwrap().render(index.width(), index.height()).unwrap();
    let mut reader = FrameReader::new(source.clone(), index.clone());
    let mut frames: Vec<_> = (0..index.frame_count()).map(|frame| (frame, read(&mut reader, frame))).collect();
    let numbers: Vec<_> = frames.iter().map(|(_, picture)| clips::number_in(picture)).collect();
    assert_eq!(numbers, clips::numbers_by_ffmpeg(path), "{what}");

    fastrand::Rng::with_seed(seed).shuffle(&mut frames);
    let mut reader = FrameReader::new(source.clone(), index.clone());
    for (frame, expected) in &frames {
        assert!(read(&mut reader, *frame) == *expected, "{what}: frame {frame} differs after a seek");
    }

    let times: Vec<_> = (0..index.frame_count()).map(|frame| index.time_secs(frame)).collect();
    assert!(times.is_sorted_by(|a, b| a < b), "{what}: {times:?}");
    let played = if index.playback == Playback::Original { path.to_owned() } else { path.with_extension("rendition") };
    if index.playback != Playback::Original {
        rendition::write(&source, &index, &played, |_| Ok(())).unwrap();
        assert_eq!(clips::numbers_by_ffmpeg(&played), numbers, "{what}: the rendition");
    }
    clips::assert_times(&played, &times, what);
    index
}

proptest! {
    #![proptest_config(Config { cases: 32, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_seek_gives_the_same_bytes_as_decoding_from_the_start(
        (codec, container) in prop::sample::select(vec![
            (H264, "mp4"), (H264, "mkv"), (H264, "ts"), (H264, "avi"), (H264, "mov"),
            ("-pix_fmt yuv420p -c:v libx264 -x264-params open-gop=1", "mp4"),
            ("-pix_fmt yuv420p -c:v libx264 -x264-params open-gop=1", "ts"),
            ("-pix_fmt yuv420p10le -c:v libx265 -x265-params log-level=none", "mp4"),
            ("-pix_fmt yuv420p -c:v libx265 -x265-params log-level=none", "mkv"),
            ("-c:v mpeg4 -q:v 4", "avi"), ("-c:v mpeg2video -q:v 4", "ts"),
            (H264, "h264"), (H264, "flv"), (H264, "vob"), ("-c:v mpeg2video -q:v 4", "mpg"),
            ("-pix_fmt yuv420p -c:v libvpx-vp9 -cpu-used 5", "webm"),
        ]),
        rate in prop::sample::select(vec!["24000/1001", "25", "30000/1001"]),
        (frames, keyframe_interval, b_frames) in (20..60u32, 4..24, 0..4),
        seed: u64,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (path, options) = (folder.path().join(format!("clip.{container}")), format!("{codec} -g {keyframe_interval} -bf {b_frames}"));
        clips::numbered(&path, frames, rate, &options);
        prop_assert_eq!(assert_exact(&path, seed, &format!("{options} in {container}")).frame_count(), frames);
    }
}

#[test]
fn each_kind_of_recording_is_exact_and_gets_the_least_work_that_makes_it_playable() {
    use Playback::*;
    let folder = tempfile::tempdir().unwrap();
    for (name, options, playback) in [
        ("plain.mp4", format!("{H264} -g 12"), Original),
        ("late.mp4", format!("{H264} -g 12 -output_ts_offset 10"), Original),
        ("variable.mp4", format!("{H264} -g 12 -bf 0 {VARIABLE_RATE}"), Original),
        ("variable.mkv", format!("{H264} -g 12 {VARIABLE_RATE}"), RemuxToMp4),
        ("fragmented.mp4", format!("{H264} -g 12 -movflags frag_keyframe+empty_moov"), RemuxToMp4),
        ("no-edit-list.mp4", format!("{H264} -g 12 -use_editlist 0"), RemuxToMp4),
        ("gradual-refresh.mkv", format!("{H264} -g 12 -x264-params intra-refresh=1"), Transcode),
        ("interlaced.ts", format!("{H264} -g 12 -flags +ildct+ilme"), Transcode),
        ("live.webm", "-pix_fmt yuv420p -c:v libvpx -g 12 -live 1".into(), RemuxToWebm),
        ("indexed.webm", "-pix_fmt yuv420p -c:v libvpx -g 12".into(), Original),
        ("palette.avi", "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse -c:v rawvideo".into(), Transcode),
        ("odd.mkv", "-vf scale=161:97 -c:v ffv1".into(), Transcode),
        ("narrow-rows.avi", "-vf scale=300:180 -c:v mjpeg -q:v 3".into(), Transcode),
    ] {
        let path = folder.path().join(name);
        clips::numbered(&path, 40, "30", &options);
        let index = assert_exact(&path, 1, name);
        assert_eq!((index.frame_count(), index.playback, index.warnings.len()), (40, playback, 0), "{name}");
    }
}

#[test]
fn every_self_contained_video_is_exact_and_one_without_timestamps_names_its_rate() {
    let folder = tempfile::tempdir().unwrap();
    let hevc = "-pix_fmt yuv420p -c:v libx265 -x265-params log-level=none";
    for (name, options, has_timestamps) in [
        ("recorder.mpg", H264, true),
        ("camcorder.mpg", "-c:v mpeg1video -q:v 3", true),
        ("disc.vob", "-c:v mpeg2video -q:v 3 -bf 2", true),
        ("a.wmv", "-c:v wmv2 -q:v 3", true),
        ("sorenson.flv", "-q:v 3", true),
        ("h264.flv", H264, true),
        ("a.ogv", "-c:v libtheora -q:v 7", true),
        ("a.dv", "-s 720x576 -pix_fmt yuv420p", true),
        ("a.mxf", "-c:v mpeg2video -q:v 3 -bf 2", true),
        ("a.nut", H264, true),
        ("a.ivf", "-pix_fmt yuv420p -c:v libvpx", true),
        ("a.rm", "-q:v 3", true),
        ("a.y4m", "-pix_fmt yuv420p", true),
        ("a.gif", "", true),
        ("a.apng", "", true),
        ("a.h264", H264, false),
        ("a.hevc", hevc, false),
        ("a.m2v", "-q:v 3 -bf 2", false),
        ("a.mjpeg", "-q:v 3", false),
        ("large.mjpeg", "-q:v 1 -s 1280x768", false),
        ("multipart.mjpg", "-q:v 3 -f mpjpeg", false),
    ] {
        let path = folder.path().join(name);
        clips::numbered(&path, 50, "25", &format!("-g 12 {options}"));
        let index = assert_exact(&path, 1, name);
        let times = Vec::from_iter((0..index.frame_count()).map(|frame| (index.time_secs(frame) * 1000.0).round()));
        assert_eq!(times, Vec::from_iter((0..50).map(|frame| f64::from(frame * 40))), "{name}");
        let assumed = (!has_timestamps).then_some("The file has no timestamps, so 25 frames a second was assumed.");
        assert_eq!(index.warnings, assumed.as_slice(), "{name}");
    }
}

#[test]
fn an_animated_webp_and_a_padded_stream_keep_every_frame() {
    let server = server(&[]);
    clips::numbered(&server.scratch("a.webp"), 30, "25", "-c:v libwebp_anim -lossless 1");
    clips::numbered(&server.scratch("a.ts"), 30, "25", H264);
    let stream = std::fs::read(server.scratch("a.ts")).unwrap();
    for (name, padding) in [("zeros.ts", [0; 1000]), ("ones.ts", [0xff; 1000])] {
        std::fs::write(server.scratch(name), [&stream[..], &padding].concat()).unwrap();
    }
    for name in ["a.webp", "zeros.ts", "ones.ts"] {
        let (id, media) = server.upload(&server.scratch(name)).unwrap();
        assert_eq!((&media["frames"], &media["warnings"]), (&json!(30), &json!([])), "{name}");
        assert_eq!([29, 3, 4].map(|wanted| clips::number_in(&frame(&server, &id, wanted))), [29, 3, 4], "{name}");
        assert_eq!(clips::numbers_by_ffmpeg(&save_playable(&server, &media)), Vec::from_iter(0..30), "{name}");
    }
}

#[test]
fn cuts_and_joins_show_only_what_a_player_shows() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    clips::numbered(&file("whole.mp4"), 60, "30", &format!("{H264} -g 20 -sc_threshold 0"));
    ffmpeg("-ss 0.49 -i {} -c copy {}", &[&file("whole.mp4"), &file("cut.mp4")]).unwrap();
    assert_eq!(assert_exact(&file("cut.mp4"), 1, "an edit list").frame_count(), 45);

    ffmpeg("-i {} -c copy {}", &[&file("whole.mp4"), &file("whole.ts")]).unwrap();
    let stream = std::fs::read(file("whole.ts")).unwrap();
    std::fs::write(file("tuned-in.ts"), &stream[stream.len() / 188 / 6 * 188..]).unwrap();
    assert_eq!(assert_exact(&file("tuned-in.ts"), 1, "a start in mid-GOP").frame_count(), 40);

    std::fs::write(file("joined.ts"), stream.repeat(2)).unwrap();
    let joined = assert_exact(&file("joined.ts"), 1, "timestamps that start again");
    assert!((joined.duration_secs() - 4.0).abs() < 0.01, "{}", joined.duration_secs());

    clips::numbered(&file("larger.ts"), 20, "30", &format!("{H264} -vf scale=320:192"));
    std::fs::write(file("resized.ts"), [stream, std::fs::read(file("larger.ts")).unwrap()].concat()).unwrap();
    let resized = assert_exact(&file("resized.ts"), 1, "a change of size");
    assert_eq!((resized.frame_count(), resized.width(), resized.playback), (80, clips::WIDTH, Playback::Transcode));
}

#[test]
fn a_truncated_file_keeps_its_good_part_and_says_so() {
    let server = server(&[]);
    for (name, options) in [("a.mp4", "-movflags +faststart"), ("a.mkv", ""), ("a.ts", ""), ("a.avi", "")] {
        let path = server.scratch(name);
        clips::numbered(&path, 90, "30", &format!("{H264} -g 10 -bf 0 {options}"));
        let whole = std::fs::read(&path).unwrap();
        std::fs::write(&path, &whole[..(whole.len() * 2 / 3) | 1]).unwrap();
        let (id, media) = server.upload(&path).unwrap();
        let frames = number(&media["frames"]) as usize;
        assert!((30..80).contains(&frames) && text(&media["warnings"][0]).contains("cut short"), "{name}: {media}");
        assert_eq!(clips::number_in(&frame(&server, &id, frames - 1)) as usize, frames - 1, "{name}");
        clips::assert_times(&save_playable(&server, &media), &times(&server, &id), name);
    }
}

#[test]
fn stepping_backwards_gives_each_frame_and_seeks_for_few_of_them() {
    let server = server(&[]);
    let path = server.scratch("long-gops.mp4");
    clips::numbered(&path, 120, "30", "-c:v libx264 -g 50 -sc_threshold 0 -bf 3 -pix_fmt yuv420p");
    let (id, _) = server.upload(&path).unwrap();
    for number in (0..120).rev() {
        assert_eq!(clips::number_in(&frame(&server, &id, number)), number as u32);
    }
    let metrics = loadtest::Metrics::scrape(&server).unwrap();
    let decodes = metrics.get(r#"framewire_cache_misses_total{cache="frames"}"#).unwrap();
    assert!(decodes <= 15.0, "{decodes}");
}
