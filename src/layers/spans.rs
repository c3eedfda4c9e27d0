//! A set of frames.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Unbroken runs of frames, as first and last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spans(Vec<[u32; 2]>);

impl Spans {
    pub fn from_to(first: u32, last: u32) -> Self {
        Self(vec![[first, last]])
    }

    /// Frames must come in order.
    pub fn add(&mut self, frame: u32) {
        match self.0.last_mut() {
            Some([_, last]) if *last + 1 == frame => *last = frame,
            _ => self.0.push([frame; 2]),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, frame: u32) -> bool {
        self.0.get(self.0.partition_point(|[_, last]| *last < frame)).is_some_and(|[first, _]| *first <= frame)
    }

    pub fn frames(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|[first, last]| *first..=*last)
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        let overlaps = self.0.iter().flat_map(|[first, last]| {
            let reaching = &other.0[other.0.partition_point(|[_, end]| end < first)..];
            reaching
                .iter()
                .take_while(move |[start, _]| start <= last)
                .map(move |[start, end]| [*first.max(start), *last.min(end)])
        });
        Self(overlaps.collect())
    }

    pub fn without(&self, other: &Self) -> Self {
        let starts = [Some(0)].into_iter().chain(other.0.iter().map(|[_, last]| last.checked_add(1)));
        let ends = other.0.iter().map(|[first, _]| first.checked_sub(1)).chain([Some(u32::MAX)]);
        let gaps = starts.zip(ends).filter_map(|(first, last)| Some([first?, last?]));
        self.shared_with(&Self(gaps.filter(|[first, last]| first <= last).collect()))
    }

    pub fn size_bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}
