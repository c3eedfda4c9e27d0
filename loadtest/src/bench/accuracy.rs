//! The accuracy that the server keeps at its default precision, and ONNX Runtime at int8.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use loadtest::{Server, photo};
use serde_json::{Value, json};

use super::inputs::save_frame;
use super::jobs::{analyze, objects_by_frame};
use super::overlap::{Mask, box_iou};
use super::peer::{Engine, Peer};
use super::report::Timings;
use super::row::{Check, Findings};
use super::{Bench, analysis, chat, click, in_repository, items, number, text};

const MIN_MEDIAN_MASK_IOU: f64 = 0.99;
const MIN_MEAN_MASK_IOU: f64 = 0.975;
const MIN_BOXES_FOUND_PERCENT: usize = 95;
const MIN_TOKENS_AGREED_PERCENT: usize = 95;
const MIN_FAST_RECALL_PERCENT: usize = 75;

const SURE_SCORE: f64 = 0.9;
/// A box counts as found at any score above this.
const FOUND_SCORE: f64 = 0.4;
const DETECTION_FRAMES: u64 = 4;

/// The cases of a file in `tests/reference/`, which `transformers` computed at f32.
fn reference(name: &str) -> Result<Vec<Value>> {
    let file: Value = serde_json::from_slice(&std::fs::read(in_repository("tests/reference").join(name))?)?;
    Ok(items(&file["cases"]).to_vec())
}

#[derive(Clone, Copy, Default)]
struct Tally {
    hits: usize,
    total: usize,
}

impl Tally {
    /// Counts the `wanted` objects that have one of the same label among `found`.
    fn add_boxes<'a>(&mut self, wanted: impl IntoIterator<Item = &'a Value>, found: &[Value], min_iou: f64) {
        for object in wanted {
            let matches = |other: &Value| other["label"] == object["label"] && box_iou(object, other) >= min_iou;
            self.hits += usize::from(found.iter().any(matches));
            self.total += 1;
        }
    }

    fn show(self) -> String {
        format!("{} of {}", self.hits, self.total)
    }

    fn check(self, what: &str, min_percent: usize) -> Check {
        let is_met = (self.total > 0).then_some(self.hits * 100 >= self.total * min_percent);
        Check { what: what.to_owned(), limit: format!("{min_percent}%"), ours: self.show(), is_met, int8_peer: None }
    }
}

/// The IoU of each of a prompt's three reference masks with the same one of `found`.
fn candidate_ious(case: &Value, found: &[Value]) -> Result<[f64; 3]> {
    let decode = |masks: &[Value]| masks.iter().map(|mask| Mask::from_rle(&mask["rle"])).collect::<Result<Vec<_>>>();
    let (wanted, found) = (decode(items(&case["masks"]))?, decode(found)?);
    ensure!(wanted.len() == 3 && found.len() == 3, "a prompt does not have three candidates");
    // Close scores can swap ranks, so candidates are paired by the best of the six orders.
    let orders: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let pairings = orders.map(|order| [0, 1, 2].map(|rank: usize| wanted[rank].iou(&found[order[rank]])));
    pairings.into_iter().max_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum())).context("no pairing")
}

fn median_and_mean(values: Vec<f64>) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (Timings(values).median(), mean)
}

pub fn masks(server: &Server, peers: &mut [Peer]) -> Result<Check> {
    let (cases, mut socket) = (reference("sam2.json")?, server.socket()?);
    let mut int8_peer = Peer::find(peers, Engine::OnnxRuntimeInt8);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for photo_cases in cases.chunk_by(|a, b| a["photo"] == b["photo"]) {
        let picture = photo(text(&photo_cases[0], "photo")?);
        let (id, _) = server.upload(&picture)?;
        if let Some(peer) = &mut int8_peer {
            peer.call(&json!({ "op": "encode", "image": picture }))?;
        }
        for case in photo_cases {
            let (points, bounds) = (&case["points"], &case["box"]);
            let request = json!({
                "op": "suggest", "raw": true, "media": id, "frame": 0, "points": points, "box": bounds,
                "candidates": 3, "draft": false,
            });
            ours.extend(candidate_ious(case, &click::click(&mut socket, request)?)?);
            if let Some(peer) = &mut int8_peer {
                let reply = peer.call(&json!({ "op": "masks", "points": points, "box": bounds }))?;
                theirs.extend(candidate_ious(case, items(&reply["masks"]))?);
            }
        }
    }
    let show = |(median, mean): (f64, f64)| format!("{median:.3}, {mean:.3}");
    let (median, mean) = median_and_mean(ours);
    Ok(Check {
        what: format!("Mask IoU with the reference, over {} prompts: median, mean", cases.len()),
        limit: show((MIN_MEDIAN_MASK_IOU, MIN_MEAN_MASK_IOU)),
        ours: show((median, mean)),
        is_met: Some(median >= MIN_MEDIAN_MASK_IOU && mean >= MIN_MEAN_MASK_IOU),
        int8_peer: int8_peer.map(|_| show(median_and_mean(theirs))),
    })
}

