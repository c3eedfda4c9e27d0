//! Pictures come out upright, with square pixels, in the right colours.

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageEncoder, RgbImage};

use crate::support::*;

#[test]
fn all_eight_display_matrices_turn_the_picture_as_ffmpeg_does() {
    let server = server(&[]);
    let (upright, turned) = (server.scratch("upright.mp4"), server.scratch("turned.mp4"));
    ffmpeg("-i {} -vf scale=300:200 -pix_fmt yuv420p {}", &[&photo("coffee.png"), &upright]).unwrap();
    let mut bytes = std::fs::read(&upright).unwrap();
    let matrix = bytes.windows(4).rposition(|kind| kind == b"tkhd").unwrap() + 44;
    for [a, b, c, d] in [
        [1, 0, 0, 1],
        [0, 1, -1, 0],
        [-1, 0, 0, -1],
        [0, -1, 1, 0],
        [-1, 0, 0, 1],
        [1, 0, 0, -1],
        [0, 1, 1, 0],
        [0, -1, -1, 0i32],
    ] {
        for (entry, value) in [(0, a), (1, b), (3, c), (4, d)] {
            bytes[matrix + 4 * entry..][..4].copy_from_slice(&(value << 16).to_be_bytes());
        }
        std::fs::write(&turned, &bytes).unwrap();
        let (id, media) = server.upload(&turned).unwrap();
        assert_eq!(media["width"], if a == 0 { 200 } else { 300 });
        let picture = frame(&server, &id, 0);
        for file in [&turned, &save_playable(&server, &media)] {
            let by_ffmpeg = ffmpeg("-i {} -f rawvideo -pix_fmt rgb24 -", &[file]).unwrap();
            assert!(difference(&picture, &by_ffmpeg) < 5.0, "{:?} in {file:?}", [a, b, c, d]);
        }
    }
}

#[test]
fn all_eight_exif_orientations_are_applied() {
    let server = server(&[]);
    let stored = image::open(photo("cat.png")).unwrap().into_rgb8();
    for tag in 1..=8 {
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, 98);
        encoder
            .set_exif_metadata([b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0", &[tag][..], &[0; 6]].concat())
            .unwrap();
        stored.write_with_encoder(encoder).unwrap();
        std::fs::write(server.scratch("photo"), jpeg).unwrap();
        let mut expected = DynamicImage::from(stored.clone());
        expected.apply_orientation(Orientation::from_exif(tag).unwrap());
        let (id, media) = server.upload(&server.scratch("photo")).unwrap();
        assert_eq!(
            (&media["kind"], &media["frames"], &media["width"]),
            (&json!("image"), &json!(1), &json!(expected.width()))
        );
        assert!(difference(&frame(&server, &id, 0), expected.as_bytes()) < 3.0, "orientation {tag}");
    }
}

#[test]
fn every_photo_format_opens_by_its_content() {
    let server = server(&[]);
    let colour = image::open(photo("cat.png")).unwrap().into_rgb8();
    let grey = image::open(photo("camera.png")).unwrap().into_rgb8();
    for (name, pixel_format, content_type) in [
        ("a.png", "rgb48be", "image/png"),
        ("a.png", "gray", "image/png"),
        ("a.png", "rgba", "image/png"),
        ("a.tiff", "rgb24", "image/tiff"),
        ("a.tiff", "ya8", "image/tiff"),
        ("a.bmp", "bgr24", "image/bmp"),
        ("a.gif", "rgb8", "image/gif"),
        ("a.jpg", "yuvj420p", "image/jpeg"),
        ("a.webp", "", "image/webp"),
    ] {
        let (source, expected) =
            if ["gray", "ya8"].contains(&pixel_format) { ("camera.png", &grey) } else { ("cat.png", &colour) };
        let path = server.scratch(name);
        match pixel_format {
            "" => colour.save(&path).unwrap(),
            "rgb8" => drop(
                ffmpeg("-i {} -vf split[a][b];[a]palettegen[p];[b][p]paletteuse {}", &[&photo(source), &path]).unwrap(),
            ),
            _ => {
                drop(ffmpeg(&format!("-i {{}} -q:v 2 -pix_fmt {pixel_format} {{}}"), &[&photo(source), &path]).unwrap())
            }
        }
        let (id, media) = server.upload(&path).unwrap();
        assert_eq!((text(&media["content_type"]), &media["warnings"]), (content_type, &json!([])));
        assert!(difference(&frame(&server, &id, 0), expected) < 4.0, "{name} {pixel_format}");
        let played = image::load_from_memory(&std::fs::read(save_playable(&server, &media)).unwrap()).unwrap();
        assert_eq!(played.width(), expected.width());
    }

    image::RgbaImage::from_fn(2, 1, |x, _| [200, 0, 0, 255 * x as u8].into())
        .save(server.scratch("clear.png"))
        .unwrap();
    let (id, _) = server.upload(&server.scratch("clear.png")).unwrap();
    assert_eq!(frame(&server, &id, 0).into_raw(), [255, 255, 255, 200, 0, 0]);

    let (id, _) = server.upload(&photo("../cmyk-orange.jpg")).unwrap();
    assert!(difference(&frame(&server, &id, 0).get_pixel(4, 4).0, &[255, 128, 0]) < 3.0);
}

/// The middle pixel of a clip of one 4:2:0 colour, given as stored.
fn shown_colour(server: &Server, size: &str, bits: u32, [y, u, v]: [u32; 3], tags: &str) -> [u8; 3] {
    let (clip, format) = (server.scratch("colour.mkv"), if bits == 8 { "yuv420p" } else { "yuv420p10le" });
    ffmpeg(
        &format!(
            "-f lavfi -i nullsrc=s={size},format={format},lutyuv=y={y}:u={u}:v={v} {tags} -frames:v 1 -c:v ffv1 {{}}"
        ),
        &[&clip],
    )
    .unwrap();
    frame(server, &server.upload(&clip).unwrap().0, 0).get_pixel(20, 20).0
}

#[test]
fn colour_follows_the_matrix_the_range_and_the_transfer() {
    let server = server(&[]);
    let assert_shown = |size, bits, stored, tags: &str, expected: [u8; 3]| {
        let shown = shown_colour(&server, size, bits, stored, tags);
        assert!(
            shown.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 3),
            "{size} {tags}: {shown:?} is not {expected:?}"
        );
    };
    // The same stored values, by BT.601's and BT.709's equations.
    let (stored, by_601, by_709) = ([120, 90, 170], [188, 102, 44], [196, 107, 41]);
    assert_shown("64x64", 8, stored, "", by_601);
    assert_shown("64x720", 8, stored, "", by_709);
    assert_shown("64x64", 8, stored, "-colorspace bt709", by_709);
    assert_shown("64x720", 8, stored, "-colorspace smpte170m", by_601);
    assert_shown("64x64", 8, [30, 128, 128], "-color_range pc", [30; 3]);
    assert_shown("64x64", 10, [480, 360, 680], "-colorspace bt709", by_709);

    // BT.2408's reference white is 75% in HLG and 58% in PQ, and its grey card 38% in both.
    for (transfer, white) in [("arib-std-b67", 721), ("smpte2084", 573)] {
        let tags = format!("-colorspace bt2020nc -color_primaries bt2020 -color_trc {transfer}");
        assert_shown("64x64", 10, [white, 512, 512], &tags, [231; 3]);
        assert_shown("64x64", 10, [397, 512, 512], &tags, [100; 3]);
    }
}

