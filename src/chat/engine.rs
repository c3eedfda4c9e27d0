//! The thread that advances every conversation together, one batched step at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::images::Encoded;
use super::reply::{Delta, Reply, ReplyParser};
use super::vocabulary::PromptToken;
use super::{ChatModel, Sampler};
use crate::error::{Error, Result};
use crate::models::vlm::{Input, Sequence, State};
use crate::nn::device;
use crate::protocol::FinishReason;
use crate::runtime::{Priority, Scheduler, Work};

/// More wait their turn, which bounds the KV state in use.
const MAX_CONVERSATIONS: usize = 8;
/// Prompts are read this much at a step, so that other conversations keep flowing.
const STEP_PROMPT_TOKENS: usize = 96;
/// A GPU's step takes little longer for this many than for one.
const GPU_STEP_PROMPT_TOKENS: usize = 512;
/// The longest character, so text that is still broken after this many tokens stays broken.
const MAX_CHARACTER_BYTES: usize = 4;

pub struct Generation {
    pub model: Arc<ChatModel>,
    pub slots: Vec<PromptToken>,
    /// Has read a start of `slots`.
    pub state: State,
    pub pictures: Vec<Arc<Encoded>>,
    pub sampler: Sampler,
    pub parser: ReplyParser,
    pub tokens_left: usize,
    pub cancel: CancellationToken,
}

pub enum Progress {
    Delta(Delta),
    Finished(Box<Result<Finished>>),
}

pub struct Finished {
    pub reason: FinishReason,
    pub reply: Reply,
    /// The prompt and every sampled token. `state` has read them all.
    pub slots: Vec<PromptToken>,
    pub state: State,
}

struct Active {
    generation: Generation,
    /// Unbounded, since a reply's length is bounded and a slow reader must lose nothing.
    progress: flume::Sender<Progress>,
    /// Sampled tokens that end in part of a character.
    unshown: Vec<u32>,
    ending: Option<FinishReason>,
}

pub struct Engine(flume::Sender<Active>);

impl Engine {
    /// The thread ends when this is dropped.
    pub fn start(scheduler: Arc<Scheduler>) -> Result<Self> {
        let (sender, arrivals) = flume::unbounded();
        std::thread::Builder::new().name("chat".into()).spawn(move || run(&arrivals, &scheduler))?;
        Ok(Self(sender))
    }

    pub fn submit(&self, generation: Generation) -> flume::Receiver<Progress> {
        let (progress, receiver) = flume::unbounded();
        // If the thread has gone, the receiver says so.
        let _ = self.0.send(Active { generation, progress, unshown: Vec::new(), ending: None });
        receiver
    }
}

fn run(arrivals: &flume::Receiver<Active>, scheduler: &Arc<Scheduler>) {
    let mut active: Vec<Active> = Vec::new();
    loop {
        if active.is_empty() {
            let Ok(first) = arrivals.recv() else { return };
            active.push(first);
        }
        active.extend(arrivals.try_iter().take(MAX_CONVERSATIONS - active.len()));
        active.retain(|active| !active.generation.cancel.is_cancelled());
        let cancel = match &active[..] {
            [] => continue,
            [only] => only.generation.cancel.clone(),
            _ => CancellationToken::new(),
        };
        let stepped = catch_unwind(AssertUnwindSafe(|| {
            scheduler.run_here(Work::new(Priority::Stream, cancel), || step(&mut active))
        }));
        match stepped.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
            Ok(_) => active
                .extract_if(.., |active| active.ending.is_some() && active.generation.unread().is_empty())
                .for_each(Active::finish),
            Err(error) => active
                .drain(..)
                .for_each(|active| drop(active.progress.send(Progress::Finished(Box::new(Err(error.clone())))))),
        }
    }
}

fn step(active: &mut [Active]) -> Result<()> {
    let model = active[0].generation.model.clone();
    // A short question must not wait for the whole of a long prompt.
    active.sort_by_key(|active| active.generation.unread().len());
    let mut budget = if device().is_cpu() { STEP_PROMPT_TOKENS } else { GPU_STEP_PROMPT_TOKENS };
    let (mut sequences, mut stepped) = (Vec::new(), Vec::new());
    for (place, active) in active.iter_mut().enumerate() {
        let unread = active.generation.unread().len();
        let count = if unread == 1 { 1 } else { unread.min(budget) };
        budget -= if unread == 1 { 0 } else { count };
        let Generation { slots, state, pictures, .. } = &mut active.generation;
        let inputs = slots[state.tokens()..][..count].iter().map(|slot| match *slot {
            PromptToken::Token(token) => Input::Token(token),
            PromptToken::Picture { picture, row } => Input::Embedding(
                &pictures.iter().find(|known| known.serial == picture).expect("a prompt holds its pictures").rows[row],
            ),
        });
        if count > 0 {
            sequences.push(Sequence { inputs: inputs.collect(), state });
            stepped.push(place);
        }
    }
    for (place, logits) in stepped.into_iter().zip(model.network.step(&mut sequences)?) {
        // A reply's last token is read too, so that the next turn finds all of this one cached.
        if active[place].generation.unread().is_empty() && active[place].ending.is_none() {
            active[place].sample(&logits)?;
        }
    }
    Ok(())
}

impl Generation {
    fn unread(&self) -> &[PromptToken] {
        &self.slots[self.state.tokens()..]
    }
}

impl Active {
    fn sample(&mut self, logits: &[f32]) -> Result<()> {
        let Generation { model, slots, sampler, parser, tokens_left, .. } = &mut self.generation;
        let token = sampler(logits);
        slots.push(PromptToken::Token(token));
        *tokens_left -= 1;
        if !model.ends_turn(token) {
            self.unshown.push(token);
            let text = model.vocabulary.text(&self.unshown)?;
            if !text.ends_with(char::REPLACEMENT_CHARACTER) || self.unshown.len() >= 2 * MAX_CHARACTER_BYTES {
                self.unshown.clear();
                parser.push(&text, &mut |delta| drop(self.progress.send(Progress::Delta(delta))));
            }
        }
        self.ending = if model.ends_turn(token) || parser.has_stopped() {
            Some(FinishReason::Stop)
        } else {
            (*tokens_left == 0).then_some(FinishReason::Length)
        };
        Ok(())
    }

    fn finish(self) {
        let Generation { model, slots, state, mut parser, .. } = self.generation;
        let mut emit = |delta| drop(self.progress.send(Progress::Delta(delta)));
        parser.push(
            model.vocabulary.text(&self.unshown).unwrap_or_default().trim_end_matches(char::REPLACEMENT_CHARACTER),
            &mut emit,
        );
        let mut reply = parser.finish(&mut emit);
        reply.is_whole &= self.unshown.is_empty();
        let finished = Finished { reason: self.ending.unwrap_or(FinishReason::Stop), reply, slots, state };
        drop(self.progress.send(Progress::Finished(Box::new(Ok(finished)))));
    }
}
