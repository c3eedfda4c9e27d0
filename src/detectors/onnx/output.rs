//! The ways in which exporters lay out a network's answer, and how each becomes boxes.

use super::graph::Output;
use crate::models::detector::{Found, corners};
use crate::tracking::iou;

/// Anything less likely is dropped at once, whatever the threshold.
const LEAST_SCORE: f32 = 0.01;
const MAX_CANDIDATES: usize = 3000;
// These two are Ultralytics' defaults.
const MAX_OBJECTS: usize = 300;
const MAX_OVERLAP: f32 = 0.7;

/// A network's outputs, by what they mean.
pub enum Answer<'a> {
    /// `[1, 4 + classes, boxes]`: centre boxes in pixels and then scores, with many boxes over each object.
    Anchors { values: &'a [f32], classes: usize },
    /// `[1, boxes, 6]`: a box, its score and its class.
    Ranked { rows: &'a [[f32; 6]] },
    /// `[1, queries, 4 + classes]`: a centre box in fractions, and then scores.
    ScoredQueries { values: &'a [f32], classes: usize },
    /// `[1, queries, classes]` before a sigmoid, and centre boxes in fractions.
    Logits { logits: &'a [f32], boxes: &'a [[f32; 4]], classes: usize },
    /// Classes, corners in pixels, and scores, as three outputs.
    Lists { classes: &'a [f32], boxes: &'a [[f32; 4]], scores: &'a [f32] },
}

impl<'a> Answer<'a> {
    /// `has_queries` says that a lone output is a transformer's, which its shape does not show.
    pub fn of(outputs: &'a [Output], has_queries: bool) -> Option<Self> {
        let named = |names: &[&str]| outputs.iter().find(|output| names.contains(&output.name.as_str()));
        if let [only] = outputs {
            let (values, rows) = (only.values.as_slice(), only.values.as_chunks::<6>().0);
            return match only.shape[..] {
                // Queries with two classes have six columns too, but their last is no whole number.
                [1, _, 6] if rows.iter().all(|row| row[5].fract() == 0.0) => Some(Self::Ranked { rows }),
                [1, _, columns] if has_queries && columns > 4 => {
                    Some(Self::ScoredQueries { values, classes: columns - 4 })
                }
                [1, lines, count] if lines > 4 && count > 0 => Some(Self::Anchors { values, classes: lines - 4 }),
                _ => None,
            };
        }
        let boxes = named(&["boxes", "dets", "pred_boxes"])?;
        let [1, count, 4] = boxes.shape[..] else { return None };
        let (boxes, labels) = (boxes.values.as_chunks::<4>().0, named(&["labels", "logits", "pred_logits"])?);
        match (outputs.len(), &labels.shape[..], named(&["scores"])) {
            (2, &[1, queries, classes], None) if queries == count && classes > 0 => {
                Some(Self::Logits { logits: &labels.values, boxes, classes })
            }
            (3, &[1, listed], Some(scores)) if listed == count && scores.shape == labels.shape => {
                Some(Self::Lists { classes: &labels.values, boxes, scores: &scores.values })
            }
            _ => None,
        }
    }

    /// How many classes the network has, where its outputs show that.
    pub fn class_count(&self) -> Option<usize> {
        match *self {
            Self::Anchors { classes, .. } | Self::ScoredQueries { classes, .. } | Self::Logits { classes, .. } => {
                Some(classes)
            }
            Self::Ranked { .. } | Self::Lists { .. } => None,
        }
    }

    /// The objects, likeliest first, with their corners in the pixels of an input of this size.
    pub fn objects(&self, (width, height): (u32, u32), has_queries: bool) -> Vec<Found> {
        let in_pixels = |centred: [f32; 4]| -> [f32; 4] {
            let (fractions, lengths) = (corners(centred), [width, height, width, height]);
            std::array::from_fn(|edge| fractions[edge] * lengths[edge] as f32)
        };
        let mut found = match *self {
            Self::Anchors { values, classes } => {
                let count = values.len() / (4 + classes);
                without_overlaps(likeliest((0..count).map(|place| {
                    let (class, score) = best_class(values[4 * count + place..].iter().step_by(count));
                    Found { class, score, bounds: corners(std::array::from_fn(|line| values[line * count + place])) }
                })))
            }
            Self::Ranked { rows } => likeliest(rows.iter().map(|&[a, b, c, d, score, class]| {
                let bounds = if has_queries { in_pixels([a, b, c, d]) } else { [a, b, c, d] };
                Found { class: class as usize, score, bounds }
            })),
            Self::ScoredQueries { values, classes } => likeliest(values.chunks_exact(4 + classes).map(|row| {
                let (class, score) = best_class(row[4..].iter());
                Found { class, score, bounds: in_pixels([row[0], row[1], row[2], row[3]]) }
            })),
            Self::Logits { logits, boxes, classes } => {
                likeliest(logits.iter().enumerate().map(|(place, logit)| Found {
                    class: place % classes,
                    score: 1.0 / (1.0 + (-logit).exp()),
                    bounds: in_pixels(boxes[place / classes]),
                }))
            }
            Self::Lists { classes, boxes, scores } => {
                let listed = classes.iter().zip(boxes).zip(scores);
                likeliest(listed.map(|((&class, &bounds), &score)| Found { class: class as usize, score, bounds }))
            }
        };
        found.truncate(MAX_OBJECTS);
        found
    }
}

fn best_class<'a>(scores: impl Iterator<Item = &'a f32>) -> (usize, f32) {
    scores.copied().enumerate().fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
}

/// Also drops what is not a score or not a box.
fn likeliest(candidates: impl Iterator<Item = Found>) -> Vec<Found> {
    let is_sound =
        |found: &Found| (LEAST_SCORE..=1.0).contains(&found.score) && found.bounds.iter().all(|edge| edge.is_finite());
    let mut found: Vec<Found> = candidates.filter(is_sound).collect();
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.truncate(MAX_CANDIDATES);
    found
}

/// Non-maximum suppression, within each class.
fn without_overlaps(likeliest_first: Vec<Found>) -> Vec<Found> {
    let mut kept: Vec<Found> = Vec::new();
    for found in likeliest_first {
        let covers = |other: &Found| other.class == found.class && iou(other.bounds, found.bounds) > MAX_OVERLAP;
        if kept.len() < MAX_OBJECTS && !kept.iter().any(covers) {
            kept.push(found);
        }
    }
    kept
}