/// Frames of `media`, and the reference's photos with objects. All have the video's size, since an
/// ONNX export is made for one.
fn detection_pictures(bench: &Bench, server: &Server, media: &Value) -> Result<Vec<PathBuf>> {
    let (id, frames) = (text(media, "id")?, number(media, "frames")? as u64);
    let mut pictures = (0..DETECTION_FRAMES)
        .map(|index| save_frame(server, id, index * frames / DETECTION_FRAMES))
        .collect::<Result<Vec<_>>>()?;
    let size = format!("{}:{}", media["width"], media["height"]);
    let arguments =
        format!("-i {{}} -vf format=rgb24,scale={size}:force_original_aspect_ratio=decrease,pad={size}:-1:-1");
    for case in reference("detr.json")?.iter().filter(|case| !items(&case["objects"]).is_empty()) {
        let name = text(case, "photo")?;
        pictures.push(bench.generate(&format!("padded-{name}"), &arguments, &[&photo(name)])?);
    }
    Ok(pictures)
}

/// The reference is the PyTorch peer, so without it there is no check.
pub fn boxes(bench: &Bench, server: &Server, media: &Value, peers: &mut [Peer]) -> Result<Option<Check>> {
    if peers.is_empty() {
        return Ok(None);
    }
    let mut detect = |engine: Engine, picture: &Path, threshold: f64| -> Result<Vec<Value>> {
        let request = analysis::peer_request(picture, analysis::ACCURATE_SHORT_SIDE, threshold);
        let reply = Peer::find(peers, engine).context("a peer is missing")?.call(&request)?;
        Ok(items(&reply["objects"]).to_vec())
    };
    let (pictures, mut socket) = (detection_pictures(bench, server, media)?, server.socket()?);
    let (mut ours, mut theirs) = (Tally::default(), Tally::default());
    for picture in &pictures {
        let (sure, (id, _)) = (detect(Engine::PyTorch, picture, SURE_SCORE)?, server.upload(picture)?);
        let layer = analyze(&mut socket, json!({ "media": id, "preset": "accurate", "threshold": FOUND_SCORE }))?;
        ours.add_boxes(&sure, &objects_by_frame(server, &layer)?.concat(), 0.9);
        theirs.add_boxes(&sure, &detect(Engine::OnnxRuntimeInt8, picture, FOUND_SCORE)?, 0.9);
    }
    let what = format!("PyTorch's boxes above {SURE_SCORE} found at IoU 0.9, in {} pictures", pictures.len());
    Ok(Some(Check { int8_peer: Some(theirs.show()), ..ours.check(&what, MIN_BOXES_FOUND_PERCENT) }))
}

/// The API cannot be fed the reference's tokens, so PyTorch is fed ours.
pub fn tokens(server: &Server, pytorch: &mut Peer) -> Result<Check> {
    let (mut socket, mut agreement) = (server.socket()?, Tally::default());
    // A tiled picture would take PyTorch longer than all the rest.
    for case in reference("smolvlm.json")?.iter().filter(|case| case["tiling"] == false) {
        let (mut messages, mut images) = (items(&case["messages"]).to_vec(), Vec::new());
        for part in messages.iter_mut().filter_map(|message| message["content"].as_array_mut()).flatten() {
            if let Some(picture) = part["photo"].as_str().map(photo) {
                let (id, _) = server.upload(&picture)?;
                *part = json!({ "type": "frame", "media": id, "frame": 0 });
                images.push(picture);
            }
        }
        let reply = chat::ask(&mut socket, &messages, items(&case["output_ids"]).len())?.text;
        let request = json!({ "op": "agreement", "messages": case["messages"], "images": images, "reply": reply });
        let counts = pytorch.call(&request)?;
        agreement.hits += number(&counts, "agreed")? as usize;
        agreement.total += number(&counts, "positions")? as usize;
    }
    Ok(agreement.check("Chat's greedy tokens that PyTorch also chooses, fed the same reply", MIN_TOKENS_AGREED_PERCENT))
}

/// How many of `accurate`'s sure boxes `fast` has too, on every tenth frame of each video.
pub fn fast_recall(bench: &Bench, videos: &[PathBuf]) -> Result<Findings> {
    let (server, mut overall, mut checks) = (bench.server()?, Tally::default(), Vec::new());
    for video in videos {
        let ((id, _), mut socket, mut recall) = (server.upload(video)?, server.socket()?, Tally::default());
        let mut objects = |request: Value| objects_by_frame(&server, &analyze(&mut socket, request)?);
        let accurate = objects(json!({ "media": id, "preset": "accurate", "stride": 10, "threshold": SURE_SCORE }))?;
        for (accurate, fast) in accurate.iter().zip(objects(json!({ "media": id, "preset": "fast" }))?) {
            recall.add_boxes(accurate.iter().filter(|object| object["source"] == "model"), &fast, 0.5);
        }
        checks.push(Check { what: video.display().to_string(), ours: recall.show(), ..Check::default() });
        overall = Tally { hits: overall.hits + recall.hits, total: overall.total + recall.total };
    }
    checks.push(overall.check("`accurate`'s sure boxes that `fast` finds at IoU 0.5", MIN_FAST_RECALL_PERCENT));
    Ok(Findings { rows: Vec::new(), checks })
}

/// The limits that need other people's media, another precision, or more than the API offers.
pub fn held_elsewhere() -> [Check; 4] {
    [
        ("Masks, boxes and tokens at `f32`", "`tests/scenarios/*_accuracy.rs`"),
        ("Chat's next token, fed the reference's", "`tests/scenarios/vlm_accuracy.rs`"),
        ("Propagation against DAVIS's `car-shadow`", "`tests/scenarios/propagation.rs`"),
        ("`accurate`'s boxes that `fast` finds", "`loadtest analysis-recall`"),
    ]
    .map(|(what, place)| Check { what: what.to_owned(), ours: format!("See {place}"), ..Check::default() })
}
