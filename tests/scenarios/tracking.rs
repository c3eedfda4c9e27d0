//! Track numbers stay with their objects.

use std::collections::{BTreeMap, HashMap};

use framewire::tracking::{Detection, Tracker, iou};

use crate::support::*;

type Truth = BTreeMap<u32, Vec<(u32, [f32; 4])>>;

/// IDF1 of the tracker on `truth` at 25 frames a second, with a tenth dropped and the rest jittered by 2 px.
fn idf1(truth: &Truth, seed: u64) -> f64 {
    let (mut random, mut tracker) = (fastrand::Rng::with_seed(seed), Tracker::new(0.8));
    let (mut together, mut boxes) = (HashMap::<(u32, u64), usize>::new(), 0);
    for (frame, people) in truth {
        let mut detections = Vec::new();
        for (_, bounds) in people {
            let bounds = bounds.map(|edge| edge + 2.0 * ((0..12).map(|_| random.f32()).sum::<f32>() - 6.0));
            detections.extend((random.f32() >= 0.1).then(|| Detection { label: "person".into(), score: 0.95, bounds }));
        }
        let tracked = tracker.step(f64::from(*frame) / 25.0, detections);
        boxes += people.len() + tracked.len();
        for ((person, bounds), (track, found)) in
            people.iter().flat_map(|person| tracked.iter().map(move |track| (person, track)))
        {
            *together.entry((*person, *track)).or_default() += usize::from(iou(*bounds, found.bounds) >= 0.5);
        }
    }
    // Pairing greedily can only understate the score.
    let mut pairs: Vec<_> = together.into_iter().collect();
    pairs.sort_by_key(|(pair, frames)| (usize::MAX - frames, *pair));
    let mut kept: Vec<((u32, u64), usize)> = Vec::new();
    for (pair, frames) in pairs {
        if kept.iter().all(|(other, _)| other.0 != pair.0 && other.1 != pair.1) {
            kept.push((pair, frames));
        }
    }
    2.0 * kept.iter().map(|(_, frames)| frames).sum::<usize>() as f64 / boxes as f64
}

#[test]
fn people_who_cross_and_hide_keep_their_numbers() {
    let person = |x: f32, y: f32| [x, y, x + 40.0, y + 110.0];
    let truth = (0..100).map(|frame| {
        let (step, is_hidden) = (frame as f32, (40..52).contains(&frame));
        let people = [
            (1, person(4.0 * step, 50.0)),
            (2, person(400.0 - 4.0 * step, 54.0)),
            (3, person(100.0 + 3.0 * step, 300.0)),
        ];
        (frame, people[..if is_hidden { 2 } else { 3 }].to_vec())
    });
    let score = idf1(&truth.collect(), 1);
    assert!(score > 0.92, "{score}");
}

#[test]
#[ignore = "needs TEST_MEDIA_DIR"]
fn tud_campus_reaches_its_idf1() {
    let mut truth = Truth::new();
    for line in std::fs::read_to_string(shared_media("truth/tud-campus.txt")).unwrap().lines() {
        let fields: Vec<f32> = line.split(',').map(|field| field.trim().parse().unwrap()).collect();
        truth
            .entry(fields[0] as u32)
            .or_default()
            .push((fields[1] as u32, [fields[2], fields[3], fields[2] + fields[4], fields[3] + fields[5]]));
    }
    let scores = [1, 2, 3, 4, 5].map(|seed| idf1(&truth, seed));
    println!("IDF1 {scores:.3?}");
    assert!(scores.iter().all(|score| *score >= 0.85), "{scores:?}");
}
