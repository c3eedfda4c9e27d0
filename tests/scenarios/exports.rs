//! Each export format, as the tools that it is for read it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use framewire::mask::Runs;
use loadtest::{Response, Socket};

use crate::support::*;

/// Below the bars that show a clip's frame number, with room for its caption.
const LOW_BOX: [u32; 4] = [80, 72, 120, 96];
const LOW_BOX_IN_YOLO: &str = "0 0.625000 0.875000 0.250000 0.250000\n";

/// A layer that starts empty.
struct Drawing {
    server: Server,
    socket: Socket,
    media: String,
    layer: Value,
}

impl Drawing {
    /// `make` writes the media's file.
    fn on(make: impl FnOnce(&Path)) -> Self {
        let server = server(&[]);
        let path = server.scratch("source.mp4");
        make(&path);
        let upload =
            server.request("POST", "/v1/media?name=..%2Fmy%20%22clip%22.mp4", &[], std::fs::read(path).unwrap());
        let media = text(&upload.unwrap().successful().unwrap().json().unwrap()["id"]).to_owned();
        let mut socket = server.socket().unwrap();
        let layer =
            socket.call(json!({ "op": "layer.create", "media": media, "name": "Mine" })).unwrap()["layer"].take();
        Self { server, socket, media, layer }
    }

    fn edit(&mut self, op: &str, fields: Value) -> Value {
        self.socket.call(merged(json!({ "op": op, "layer": self.layer }), fields)).unwrap()
    }

    /// Starts a track with the same box on each of `frames`.
    fn add_boxes(&mut self, label: &str, frames: impl IntoIterator<Item = u32>) {
        let mut object = json!({ "label": label });
        for frame in frames {
            let done = self.edit("object.set", merged(object, json!({ "frame": frame, "box": LOW_BOX })));
            object = json!({ "track": done["track"] });
        }
    }

    fn add_mask(&mut self, label: &str, frame: u32, mask: &Runs) {
        self.edit("object.set", json!({ "label": label, "frame": frame, "rle": mask.to_rle() }));
    }

    fn exclude(&self, first: u32, last: u32, track: Option<u32>) {
        let remark = json!({ "kind": "exclude", "first": first, "last": last, "track": track });
        let route = format!("/v1/media/{}/annotations", self.media);
        self.server.send_json("POST", &route, &remark).unwrap().successful().unwrap();
    }

    /// `query` is the format, and any options after it.
    fn export(&self, query: &str) -> Response {
        self.server.get(&format!("/v1/layers/{}/export?format={query}", text(&self.layer))).unwrap()
    }

    fn read(&self, query: &str) -> String {
        String::from_utf8(self.export(query).successful().unwrap().body).unwrap()
    }

    fn save(&self, query: &str, name: &str) -> PathBuf {
        std::fs::write(self.server.scratch(name), self.export(query).successful().unwrap().body).unwrap();
        self.server.scratch(name)
    }

    fn load(&self, script: &str, query: &str) -> Value {
        python(&format!("exports/{script}.py"), &[self.save(query, "export").to_str().unwrap()])
    }

    fn yolo(&self, query: &str) -> Value {
        self.load("load_yolo", query)
    }

    #[track_caller]
    fn assert_refused(&self, query: &str, status: u16, cause: &str) {
        let refusal = self.export(query);
        let message = String::from_utf8_lossy(&refusal.body);
        assert!(refusal.status == status && message.contains(cause), "{query}: {} {message}", refusal.status);
    }
}

/// A rectangle of cells, with the picture divided into 16 by 16.
fn block(columns: Range<usize>, rows: Range<usize>, size: (u32, u32)) -> Runs {
    let logit = |at: usize| if columns.contains(&(at / 16)) && rows.contains(&(at % 16)) { 1.0 } else { -1.0 };
    Runs::from_logits(&(0..16 * 16).map(logit).collect::<Vec<f32>>(), 16, size)
}

fn clip_block(columns: Range<usize>, rows: Range<usize>) -> Runs {
    block(columns, rows, (clips::WIDTH, clips::HEIGHT))
}

/// The frames in a part of a YOLO data set.
fn frames_in(part: &Value) -> Vec<u32> {
    items(part).iter().filter_map(|picture| text(&picture[0]).rsplit_once("_frame_")?.1.parse().ok()).collect()
}

