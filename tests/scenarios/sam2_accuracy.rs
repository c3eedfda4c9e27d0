//! Masks against Python `transformers`, from `tests/reference/sam2.py`.

use framewire::mask::Runs;
use framewire::models::sam2::{Point, Prompt, Resolution, Sam2};
use framewire::nn::Precision;

use crate::support::*;

/// The median and mean IoU of each of the reference's candidates with the same one of ours.
fn agreement(precision: Precision) -> (f64, f64) {
    let model = Sam2::load(&weights("facebook/sam2.1-hiera-tiny"), precision).unwrap();
    let mut ious = Vec::new();
    for cases in reference("sam2.json").chunk_by(|a, b| a["photo"] == b["photo"]) {
        let photo = reference_picture(&cases[0]);
        let (size, picture) = ((photo.width(), photo.height()), photo.render(1024, 1024).unwrap());
        let embedding = model.encode(&picture, Resolution::Full).unwrap();
        let at = |x: &Value, y: &Value| [number(x) as f32 / size.0 as f32, number(y) as f32 / size.1 as f32];
        for case in cases {
            let points = items(&case["points"])
                .iter()
                .map(|point| Point { at: at(&point["x"], &point["y"]), is_object: point["label"] == 1 });
            let corners =
                case["box"].as_array().map(|corners| [at(&corners[0], &corners[1]), at(&corners[2], &corners[3])]);
            let candidates = model.decode(&embedding, &Prompt { points: points.collect(), corners }, 3).unwrap();
            let ours: Vec<_> =
                candidates.iter().map(|candidate| Runs::from_logits(&candidate.logits, candidate.side, size)).collect();
            // Close scores can swap ranks, so candidates are paired by the best of the six orders.
            let theirs: Vec<_> = items(&case["masks"]).iter().map(|mask| runs(&mask["rle"])).collect();
            let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
            let pairings = orders.map(|order| [0, 1, 2].map(|rank| mask_iou(&theirs[rank], &ours[order[rank]])));
            ious.extend(pairings.into_iter().max_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum())).unwrap());
        }
    }
    assert!(ious.len() >= 3 * 60);
    ious.sort_by(f64::total_cmp);
    let (median, mean) = (ious[ious.len() / 2], ious.iter().sum::<f64>() / ious.len() as f64);
    println!("{precision:?}: median {median:.4}, mean {mean:.4}");
    (median, mean)
}

#[test]
fn f32_reproduces_the_reference() {
    let (median, mean) = agreement(exact_precision());
    assert!(median >= 0.995 && mean >= 0.995, "median {median}, mean {mean}");
}

#[test]
fn the_default_precision_is_within_its_limits_with_and_without_vnni() {
    for precision in default_precisions() {
        let (median, mean) = agreement(precision);
        assert!(median >= 0.99 && mean >= 0.975, "{precision:?}: median {median}, mean {mean}");
    }
}
