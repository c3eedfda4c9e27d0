//! Earlier conversations' KV state, and the bridges from their replayed text back to their tokens.
//!
//! A client sends a reply back as text, which may tokenize differently from what was sampled, or be
//! rendered with other whitespace or without its reasoning. A bridge remembers exactly what a
//! faithful replay renders, so the conversation goes on from the tokens that were really there.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::vocabulary::{Piece, PromptToken};
use crate::error::Result;
use crate::models::vlm::State;
use crate::runtime::ModelStamp;

#[derive(Clone)]
pub struct Bridge {
    /// Ends with the special token that ends the turn, so what follows tokenizes on its own.
    pub replayed: Arc<[Piece]>,
    /// How many of the conversation's slots it stands for.
    pub slots: usize,
    /// The end-of-turn token, where the reply was cut before it.
    pub missing_end: Option<u32>,
}

struct Remembered {
    /// Tokens and state mean nothing to another model.
    model: ModelStamp,
    slots: Vec<PromptToken>,
    state: State,
    /// One for each whole turn, in order.
    bridges: Vec<Bridge>,
    size_bytes: usize,
}

pub struct Resumed {
    pub slots: Vec<PromptToken>,
    /// Has read a start of `slots`, and never all of them: the last must be read to get logits.
    pub state: State,
    pub bridges: Vec<Bridge>,
}

pub struct Prefixes {
    /// Least recently used first.
    conversations: VecDeque<Remembered>,
    budget_bytes: usize,
}

impl Prefixes {
    pub fn new(budget_bytes: usize) -> Self {
        Self { conversations: VecDeque::new(), budget_bytes }
    }

    /// The prompt's slots, and the most state that can be reused. Only new pieces are tokenized,
    /// and not under the lock.
    pub fn resume(
        shared: &Mutex<Self>,
        model: &ModelStamp,
        prompt: &[Piece],
        tokenize: impl FnOnce(&[Piece]) -> Result<Vec<PromptToken>>,
    ) -> Result<Resumed> {
        let (mut slots, bridges) = shared.lock().cross_longest_bridge(model, prompt);
        slots.extend(tokenize(&prompt[bridges.last().map_or(0, |bridge| bridge.replayed.len())..])?);
        let state = shared.lock().longest_state(model, &slots[..slots.len().saturating_sub(1)]);
        Ok(Resumed { slots, state, bridges })
    }

    fn of_model<'a>(&'a self, model: &'a ModelStamp) -> impl Iterator<Item = &'a Remembered> {
        self.conversations.iter().filter(move |conversation| conversation.model == *model)
    }

    fn cross_longest_bridge(&self, model: &ModelStamp, prompt: &[Piece]) -> (Vec<PromptToken>, Vec<Bridge>) {
        let crossable = self.of_model(model).filter_map(|conversation| {
            let turn = conversation.bridges.iter().rposition(|bridge| prompt.starts_with(&bridge.replayed))?;
            Some((conversation, turn, &conversation.bridges[turn]))
        });
        crossable.max_by_key(|(.., bridge)| bridge.replayed.len()).map_or_else(
            Default::default,
            |(conversation, turn, bridge)| {
                let slots = conversation.slots[..bridge.slots]
                    .iter()
                    .copied()
                    .chain(bridge.missing_end.map(PromptToken::Token));
                (slots.collect(), conversation.bridges[..=turn].to_vec())
            },
        )
    }

    fn longest_state(&self, model: &ModelStamp, slots: &[PromptToken]) -> State {
        let shared =
            |conversation: &Remembered| conversation.slots.iter().zip(slots).take_while(|(a, b)| a == b).count();
        self.of_model(model).max_by_key(|conversation| shared(conversation)).map_or_else(
            State::default,
            |conversation| {
                let mut state = conversation.state.clone();
                state.truncate(shared(conversation));
                state
            },
        )
    }

    /// Blocks that conversations share are counted for each, so the budget is never exceeded.
    pub fn remember(&mut self, model: ModelStamp, slots: Vec<PromptToken>, state: State, bridges: Vec<Bridge>) {
        let piece_bytes =
            |piece: &Piece| size_of::<Piece>() + if let Piece::Text(text) = piece { text.len() } else { 0 };
        let bridge_bytes: usize = bridges.iter().flat_map(|bridge| bridge.replayed.iter()).map(piece_bytes).sum();
        let size_bytes = state.size_bytes() + size_of_val(&slots[..]) + bridge_bytes;
        if size_bytes > self.budget_bytes {
            return;
        }
        let has_bridge = |old: &Bridge| bridges.iter().any(|bridge| bridge.replayed == old.replayed);
        self.conversations.retain(|earlier| {
            !(earlier.model == model && slots.starts_with(&earlier.slots) && earlier.bridges.iter().all(has_bridge))
        });
        self.conversations.push_back(Remembered { model, slots, state, bridges, size_bytes });
        while self.conversations.iter().map(|conversation| conversation.size_bytes).sum::<usize>() > self.budget_bytes {
            self.conversations.pop_front();
        }
    }
}
