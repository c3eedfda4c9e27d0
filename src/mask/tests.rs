use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::protocol::Rle;

/// Whether a pixel's centre is inside a ring, by counting crossings.
fn encloses(ring: &[u32], x: u32, y: u32) -> bool {
    let corners: Vec<_> = ring.chunks(2).map(|corner| (f64::from(corner[0]), f64::from(corner[1]))).collect();
    let (x, y) = (f64::from(x) + 0.5, f64::from(y) + 0.5);
    let crosses =
        |(a, b): &(&(f64, f64), &(f64, f64))| (a.1 > y) != (b.1 > y) && x < a.0 + (y - a.1) / (b.1 - a.1) * (b.0 - a.0);
    corners.iter().zip(corners.iter().cycle().skip(1)).filter(crosses).count() % 2 == 1
}

fn bilinear(logits: &[f32], side: usize, (width, height): (u32, u32), x: u32, y: u32) -> f32 {
    let taps = |pixel: u32, length: u32| {
        let place = ((pixel as f32 + 0.5) * side as f32 / length as f32 - 0.5).max(0.0);
        [(place as usize, 1.0 - place.fract()), ((place as usize + 1).min(side - 1), place.fract())]
    };
    taps(x, width)
        .iter()
        .flat_map(|column| taps(y, height).map(|row| logits[column.0 * side + row.0] * column.1 * row.1))
        .sum()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn runs_rle_and_polygons_all_describe_the_resampled_logits(
        logits in prop::collection::vec(-1.0..1.5f32, 144),
        size in (1..40u32, 1..40u32),
    ) {
        let runs = Runs::from_logits(&logits, 12, size);
        prop_assert_eq!(&Runs::from_rle(&runs.to_rle(), size).unwrap(), &runs);
        let exact = polygons(&runs, 0.0);
        for (x, y) in (0..size.0).flat_map(|x| (0..size.1).map(move |y| (x, y))) {
            let is_inside = runs.iter().any(|(column, top, bottom)| column == x && (top..bottom).contains(&y));
            let logit = bilinear(&logits, 12, size, x, y);
            prop_assert!(is_inside == (logit > 0.0) || logit.abs() < 1e-4);
            let pieces = exact.iter().filter(|piece| encloses(&piece.outer, x, y) && !piece.holes.iter().any(|hole| encloses(hole, x, y)));
            prop_assert_eq!(pieces.count(), usize::from(is_inside));
        }
        let simple = polygons(&runs, 2.0);
        prop_assert_eq!(simple.len(), exact.len());
        prop_assert!(simple.iter().flat_map(|piece| piece.holes.iter().chain([&piece.outer])).all(|ring| ring.len() >= 6));
    }

    #[test]
    fn any_text_is_an_rle_or_an_error(counts in "[0-o]{0,12}") {
        if let Ok(runs) = Runs::from_rle(&Rle { size: [3, 4], counts }, (4, 3)) {
            prop_assert_eq!(runs.width(), 4);
        }
    }
}

#[test]
fn a_ring_has_a_hole_and_simplifies_within_tolerance() {
    let logits: Vec<f32> =
        (0..64 * 64).map(|at| 6.0 - (((at / 64) as f32 - 31.5).hypot((at % 64) as f32 - 31.5) - 20.0).abs()).collect();
    let runs = Runs::from_logits(&logits, 64, (640, 640));
    assert_eq!(runs.bounds(), [60, 60, 580, 580]);
    let [piece] = &polygons(&runs, 1.5)[..] else { panic!("one piece") };
    assert_eq!(piece.holes.len(), 1);
    assert!(piece.outer.len() / 2 < 80, "{} corners", piece.outer.len() / 2);
    let corners: Vec<_> =
        piece.outer.chunks(2).map(|corner| [corner[0] as f32 - 320.0, corner[1] as f32 - 320.0]).collect();
    for side in corners.windows(2) {
        let middle_radius = (side[0][0] + side[1][0]).hypot(side[0][1] + side[1][1]) / 2.0;
        assert!((middle_radius - 260.0).abs() < 2.3, "a side passes at {middle_radius}");
    }
}

#[test]
fn rle_text_is_what_pycocotools_writes() {
    let reference: serde_json::Value = serde_json::from_str(include_str!("../../tests/reference/sam2.json")).unwrap();
    for case in reference["cases"].as_array().unwrap() {
        let rle: Rle = serde_json::from_value(case["masks"][0]["rle"].clone()).unwrap();
        assert_eq!(Runs::from_rle(&rle, (rle.size[1], rle.size[0])).unwrap().to_rle(), rle);
    }
}
