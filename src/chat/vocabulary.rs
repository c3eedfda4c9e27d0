//! Text and tokens, where only a template can write a special token.
//!
//! Before rendering, a mark goes into clients' text after every character that starts a special
//! token, so none can be spelled there, even across two strings. The marks come out again before
//! the text is tokenized, by a tokenizer that knows no special tokens.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use tokenizers::Tokenizer;

use crate::error::{Code, Error, Result};

/// Unicode non-characters. `QUOTE` and a digit stand for a client's own use of either.
const BREAK: char = '\u{fdd0}';
const QUOTE: char = '\u{fdd1}';

/// Part of a transcript. Two transcripts mean the same exactly when their pieces are equal.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Special(u32),
    Tile { picture: u64, tile: usize },
}

/// One position of the model's input. A picture's identity is part of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PromptToken {
    Token(u32),
    Picture { picture: u64, row: usize },
}

#[derive(Deserialize)]
struct Added {
    id: u32,
    content: String,
    /// Shows no text when sampled.
    special: bool,
}

pub struct Vocabulary {
    plain: Tokenizer,
    added: HashMap<u32, Added>,
    /// By first character, longest first.
    spellings: HashMap<char, Vec<(String, u32)>>,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Code::Internal.because(format!("the tokenizer failed: {error}"))
}

impl Vocabulary {
    /// From a `tokenizer.json`.
    pub fn new(mut description: Value) -> Result<Self> {
        let added = description.get_mut("added_tokens").map(|added| std::mem::replace(added, Value::Array(Vec::new())));
        let mut added: Vec<Added> = serde_json::from_value(added.unwrap_or_default())?;
        added.sort_by_key(|token| std::cmp::Reverse(token.content.len()));
        let mut spellings = HashMap::<_, Vec<_>>::new();
        for token in &added {
            spellings
                .entry(token.content.chars().next().unwrap_or(BREAK))
                .or_default()
                .push((token.content.clone(), token.id));
        }
        let plain = Tokenizer::from_bytes(description.to_string()).map_err(failed)?;
        Ok(Self { plain, added: added.into_iter().map(|token| (token.id, token)).collect(), spellings })
    }

    pub fn special(&self, content: &str) -> Option<u32> {
        self.special_at_start(content).filter(|(length, _)| *length == content.len()).map(|(_, id)| id)
    }

    fn special_at_start(&self, text: &str) -> Option<(usize, u32)> {
        let candidates = self.spellings.get(&text.chars().next()?)?;
        candidates.iter().find(|(content, _)| text.starts_with(content)).map(|(content, id)| (content.len(), *id))
    }

    /// `value` with every string in it, keys too, made unable to spell a special token.
    pub fn protect(&self, value: &Value) -> Value {
        let protect = |text: &str| {
            let mut marked = String::with_capacity(text.len());
            for character in text.chars() {
                match character {
                    BREAK => marked.extend([QUOTE, '0']),
                    QUOTE => marked.extend([QUOTE, '1']),
                    _ if self.spellings.contains_key(&character) => marked.extend([character, BREAK]),
                    _ => marked.push(character),
                }
            }
            marked
        };
        match value {
            Value::String(text) => protect(text).into(),
            Value::Array(items) => items.iter().map(|item| self.protect(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(key, field)| (protect(key), self.protect(field))).collect(),
            other => other.clone(),
        }
    }

    /// A rendered template as pieces, with clients' text as it was sent.
    pub fn split(&self, rendered: &str) -> Vec<Piece> {
        let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), rendered.chars());
        loop {
            let special = self.special_at_start(rest.as_str());
            if (special.is_some() || rest.as_str().is_empty()) && !text.is_empty() {
                pieces.push(Piece::Text(std::mem::take(&mut text)));
            }
            if let Some((length, id)) = special {
                pieces.push(Piece::Special(id));
                rest = rest.as_str()[length..].chars();
                continue;
            }
            match rest.next() {
                None => return pieces,
                Some(BREAK) => {}
                Some(QUOTE) => text.push(if rest.next() == Some('0') { BREAK } else { QUOTE }),
                Some(character) => text.push(character),
            }
        }
    }

    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.plain.encode_fast(text, false).map_err(failed)?.get_ids().to_vec())
    }

    /// What sampled tokens show. Half a character shows as U+FFFD.
    pub fn text(&self, tokens: &[u32]) -> Result<String> {
        let runs = tokens.chunk_by(|a, b| !self.added.contains_key(a) && !self.added.contains_key(b));
        runs.map(|run| match self.added.get(&run[0]) {
            Some(added) => Ok(if added.special { String::new() } else { added.content.clone() }),
            None => self.plain.decode(run, false).map_err(failed),
        })
        .collect()
    }
}
