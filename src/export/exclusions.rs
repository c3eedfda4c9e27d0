//! Tells what is excluded as the frames go by, asking only the exclusions of that frame and track.

use std::collections::HashMap;

use crate::layers::Annotation;
use crate::protocol::{AnnotationKind, Track};

/// In the order of their first frames.
pub struct Exclusions(Vec<Annotation>);

impl Exclusions {
    pub fn among(mut annotations: Vec<Annotation>) -> Self {
        annotations.retain(|annotation| annotation.fields.kind == AnnotationKind::Exclude);
        annotations.sort_by_key(|exclusion| exclusion.fields.first);
        Self(annotations)
    }

    pub fn sweep(&self) -> Sweep<'_> {
        Sweep { waiting: &self.0, begun: HashMap::new() }
    }
}

pub struct Sweep<'a> {
    waiting: &'a [Annotation],
    /// By track, with those of whole frames under `None`.
    begun: HashMap<Option<Track>, Vec<&'a Annotation>>,
}

impl Sweep<'_> {
    /// As `Annotation::excludes`. `frame` must not fall from one call to the next.
    pub fn excludes(&mut self, frame: u32, track: Option<Track>) -> bool {
        while let [exclusion, later @ ..] = self.waiting
            && exclusion.fields.first <= frame
        {
            self.waiting = later;
            let whole_frames = exclusion.fields.track.is_none().then_some(None);
            for subject in exclusion.tracks().map(Some).chain(whole_frames) {
                self.begun.entry(subject).or_default().push(exclusion);
            }
        }
        self.begun.get_mut(&track).is_some_and(|begun| {
            // Ended ones go once they are on top, so that none is stepped over again and again.
            while begun.pop_if(|exclusion| exclusion.fields.last < frame).is_some() {}
            begun.iter().rev().any(|exclusion| exclusion.excludes(frame, track))
        })
    }
}
