//! Photos from phones and instruments.

use gamut_isobmff::{CleanAperture, ImageGrid, IsoBmffImage, Item, ItemReference, Property, PropertyKind};
use image::{DynamicImage, GrayImage, RgbImage, imageops};
use tiff::encoder::{TiffEncoder, colortype};

use crate::support::*;

/// Asserts what the models and the browser get, and returns the warnings.
fn assert_shown(server: &Server, file: &[u8], expected: &RgbImage, what: &str) -> Value {
    std::fs::write(server.scratch("photo"), file).unwrap();
    let (id, media) = server.upload(&server.scratch("photo")).unwrap();
    let played = image::load_from_memory(&std::fs::read(save_playable(server, &media)).unwrap()).unwrap();
    for shown in [frame(server, &id, 0), played.into_rgb8()] {
        assert_eq!((shown.dimensions(), text(&media["kind"])), (expected.dimensions(), "image"), "{what}");
        assert!(difference(&shown, expected) < 4.0, "{what}: off by {}", difference(&shown, expected));
    }
    media["warnings"].clone()
}

fn tiff<Colour: colortype::ColorType>(grey: &GrayImage, is_big: bool, sample: fn(u8) -> Colour::Inner) -> Vec<u8>
where
    [Colour::Inner]: tiff::encoder::TiffValue,
{
    let (mut file, samples) = (std::io::Cursor::new(Vec::new()), Vec::from_iter(grey.iter().copied().map(sample)));
    let (width, height) = grey.dimensions();
    match is_big {
        true => TiffEncoder::new_big(&mut file).unwrap().write_image::<Colour>(width, height, &samples).unwrap(),
        false => TiffEncoder::new(&mut file).unwrap().write_image::<Colour>(width, height, &samples).unwrap(),
    }
    file.into_inner()
}

#[test]
fn levels_that_fill_little_of_their_range_are_stretched_and_a_warning_says_so() {
    let server = server(&[]);
    let grey = image::open(photo("camera.png")).unwrap().into_luma8();
    let mut twelve_bit = std::io::Cursor::new(Vec::new());
    let samples = grey.iter().map(|level| u16::from(*level) * 16).collect();
    DynamicImage::ImageLuma16(image::ImageBuffer::from_raw(grey.width(), grey.height(), samples).unwrap())
        .write_to(&mut twelve_bit, image::ImageFormat::Png)
        .unwrap();
    for (what, file, is_stretched) in [
        ("12 bits", twelve_bit.into_inner(), true),
        ("thermal counts", tiff::<colortype::Gray16>(&grey, false, |level| 7000 + u16::from(level) * 3), true),
        ("degrees", tiff::<colortype::Gray32Float>(&grey, false, |level| f32::from(level) / 10.0 - 5.0), true),
        ("doubles", tiff::<colortype::Gray64Float>(&grey, true, |level| f64::from(level) * 1e-6), true),
        ("signed", tiff::<colortype::GrayI16>(&grey, false, |level| i16::from(level) - 100), true),
        ("fractions", tiff::<colortype::Gray32Float>(&grey, false, |level| f32::from(level) / 255.0), false),
        ("16 bits", tiff::<colortype::Gray16>(&grey, true, |level| u16::from(level) * 257), false),
    ] {
        let warnings = assert_shown(&server, &file, &DynamicImage::from(grey.clone()).into_rgb8(), what);
        assert_eq!(warnings.to_string().contains("stretched"), is_stretched, "{what}: {warnings}");
    }
}

fn item(id: u32, kind: &[u8; 4], payload: Vec<u8>, properties: Vec<PropertyKind>) -> Item {
    Item {
        id,
        item_type: *kind,
        name: String::new(),
        content_type: None,
        content_encoding: None,
        hidden: false,
        references: Vec::new(),
        properties: properties.into_iter().map(|kind| Property { essential: true, kind }).collect(),
        payload,
    }
}

/// Coded by FFmpeg, and taken out of its MP4.
fn hevc_tile(server: &Server, id: u32, pixels: &RgbImage) -> Item {
    pixels.save(server.scratch("tile.png")).unwrap();
    let options = "-i {} -pix_fmt yuv420p -c:v libx265 -crf 8 -x265-params log-level=none {}";
    ffmpeg(options, &[&server.scratch("tile.png"), &server.scratch("tile.mp4")]).unwrap();
    let mp4 = std::fs::read(server.scratch("tile.mp4")).unwrap();
    let body = |kind: &[u8]| {
        let start = mp4.windows(4).position(|bytes| bytes == kind).unwrap() - 4;
        mp4[start..][8..u32::from_be_bytes(*mp4[start..].first_chunk().unwrap()) as usize].to_vec()
    };
    let size = PropertyKind::ImageSpatialExtents { width: pixels.width(), height: pixels.height() };
    item(
        id,
        b"hvc1",
        body(b"mdat"),
        vec![PropertyKind::CodecConfiguration { kind: *b"hvcC", data: body(b"hvcC") }, size],
    )
}