#[test]
fn png_keeps_a_part_on_top_of_its_whole_and_names_both() {
    let mut drawing = Drawing::on(clips::plain);
    drawing.assert_refused("png", 409, "no masks");
    let (wheel, truck) = (clip_block(4..6, 8..11), clip_block(2..14, 2..14));
    drawing.add_mask("wheel", 0, &wheel);
    drawing.add_mask("truck", 0, &truck);
    drawing.edit("track.update", json!({ "track": 2, "name": "Old Red" }));
    let expected = json!({
        "names.json": {
            "1": { "track": 1, "label": "wheel", "name": null },
            "2": { "track": 2, "label": "truck", "name": "Old Red" },
        },
        "00000.png": { "1": wheel.area(), "2": truck.area() - wheel.area() },
    });
    assert_eq!(drawing.load("load_png", "png"), expected);

    (3..255).for_each(|_| drawing.add_boxes("box", [1]));
    drawing.add_mask("late", 2, &wheel);
    let seen = drawing.load("load_png", "png");
    assert_eq!(seen["index_of_track.json"], json!({ "1": 1, "2": 2, "255": 3 }));
    assert_eq!(seen["names.json"]["3"], json!({ "track": 255, "label": "late", "name": null }));
    assert_eq!(seen["00002.png"], json!({ "3": wheel.area() }));
}

#[test]
fn a_box_in_coco_stays_a_box_in_pycocotools_and_datumaro() {
    let mut drawing = Drawing::on(clips::plain);
    drawing.add_boxes("car", [0]);
    drawing.add_mask("dog", 12, &clip_block(2..8, 2..8));
    let [with_box, with_mask] = [0, 12].map(|frame| format!("my-clip_{}/frame_{frame:08}", drawing.media));
    for (format, shape) in [("coco", "mask"), ("coco_polygons", "polygon")] {
        let seen = drawing.load("load_coco", format);
        assert_eq!((&seen["complaints"], number(&seen["box_precision"])), (&json!([]), 1.0));
        assert_eq!([&seen["shapes"][&with_box], &seen["shapes"][&with_mask][0]], [&json!(["bbox"]), &json!(shape)]);
    }
}

#[test]
fn yolo_seg_takes_no_box_for_a_mask_and_no_skipped_object_for_background() {
    let (mut drawing, mask) = (Drawing::on(clips::plain), clip_block(2..8, 2..8));
    drawing.add_boxes("car", [0, 1]);
    drawing.assert_refused("yolo_seg&boxes=skip", 409, "no mask for 2 of 2 objects");
    drawing.add_boxes("dog", [2]);
    for frame in [0, 2, 3] {
        drawing.add_mask("dog", frame, &mask);
    }
    drawing.assert_refused("yolo_seg", 409, "no mask for 3 of 6 objects");
    drawing.assert_refused("yolo_seg&boxes=skip&first=2&last=2", 409, "background");
    drawing.assert_refused("coco&boxes=skip", 400, "yolo_seg");

    // Frame 1 has only a box, and frame 2 has a dog that would be background. A car is no class here.
    let seen = drawing.yolo("yolo_seg&boxes=skip");
    assert_eq!(seen["names"], json!(["dog"]));
    assert_eq!([frames_in(&seen["train"]), frames_in(&seen["val"])], [[0], [3]]);
    assert_eq!(text(&seen["train"][0][1]).lines().count(), 1);
    assert_eq!(frames_in(&drawing.yolo("yolo_seg&first=3")["train"]), [3]);
}

#[test]
fn yolo_validates_on_the_end_of_a_clip_and_never_on_a_training_picture() {
    let mut drawing = Drawing::on(clips::plain);
    drawing.assert_refused("yolo", 409, "no pictures");
    drawing.add_boxes("car", (0..20).step_by(2));
    let seen = drawing.yolo("yolo");
    assert_eq!(frames_in(&seen["train"]), [0, 2, 4, 6, 8, 10, 12, 14]);
    assert_eq!(frames_in(&seen["val"]), [16, 18]);

    // A later class does not take the number of one that is outside the range.
    drawing.add_boxes("van", [25]);
    assert_eq!(drawing.yolo("yolo&first=25")["names"], json!(["car", "van"]));

    let one = drawing.yolo("yolo&last=0");
    assert_eq!(one["train"], json!([[format!("my-clip_{}_frame_00000000", drawing.media), LOW_BOX_IN_YOLO]]));
    assert_eq!(one["val"], json!([["blank", ""]]));
}

