//! The order in which a propagation visits frames: forward from every prompt, then backward.

use crate::layers::{Followed, Span};

/// One frame's visit, which all the objects that need it share.
pub struct Step<'a> {
    pub frame: u32,
    pub is_backward: bool,
    /// Each object's place in the request, and its span that covers this frame.
    pub spans: Vec<(usize, &'a Span)>,
}

impl Step<'_> {
    /// Going backward, a prompt's frame only starts the memory: it got its result going forward.
    pub fn gives_result(&self, span: &Span) -> bool {
        !self.is_backward || span.prompt.frame != self.frame
    }

    pub fn gives_any_result(&self) -> bool {
        self.spans.iter().any(|(_, span)| self.gives_result(span))
    }
}

pub struct Schedule<'a>(&'a [Followed]);

impl<'a> Schedule<'a> {
    pub fn new(objects: &'a [Followed]) -> Self {
        Self(objects)
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'a>> + use<'a> {
        let spans: Vec<_> = self
            .0
            .iter()
            .enumerate()
            .flat_map(|(place, object)| object.spans.iter().map(move |span| (place, span)))
            .collect();
        let frames = spans.iter().map(|(_, span)| span.first).min().unwrap_or(1)
            ..=spans.iter().map(|(_, span)| span.last).max().unwrap_or(0);
        let visits = frames.clone().map(|frame| (frame, false)).chain(frames.rev().map(|frame| (frame, true)));
        visits.filter_map(move |(frame, is_backward)| {
            let covers = |span: &Span| match is_backward {
                false => (span.prompt.frame..=span.last).contains(&frame),
                true => span.first < span.prompt.frame && (span.first..=span.prompt.frame).contains(&frame),
            };
            let spans: Vec<_> = spans.iter().copied().filter(|(_, span)| covers(span)).collect();
            (!spans.is_empty()).then_some(Step { frame, is_backward, spans })
        })
    }

    /// How many steps give a result.
    pub fn results(&self) -> u32 {
        self.steps().filter(Step::gives_any_result).count() as u32
    }
}
