//! Detections against Python `transformers`, from `tests/reference/detr.py`.

use framewire::detectors::detect;
use framewire::models::detr::Detr;
use framewire::nn::Precision;
use framewire::tracking::iou;

use crate::support::*;

/// For each of the reference's objects: its score, and our score and IoU for the same label.
fn matches(precision: Precision) -> Vec<(f32, f32, f32)> {
    let model = Detr::load(&weights("facebook/detr-resnet-50"), precision).unwrap();
    let mut matches = Vec::new();
    for case in reference("detr.json") {
        let photo = reference_picture(&case);
        let input = photo.render(number(&case["input_size"][1]) as u32, number(&case["input_size"][0]) as u32).unwrap();
        let ours = detect(&model, &input, (photo.width(), photo.height()), None).unwrap();
        for theirs in items(&case["objects"]) {
            let limits = [photo.width(), photo.height()].map(|length| length as f32);
            let expected = std::array::from_fn(|edge| bounds(theirs)[edge].clamp(0.0, limits[edge % 2]));
            let alike = ours.iter().filter(|found| found.label == theirs["label"] && found.score > 0.4);
            let best = alike
                .map(|found| (found.score, iou(found.bounds, expected)))
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .unwrap_or_default();
            matches.push((number(&theirs["score"]) as f32, best.0, best.1));
        }
    }
    matches
}

#[test]
fn f32_finds_the_same_objects() {
    let matches = matches(exact_precision());
    assert!(
        matches.len() >= 8 && matches.iter().all(|(theirs, ours, iou)| (theirs - ours).abs() < 0.01 && *iou > 0.99),
        "{matches:?}"
    );
}

#[test]
fn the_default_precision_finds_the_sure_objects_with_and_without_vnni() {
    for precision in default_precisions() {
        let sure: Vec<_> = matches(precision).into_iter().filter(|(theirs, ..)| *theirs > 0.9).collect();
        let found = sure.iter().filter(|(.., iou)| *iou >= 0.9).count();
        println!("{precision:?}: {found} of {}", sure.len());
        assert!(sure.len() >= 5 && found * 100 >= sure.len() * 95, "{precision:?}: {sure:?}");
    }
}