#[test]
fn any_label_survives_yolos_yaml() {
    let mut labels = [
        "no",
        "123",
        "~",
        " a: [b], #c ",
        "\"\\",
        "nul\0 bell\u{7} tab\t line\r\n",
        "del\u{7f}",
        "next \u{85} \u{9f}",
        "line \u{2028} \u{2029}",
        "\u{feff}\u{ffff}",
        "🐈 猫 Köter",
    ];
    let mut drawing = Drawing::on(clips::plain);
    labels.into_iter().for_each(|label| drawing.add_boxes(label, [0]));
    labels.sort_unstable();
    assert_eq!(drawing.yolo("yolo")["names"], json!(labels));
}

#[test]
fn trackeval_keeps_every_box_of_the_ground_truth() {
    let mut drawing = Drawing::on(clips::plain);
    let load = |drawing: &Drawing| {
        let (truth, output) = (drawing.save("mot_gt", "truth.zip"), drawing.save("mot", "output.txt"));
        python("exports/load_mot.py", &[truth.to_str().unwrap(), output.to_str().unwrap()])
    };
    drawing.add_boxes("van", [0, 29]);
    assert_eq!(load(&drawing), json!({ "frames": 30, "boxes": 2, "accuracy": 1.0, "labels": ["van", "van"] }));

    for (frame, label) in [(1, "two\nlines"), (2, " van"), (3, "object")] {
        drawing.add_boxes(label, [frame]);
    }
    let (labels, by_label) = (["object"; 5], ["van", "two lines", "van", "object", "van"]);
    assert_eq!(
        load(&drawing),
        json!({ "frames": 30, "boxes": 5, "accuracy": 1.0, "labels": labels, "by_label": by_label })
    );
}

#[test]
fn ranges_and_overlapping_exclusions_decide_what_is_written() {
    let mut drawing = Drawing::on(clips::plain);
    drawing.add_boxes("car", 0..10);
    drawing.add_boxes("dog", 0..10);
    for (first, last, track) in [(7, 7, None), (1, 5, Some(1)), (2, 3, Some(1)), (4, 8, Some(2))] {
        drawing.exclude(first, last, track);
    }
    // Track 3 inherits the exclusion.
    drawing.edit("track.split", json!({ "track": 2, "frame": 6 }));
    let tracks = |range: &str| -> Value {
        let of_frame = |line: &str| {
            let result: Value = serde_json::from_str(line).unwrap();
            let tracks: Vec<_> = items(&result["objects"]).iter().map(|object| &object["track"]).collect();
            json!([result["frame"], tracks])
        };
        drawing.read(&format!("jsonl{range}")).lines().map(of_frame).collect()
    };
    assert_eq!(tracks("&last=2"), json!([[0, [1, 2]], [1, [2]], [2, [2]]]));
    assert_eq!(tracks("&first=3&last=999"), json!([[3, [2]], [4, []], [5, []], [6, [1]], [8, [1]], [9, [1, 3]]]));
    for (format, lines) in [("mot", 1), ("csv", 2), ("tracks_csv", 2), ("annotations_csv", 2)] {
        assert_eq!(drawing.read(&format!("{format}&first=6&last=6")).lines().count(), lines, "{format}");
    }
    drawing.assert_refused("coco&first=5&last=4", 400, "from 0 to 29");
    drawing.assert_refused("mp4&first=30", 400, "from 0 to 29");
    drawing.assert_refused("mp4&first=7&last=7", 409, "excluded");
}

#[test]
fn mp4_shows_every_frame_of_the_range_at_its_own_time() {
    let slowing = "-vf settb=1/1000,setpts=N*N+30*N -fps_mode passthrough -enc_time_base 1/1000 -bf 0 -pix_fmt yuv420p";
    let mut drawing = Drawing::on(|path| clips::numbered(path, 30, "30", slowing));
    drawing.add_boxes("car", [8]);
    drawing.exclude(10, 14, None);
    let times = times(&drawing.server, &drawing.media);
    for (query, range) in [("mp4", 0..=29), ("mp4&first=5&last=20", 5..=20), ("mp4&first=28", 28..=29)] {
        let frames: Vec<u32> = range.filter(|frame| !(10..=14).contains(frame)).collect();
        let expected: Vec<f64> =
            frames.iter().map(|frame| times[*frame as usize] - times[frames[0] as usize]).collect();
        let video = drawing.save(query, "drawn.mp4");
        assert_eq!(clips::numbers_by_ffmpeg(&video), frames, "{query}");
        clips::assert_times(&video, &expected, query);
    }
}

