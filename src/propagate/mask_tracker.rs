//! One object in one frame: from its prompt, or from its memory of the frames before.

use crate::error::Result;
use crate::layers::OutputObject;
use crate::mask::{Runs, checked_prompt, remove_specks};
use crate::models::sam2::{Frame, MemoryBank, Point, Resolution, Sam2, Sighting};
use crate::protocol::{FramePrompt, Rle, Track};

/// Of a click's alternatives, this much overlap with the mask being corrected outweighs any score.
const SCORE_WEIGHT: f32 = 0.1;

/// A mask with its score. `None` where the object is not visible.
type Scored = Option<(f32, Runs)>;

#[derive(Clone, Copy)]
pub struct MaskTracker<'a> {
    pub model: &'a Sam2,
    pub resolution: Resolution,
    pub size: (u32, u32),
    /// Whether masks keep their specks and pinholes.
    pub is_raw: bool,
}

impl MaskTracker<'_> {
    /// An object that is not visible has an empty box.
    pub fn object(track: Track, label: &str, mask: Scored) -> OutputObject {
        let (score, bounds, rle) = mask.map_or_else(Default::default, |(score, runs)| {
            (score, runs.bounds().map(|edge| edge as f32), Some(runs.to_rle()))
        });
        OutputObject { track, label: label.to_owned(), score, bounds, is_interpolated: false, rle }
    }

    fn mask_of(&self, sighting: &Sighting, points: &[Point]) -> Scored {
        let (mask, mut logits) = sighting.mask.as_ref().map(|mask| (mask, mask.logits.clone()))?;
        if !self.is_raw {
            remove_specks(&mut logits, mask.side, points);
        }
        Some((mask.score, Runs::from_logits(&logits, mask.side, self.size)))
    }

    pub fn follow(&self, frame: &Frame, mut bank: MemoryBank) -> Result<(MemoryBank, Scored)> {
        let sighting = self.model.follow(frame, &mut bank)?;
        Ok((bank, self.mask_of(&sighting, &[])))
    }

    /// `corrected` is the object's mask on this frame before the prompt.
    pub fn start(&self, frame: &Frame, prompt: &FramePrompt, corrected: Option<&Rle>) -> Result<(MemoryBank, Scored)> {
        let side = self.resolution.side_pixels();
        let [given, corrected] =
            [prompt.rle.as_ref(), corrected].map(|rle| rle.map(|rle| Runs::from_rle(rle, self.size)).transpose());
        let (given, corrected) = match given? {
            Some(mask) if !prompt.has_marks() => {
                return Ok((self.model.anchor_on_mask(frame, &mask.sampled(side))?, Some((1.0, mask))));
            }
            given => (given, corrected?),
        };
        let marks = checked_prompt(prompt.points.as_deref().unwrap_or_default(), prompt.bounds, self.size)?;
        // Marks on the object stand alone, since the mask that they correct may be on something else.
        let only_removes = marks.corners.is_none() && marks.points.iter().all(|point| !point.is_object);
        let refined = given.as_ref().or(corrected.as_ref().filter(|_| only_removes)).map(|mask| mask.sampled(side));
        let merit = |mask: &Scored| {
            mask.as_ref().map_or(0.0, |(score, runs)| {
                SCORE_WEIGHT * score + corrected.as_ref().map_or(0.0, |corrected| runs.iou(corrected))
            })
        };
        let alternatives = self
            .model
            .sight(frame, &marks, refined.as_deref())?
            .into_iter()
            .map(|sighting| (self.mask_of(&sighting, &marks.points), sighting));
        let (mask, sighting) =
            alternatives.max_by(|a, b| merit(&a.0).total_cmp(&merit(&b.0))).expect("a prompt gives a sighting");
        Ok((self.model.anchor(frame, &sighting)?, mask))
    }
}
