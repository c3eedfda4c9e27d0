//! Takes a propagation's steps. Its whole state is each object's bounded memory.

use std::collections::BTreeMap;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::schedule::Step;
use crate::error::Result;
use crate::layers::{Followed, OutputObject, Span};
use crate::models::sam2::{Frame, MemoryBank, Resolution, Sam2, Sighting};
use crate::segment::{Runs, checked_prompt};

/// Of a click's alternatives, this much overlap with the mask being corrected outweighs any score.
const SCORE_WEIGHT: f32 = 0.1;

/// This is a job's checkpoint, so a change to it needs a store migration.
#[derive(Default, Serialize, Deserialize)]
pub struct Follower {
    pub steps_taken: usize,
    pub results_given: u32,
    /// By the object's place in the request.
    banks: BTreeMap<usize, MemoryBank>,
}

pub struct Scene<'a> {
    pub model: &'a Sam2,
    pub resolution: Resolution,
    pub size: (u32, u32),
    pub objects: &'a [Followed],
}

impl Follower {
    /// The step's results. An object that is not visible has an empty box.
    pub fn take(&mut self, scene: &Scene, step: &Step, picture: &RgbImage) -> Result<Vec<OutputObject>> {
        // This embedding stays out of the cache, which is for the frames that people click on.
        let embedding = scene.model.encode(picture, scene.resolution)?;
        let (frame, mut outputs) = (scene.model.frame(&embedding)?, Vec::new());
        for (place, span) in &step.spans {
            let (bank, mask) = match self.banks.remove(place).filter(|_| step.frame != span.prompt.frame) {
                Some(mut bank) => {
                    let sighting = scene.model.follow(&frame, &mut bank)?;
                    (bank, scene.mask_of(&sighting))
                }
                None => scene.start(&frame, span)?,
            };
            if step.frame != if step.is_backward { span.first } else { span.last } {
                self.banks.insert(*place, bank);
            }
            if step.gives_result(span) {
                let (score, bounds, rle) = mask.map_or_else(Default::default, |(score, runs)| {
                    (score, runs.bounds().map(|edge| edge as f32), Some(runs.to_rle()))
                });
                outputs.push(OutputObject {
                    track: *place as u32,
                    label: scene.objects[*place].label.clone(),
                    score,
                    bounds,
                    is_interpolated: false,
                    rle,
                });
            }
        }
        self.steps_taken += 1;
        self.results_given += u32::from(!outputs.is_empty());
        Ok(outputs)
    }
}

impl Scene<'_> {
    fn mask_of(&self, sighting: &Sighting) -> Option<(f32, Runs)> {
        sighting.mask.as_ref().map(|mask| (mask.score, Runs::from_logits(&mask.logits, mask.side, self.size)))
    }

    fn start(&self, frame: &Frame, span: &Span) -> Result<(MemoryBank, Option<(f32, Runs)>)> {
        let (prompt, side) = (&span.prompt, self.resolution.side_pixels());
        let [given, corrected] = [&prompt.rle, &span.corrected]
            .map(|rle| rle.as_ref().map(|rle| Runs::from_rle(rle, self.size)).transpose());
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
        let merit = |mask: &Option<(f32, Runs)>| {
            mask.as_ref().map_or(0.0, |(score, runs)| {
                SCORE_WEIGHT * score + corrected.as_ref().map_or(0.0, |corrected| runs.iou(corrected))
            })
        };
        let alternatives = self
            .model
            .sight(frame, &marks, refined.as_deref())?
            .into_iter()
            .map(|sighting| (self.mask_of(&sighting), sighting));
        let (mask, sighting) =
            alternatives.max_by(|a, b| merit(&a.0).total_cmp(&merit(&b.0))).expect("a prompt gives a sighting");
        Ok((self.model.anchor(frame, &sighting)?, mask))
    }
}