#[test]
fn pixel_aspect_widens_or_heightens_and_cover_art_is_passed_over() {
    let server = server(&[]);
    let clip = server.scratch("clip.mp4");
    for (aspect, size) in [("3/2", (240, 96)), ("2/3", (160, 144))] {
        clips::numbered(&clip, 3, "30", &format!("-pix_fmt yuv420p -vf setsar={aspect}"));
        assert_eq!(frame(&server, &server.upload(&clip).unwrap().0, 2).dimensions(), size);
    }
    for name in ["cover.mp4", "cover.mkv"] {
        ffmpeg(
            "-i {} -i {} -map 0 -map 1 -c:v:0 mjpeg -c:v:1 copy {}",
            &[&photo("cat.png"), &clip, &server.scratch(name)],
        )
        .unwrap();
        let (id, media) = server.upload(&server.scratch(name)).unwrap();
        assert_eq!((&media["frames"], clips::number_in(&frame(&server, &id, 2))), (&json!(3), 2), "{name}");
    }
}

#[test]
fn frames_thumbnails_and_filmstrips_have_the_sizes_asked_for() {
    let server = server(&[]);
    clips::plain(&server.scratch("clip.mp4"));
    let (id, _) = server.upload(&server.scratch("clip.mp4")).unwrap();
    let get = |route: &str| server.get(&format!("/v1/media/{id}/{route}")).unwrap();
    let picture = |route| -> RgbImage { image::load_from_memory(&get(route).body).unwrap().into_rgb8() };
    assert_eq!(
        (picture("frames/7.jpg?width=80").dimensions(), clips::number_in(&picture("frames/7.jpg"))),
        ((80, 48), 7)
    );
    assert_eq!(picture("thumbnail.jpg").dimensions(), (160, 96));
    let strip = picture("filmstrip.jpg?count=3&height=48");
    for tile in 0..3 {
        assert_eq!(clips::number_in(&image::imageops::crop_imm(&strip, tile * 80, 0, 80, 48).to_image()) / 10, tile);
    }
    let refusals = [
        "frames/30.png",
        "frames/-1.png",
        "frames/0.gif",
        "frames/0.png?width=0",
        "frames/0.png?width=99999",
        "filmstrip.jpg?count=0",
    ];
    assert_eq!(refusals.map(|route| get(route).status), [404, 404, 404, 400, 400, 400]);
}
