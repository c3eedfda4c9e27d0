//! The networks in the layers that GPUs run, here on whatever device there is, against the exact ones.

#[cfg(feature = "cuda")]
mod fused;

use framewire::detectors::detect;
use framewire::mask::Runs;
use framewire::models::detr::Detr;
use framewire::models::sam2::{Prompt, Resolution, Sam2};
use framewire::nn::Precision;
use framewire::tracking::iou;

use crate::support::*;

fn astronaut(side: u32) -> image::RgbImage {
    reference_picture(&json!({ "photo": "astronaut.png" })).render(side, side).unwrap()
}

#[test]
fn half_precision_detects_the_same_person() {
    let [exact, half] = [exact_precision(), Precision::Half].map(|precision| {
        let model = Detr::load(&weights("facebook/detr-resnet-50"), precision).unwrap();
        let found = detect(&model, &astronaut(320), (320, 320), Some(&["person".into()])).unwrap();
        found.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)).unwrap()
    });
    assert!(
        exact.score > 0.9 && (exact.score - half.score).abs() < 0.01 && iou(exact.bounds, half.bounds) > 0.99,
        "{exact:?} {half:?}"
    );
}

#[test]
fn half_precision_cuts_out_and_follows_the_same_mask() {
    let [exact, half] = [exact_precision(), Precision::Half].map(|precision| {
        let model = Sam2::load(&weights("facebook/sam2.1-hiera-tiny"), precision).unwrap();
        let embedding = model.encode(&astronaut(512), Resolution::Draft).unwrap();
        let (frame, prompt) = (
            model.frame(&embedding).unwrap(),
            Prompt { points: Vec::new(), corners: Some([[0.04, 0.03], [0.72, 1.0]]) },
        );
        let marked = model.sight(&frame, &prompt, None).unwrap().remove(0);
        let followed = model.follow(&frame, &mut model.anchor(&frame, &marked).unwrap()).unwrap();
        [marked, followed]
            .map(|sighting| sighting.mask.map(|mask| Runs::from_logits(&mask.logits, mask.side, (512, 512))).unwrap())
    });
    for (exact, half) in exact.iter().zip(&half) {
        assert!(exact.area() > 20_000 && mask_iou(exact, half) > 0.99, "{} of {}", mask_iou(exact, half), exact.area());
    }
}
