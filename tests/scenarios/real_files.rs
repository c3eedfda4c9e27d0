//! Files from phones, browsers and other people's test suites.

use crate::support::*;

#[test]
#[ignore = "needs TEST_MEDIA_DIR"]
fn awkward_files_have_their_known_sizes_frames_and_times() {
    let server = server(&[]);
    for (name, width, height, frames) in [
        ("dolbyVision-hdr.MOV", 720, 1280, 4),
        ("portrait_4k60.mp4", 2160, 3840, 18),
        ("iibbibb_editlist_videoonly.mp4", 704, 576, 12),
        ("edit_list_positive_shift.mp4", 1920, 1080, 270),
        ("bbb_800x640_768kbps_30fps_avc_2b_firstpts_10_sec.mp4", 1137, 640, 120),
        ("sample_fragmented.mp4", 1080, 720, 30),
        ("chrome57.webm", 640, 480, 185),
        ("Landscape_6.jpg", 1800, 1200, 1),
    ] {
        let path = shared_media("awkward").join(name);
        let (id, media) = server.upload(&path).unwrap();
        assert_eq!([&media["width"], &media["height"], &media["frames"]], [width, height, frames], "{name}");
        assert_eq!(items(&media["warnings"]).len(), usize::from(name == "chrome57.webm"), "{name}");
        if frames == 1 {
            continue;
        }
        let played = save_playable(&server, &media);
        clips::assert_times(&played, &times(&server, &id), name);
        for wanted in [frames - 1, 0, frames / 2] {
            let by_ffmpeg = |file| {
                ffmpeg(&format!("-i {{}} -vf select=eq(n\\,{wanted}),scale={width}:{height} -frames:v 1 -f rawvideo -pix_fmt rgb24 -"), &[file]).unwrap()
            };
            let ours = frame(&server, &id, wanted);
            // FFmpeg's command does not tone-map, so HDR is compared with its rendition.
            let error = difference(&ours, &by_ffmpeg(if name.contains("hdr") { &played } else { &path }));
            assert!(error < 4.0, "{name}, frame {wanted}: off by {error}");
        }
    }
}

#[test]
#[ignore = "needs TEST_MEDIA_DIR"]
fn everyday_files_give_their_known_frames_and_warnings() {
    let server = server(&[]);
    let upload = |name: &str| server.upload(&shared_media("everyday").join(name)).unwrap();
    for name in ["recorder-export.mp4", "camcorder.mpg", "pi-camera.h264", "webcam.mjpeg", "animated.gif", "padded.ts"]
    {
        let (id, media) = upload(name);
        let is_untimed = name.ends_with("h264") || name.ends_with("mjpeg");
        assert_eq!((&media["frames"], items(&media["warnings"]).len()), (&json!(100), is_untimed.into()), "{name}");
        for wanted in (0..100).map(|step| step * 37 % 100) {
            let picture = frame(&server, &id, wanted);
            let bit =
                |bit: u32| usize::from(picture.get_pixel((2 * bit + 1) * picture.width() / 20, 32)[1] > 128) << bit;
            assert_eq!((0..10).map(bit).sum::<usize>(), wanted, "{name}");
        }
        let expected = Vec::from_iter((0..100).map(|frame| f64::from(frame) / 25.0));
        clips::assert_times(&save_playable(&server, &media), &expected, name);
    }
    for (name, frames, place) in [("half-zeroed.mp4", 100, "4.00 s to its end"), ("hole.mkv", 175, "4.00 s to 5.00 s")]
    {
        let (_, media) = upload(name);
        assert!(media["frames"] == frames && text(&media["warnings"][0]).contains(place), "{media}");
    }
    let truck = image::open(shared_media("scenes/truck.jpg")).unwrap().thumbnail_exact(360, 240);
    for name in ["12-bit.png", "thermal.tiff", "float.tiff", "photo.heic", "photo.avif"] {
        let expected = if name.starts_with("photo") { truck.to_rgb8() } else { truck.grayscale().into_rgb8() };
        let error = difference(&frame(&server, &upload(name).0, 0), &expected);
        assert!(error < 12.0, "{name} is off by {error}");
    }
}

#[test]
#[ignore = "needs TEST_MEDIA_DIR"]
fn clicks_on_a_cluttered_photo_give_masks_without_specks() {
    let server = server(&[]);
    let ((id, media), mut socket) =
        (server.upload(&shared_media("scenes/groceries.jpg")).unwrap(), server.socket().unwrap());
    let (mut most_pieces, mut ious) = ([0; 2], Vec::new());
    for place in 0..20 {
        let (x, y) = (f64::from(place % 5) / 5.0 + 0.1, f64::from(place / 5) / 4.0 + 0.125);
        let points = json!([{ "x": x * number(&media["width"]), "y": y * number(&media["height"]), "label": 1 }]);
        let request = json!({ "op": "suggest", "media": id, "frame": 0, "points": points, "draft": false });
        let masks = [json!({}), json!({ "raw": true })]
            .map(|more| socket.replies(merged(request.clone(), more)).unwrap().remove(0));
        most_pieces = [0, 1].map(|side| most_pieces[side].max(items(&masks[side]["polygons"]).len()));
        ious.push(mask_iou(&runs(&masks[0]["rle"]), &runs(&masks[1]["rle"])));
    }
    ious.sort_by(f64::total_cmp);
    println!(
        "most pieces, cleaned and raw: {most_pieces:?}; IoU between them: least {:.3}, median {:.3}",
        ious[0], ious[10]
    );
    assert!(most_pieces[0] <= 4 && most_pieces[1] > 50 && ious[10] > 0.98, "{most_pieces:?} {ious:?}");
}