#[test]
fn mp4_of_an_analysed_clip_is_that_clip_and_what_was_added_to_it() {
    let mut drawing = Drawing::on(clips::plain);
    // No detection reaches this threshold, so nothing covers the frames' numbers.
    let clip = json!({ "preset": "fast", "start": 0.32, "end": 0.49, "threshold": 1.0 });
    let queued = drawing.socket.call(merged(json!({ "op": "analyze", "media": drawing.media }), clip)).unwrap();
    drawing.socket.follow_job(&queued["job"]).unwrap();
    drawing.layer = queued["layer"].clone();
    assert_eq!(clips::numbers_by_ffmpeg(&drawing.save("mp4", "drawn.mp4")), [10, 11, 12, 13, 14]);
    drawing.add_boxes("car", [8]);
    assert_eq!(clips::numbers_by_ffmpeg(&drawing.save("mp4", "drawn.mp4")), [8, 9, 10, 11, 12, 13, 14]);
}

#[test]
fn a_damaged_frame_is_left_out_of_yolo_and_mp4() {
    let mut drawing = Drawing::on(|path| {
        clips::numbered(path, 30, "30", "-g 1 -pix_fmt yuv420p -movflags +faststart");
        let (mut bytes, starts) = (std::fs::read(path).unwrap(), clips::probe(path, "v:0", "packet=pos"));
        bytes[starts[15].parse::<usize>().unwrap()..].fill(0);
        std::fs::write(path, bytes).unwrap();
    });
    let frames = times(&drawing.server, &drawing.media).len() as u32;
    drawing.add_boxes("car", 0..frames);
    let (intact, seen) = (Vec::from_iter(0..15_u32), drawing.yolo("yolo"));
    assert_eq!([frames_in(&seen["train"]), frames_in(&seen["val"])].concat(), intact);
    assert_eq!(clips::numbers_by_ffmpeg(&drawing.save("mp4", "drawn.mp4")), intact);
}

/// What the viewer's own code makes of these labels.
fn viewer_look(labels: &[&str]) -> Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/exports/viewer_look.mjs");
    let output = Command::new("node").arg(script).args(labels).output_in_time().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn mp4_has_captions_and_the_viewers_colours() {
    const GREY: f64 = 128.0;
    // More labels than colours, so that some yield theirs and some share one.
    let labels = ["dog", "cat", "person", "car", "🐈", "cup", "ball", "truck", "wheel", "bus"];
    let mut drawing = Drawing::on(|path| {
        drop(ffmpeg("-f lavfi -i color=gray:s=480x480:d=0.2 -pix_fmt yuv420p {}", &[path]).unwrap())
    });
    let square = |place: usize| {
        let (column, row) = (place % 4 * 4 + 1, place / 4 * 5 + 2);
        block(column..column + 2, row..row + 2, (480, 480))
    };
    for (place, label) in labels.into_iter().enumerate() {
        drawing.add_mask(label, 0, &square(place));
    }
    let tracked = json!({ "label": "dog", "prompts": [{ "frame": 0, "rle": square(labels.len()).to_rle() }] });
    let queued = drawing.edit("propagate", json!({ "media": drawing.media, "last": 0, "objects": [tracked] }));
    drawing.socket.follow_job(&queued["job"]).unwrap();

    let (drawn, _) = drawing.server.upload(&drawing.save("mp4", "drawn.mp4")).unwrap();
    let (picture, look) = (frame(&drawing.server, &drawn, 0), viewer_look(&labels));
    let opacity = number(&look["mask_opacity"]);
    for (place, colour) in items(&look["labels"]).iter().chain([&look["first_tracked"]]).enumerate() {
        let colour: [u8; 3] = serde_json::from_value(colour.clone()).unwrap();
        let [x0, y0, x1, y1] = square(place).bounds();
        let tinted = colour.map(|level| (GREY + (f64::from(level) - GREY) * opacity) as u8);
        let inside = picture.get_pixel((x0 + x1) / 2, (y0 + y1) / 2).0;
        assert!(difference(&inside, &tinted) < 5.0, "object {place} is {inside:?}, not {tinted:?}");

        let caption = image::imageops::crop_imm(&picture, x0, y0 - 18, 30, 18).to_image();
        let ground = caption.pixels().filter(|pixel| difference(&pixel.0, &colour) < 20.0).count();
        let ink = caption.pixels().filter(|pixel| difference(&pixel.0, &[0; 3]) < 100.0).count();
        assert!(ground > 200 && ink > 10, "caption {place} has {ground} coloured pixels and {ink} dark ones");
    }
}

#[test]
fn the_command_refuses_a_mask_format_before_it_analyses() {
    let output = Command::new(BINARY).args(["analyze", "absent.mp4", "--format", "yolo_seg"]).output_in_time().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("needs masks"));
}
