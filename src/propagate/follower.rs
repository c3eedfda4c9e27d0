//! Takes a propagation's steps. Its whole state is each object's bounded memory.

use std::collections::BTreeMap;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::mask_tracker::MaskTracker;
use super::schedule::Step;
use crate::error::{Result, fail};
use crate::layers::{Followed, OutputObject};
use crate::models::sam2::MemoryBank;

/// This is a job's checkpoint, so a change to it needs a store migration.
#[derive(Default, Serialize, Deserialize)]
pub struct Follower {
    pub steps_taken: usize,
    pub results_given: u32,
    /// By the object's place in the request.
    banks: BTreeMap<usize, MemoryBank>,
}

impl Follower {
    /// The step's results. Without a picture, the objects keep their memories and get none.
    pub fn take(
        &mut self,
        tracker: &MaskTracker,
        objects: &[Followed],
        step: &Step,
        picture: Option<&RgbImage>,
    ) -> Result<Vec<OutputObject>> {
        self.steps_taken += 1;
        self.results_given += u32::from(step.gives_any_result());
        let Some(picture) = picture else {
            if step.spans.iter().any(|(_, span)| span.prompt.frame == step.frame) {
                fail!(UnsupportedMedia, "frame {} is damaged; mark the object on another frame", step.frame);
            }
            return Ok(Vec::new());
        };
        // This embedding stays out of the cache, which is for the frames that people click on.
        let embedding = tracker.model.encode(picture, tracker.resolution)?;
        let (frame, mut outputs) = (tracker.model.frame(&embedding)?, Vec::new());
        for (place, span) in &step.spans {
            let (bank, mask) = match self.banks.remove(place).filter(|_| step.frame != span.prompt.frame) {
                Some(bank) => tracker.follow(&frame, bank)?,
                None => tracker.start(&frame, &span.prompt, span.corrected.as_ref())?,
            };
            if step.frame != if step.is_backward { span.first } else { span.last } {
                self.banks.insert(*place, bank);
            }
            if step.gives_result(span) {
                outputs.push(MaskTracker::object(*place as u32, &objects[*place].label, mask));
            }
        }
        Ok(outputs)
    }
}