#[test]
fn a_phones_heic_is_put_together_from_its_tiles_cropped_and_turned() {
    let server = server(&[]);
    let whole = imageops::thumbnail(&image::open(photo("cat.png")).unwrap().into_rgb8(), 384, 256);
    let tile = |place: u32| imageops::crop_imm(&whole, place % 3 * 128, place / 3 * 128, 128, 128).to_image();
    let mut items = Vec::from_iter((0..6).map(|place| hevc_tile(&server, place + 2, &tile(place))));
    let layout = ImageGrid { rows: 2, columns: 3, output_width: 360, output_height: 240 }.to_bytes().unwrap();
    let [width_d, height_d, horiz_off_d, vert_off_d] = [1; 4];
    let crop = CleanAperture {
        width_n: 300,
        width_d,
        height_n: 200,
        height_d,
        horiz_off_n: 10,
        horiz_off_d,
        vert_off_n: 0,
        vert_off_d,
    };
    let size = PropertyKind::ImageSpatialExtents { width: 360, height: 240 };
    let changes = vec![size, PropertyKind::CleanAperture(crop), PropertyKind::Rotation(3), PropertyKind::Mirror(1)];
    let references = vec![ItemReference { reference_type: *b"dimg", to_item_ids: (2..8).collect() }];
    items.insert(0, Item { references, ..item(1, b"grid", layout, changes) });
    let file = gamut_isobmff::write(&IsoBmffImage::new(*b"heic", vec![*b"mif1", *b"heic"], 1, items)).unwrap();

    let expected = imageops::flip_horizontal(&imageops::rotate90(&*imageops::crop_imm(&whole, 40, 20, 300, 200)));
    assert_eq!(assert_shown(&server, &file, &expected, "HEIC"), json!([]));
    let refusal = server.request("POST", "/v1/media", &[], &file[..file.len() / 2]).unwrap();
    assert!(refusal.status == 415 && text(&refusal.json().unwrap()["message"]).contains("cannot be decoded"));
}

#[test]
fn an_avif_opens_and_a_jpeg_with_a_gain_map_stays_one_photo() {
    let server = server(&[]);
    let cat = image::open(photo("cat.png")).unwrap().into_rgb8();
    ffmpeg("-i {} -cpu-used 8 -crf 8 {}", &[&photo("cat.png"), &server.scratch("a.avif")]).unwrap();
    assert_shown(&server, &std::fs::read(server.scratch("a.avif")).unwrap(), &cat, "AVIF");

    let jpeg = framewire::media::PictureFormat::Jpeg.encode(&cat).unwrap();
    let announced = [&jpeg[..2], b"\xff\xe2\0\x06MPF\0", &jpeg[2..], &jpeg].concat();
    assert_eq!(assert_shown(&server, &announced, &cat, "a gain map"), json!([]));
    std::fs::write(server.scratch("frames"), announced[..announced.len() - jpeg.len()].repeat(6)).unwrap();
    assert_eq!(server.upload(&server.scratch("frames")).unwrap().1["frames"], 6, "a camera's frames have metadata too");
}

#[test]
fn a_colour_tiff_of_doubles_and_a_stamped_picture_show_as_they_should() {
    let (server, cat) = (server(&[]), image::open(photo("cat.png")).unwrap().into_rgb8());
    let (mut file, levels) =
        (std::io::Cursor::new(Vec::new()), Vec::from_iter(cat.iter().map(|level| f64::from(*level) / 255.0)));
    TiffEncoder::new(&mut file)
        .unwrap()
        .write_image::<colortype::RGB64Float>(cat.width(), cat.height(), &levels)
        .unwrap();
    assert_shown(&server, file.get_ref(), &cat, "doubles");

    let mut grey = image::open(photo("camera.png")).unwrap().into_luma8();
    grey.iter_mut().take(2000).for_each(|level| *level = 255);
    let stamped =
        tiff::<colortype::Gray16>(&grey, false, |level| if level == 255 { 65535 } else { u16::from(level) * 16 });
    assert_shown(&server, &stamped, &DynamicImage::from(grey).into_rgb8(), "12 bits with a white stamp");
}
