//! A chat checkpoint: its network, vocabulary and template, and how pictures are laid out in a prompt.

use std::path::Path;
use std::sync::Arc;

use candle_core::bail;
use serde_json::{Value, json};

use super::images::Encoded;
use super::messages::{self, Conversation};
use super::reply::{REASONING_OPEN, Reply};
use super::template::Template;
use super::vocabulary::{Piece, PromptToken, Vocabulary};
use crate::error::{Result, fail};
use crate::models::read_json;
use crate::models::vlm::Vlm;
use crate::nn::Precision;
use crate::runtime::Model;

const PLACEHOLDER: &str = "<image>";
const TILE_EDGE: &str = "<fake_token_around_image>";
const OVERVIEW: &str = "<global-img>";
/// No token is longer, so a prompt with more bytes than this for each token of context cannot fit.
const MAX_TOKEN_BYTES: usize = 128;

pub struct ChatModel {
    pub network: Vlm,
    pub(super) vocabulary: Vocabulary,
    pub(super) template: Template,
    pub(super) longest_side_pixels: u32,
    placeholder: u32,
    pub(super) turn_ends: Vec<u32>,
}

impl Model for ChatModel {
    fn load(folder: &Path, precision: Precision) -> candle_core::Result<Self> {
        let read = |name| read_json::<Value>(folder, name);
        let vocabulary = Vocabulary::new(read("tokenizer.json")?).map_err(candle_core::Error::msg)?;
        let tokenizer = read("tokenizer_config.json")?;
        // Checkpoints of different ages keep the template in different files.
        let in_json = || {
            read("chat_template.json").unwrap_or_else(|_| tokenizer.clone())["chat_template"]
                .as_str()
                .map(str::to_owned)
        };
        let Some(source) = std::fs::read_to_string(folder.join("chat_template.jinja")).ok().or_else(in_json) else {
            bail!("it has no chat template")
        };
        let special_tokens = json!({ "bos_token": tokenizer["bos_token"], "eos_token": tokenizer["eos_token"] });
        let template = Template::new(source, special_tokens).map_err(candle_core::Error::msg)?;
        let Some(placeholder) = vocabulary.special(PLACEHOLDER) else { bail!("its tokenizer has no {PLACEHOLDER}") };
        let turn_ends = match read("generation_config.json")?["eos_token_id"].take() {
            Value::Array(ids) => ids,
            id => vec![id],
        };

        let sample = || -> Result<Vec<Option<u32>>> {
            let mut tokens = Vec::new();
            for piece in vocabulary.split(&template.render(
                serde_json::from_str(include_str!("calibration.json"))?,
                json!([]),
                None,
            )?) {
                match piece {
                    Piece::Text(text) => tokens.extend(vocabulary.tokenize(&text)?.into_iter().map(Some)),
                    Piece::Special(id) => tokens.push((id != placeholder).then_some(id)),
                    Piece::Tile { .. } => {}
                }
            }
            Ok(tokens)
        };
        // Since `transformers` 5, the image processor's settings are part of the processor's.
        let image_processor = match read("processor_config.json").ok() {
            Some(processor) if processor["image_processor"].is_object() => processor["image_processor"].clone(),
            _ => read("preprocessor_config.json")?,
        };
        let network = Vlm::load(folder, precision, &sample().map_err(candle_core::Error::msg)?)?;
        Ok(Self {
            longest_side_pixels: image_processor["size"]["longest_edge"]
                .as_u64()
                .map_or(network.tile_pixels, |pixels| pixels as u32),
            turn_ends: turn_ends.iter().filter_map(Value::as_u64).map(|id| id as u32).collect(),
            network,
            vocabulary,
            template,
            placeholder,
        })
    }
}

impl ChatModel {
    /// Plain text as tokens.
    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        self.vocabulary.tokenize(text)
    }

    pub fn ends_turn(&self, token: u32) -> bool {
        self.turn_ends.contains(&token)
    }

    /// The prompt, with a placeholder for each picture.
    pub(super) fn render(&self, conversation: &Conversation, context_tokens: usize) -> Result<Vec<Piece>> {
        self.template.check(conversation)?;
        let prompt_bytes = json!([conversation.messages, self.template.tools(conversation)]).to_string().len();
        if prompt_bytes > context_tokens * MAX_TOKEN_BYTES {
            fail!(
                ContextExceeded,
                "the prompt is far longer than `chat_context_tokens` ({context_tokens}); shorten it"
            );
        }
        let pieces = self.render_with(conversation, &[])?;
        if pieces.iter().filter(|piece| **piece == Piece::Special(self.placeholder)).count()
            != conversation.pictures.len()
        {
            fail!(BadRequest, "this model's chat template leaves out some of these images; put them in user messages");
        }
        Ok(pieces)
    }

    /// The start of the next prompt, to the end of `reply`, if the client sends it back unchanged.
    /// Templates render a turn differently once another follows, so one is made up and cut off.
    pub(super) fn render_replay(&self, conversation: &Conversation, reply: &Reply) -> Option<Vec<Piece>> {
        let probe = crate::ids::new_id();
        let next = match reply.tool_calls.first() {
            Some(call) => json!({ "role": "tool", "content": probe, "tool_call_id": call.id }),
            None => json!({ "role": "user", "content": probe }),
        };
        let mut pieces = self.render_with(conversation, &[messages::replayed(reply), next]).ok()?;
        pieces.truncate(pieces.iter().rposition(|piece| matches!(piece, Piece::Text(text) if text.contains(&probe)))?);
        pieces
            .truncate(pieces.iter().rposition(|piece| matches!(piece, Piece::Special(id) if self.ends_turn(*id)))? + 1);
        Some(pieces)
    }

    fn render_with(&self, conversation: &Conversation, more: &[Value]) -> Result<Vec<Piece>> {
        let messages =
            conversation.messages.iter().chain(more).map(|message| self.vocabulary.protect(message)).collect();
        let tools = self.template.tools(conversation).iter().map(|tool| self.vocabulary.protect(tool)).collect();
        Ok(self.vocabulary.split(&self.template.render(messages, tools, conversation.reasoning_effort.as_deref())?))
    }

    /// Whether the template has begun the reply's reasoning for it.
    pub(super) fn opens_reasoning(&self, prompt: &[Piece]) -> bool {
        match prompt.iter().rfind(|piece| !matches!(piece, Piece::Text(text) if text.trim().is_empty())) {
            Some(Piece::Text(text)) => text.trim_end().ends_with(REASONING_OPEN),
            Some(Piece::Special(id)) => self.vocabulary.special(REASONING_OPEN) == Some(*id),
            _ => false,
        }
    }

    /// Replaces each placeholder with its picture's tiles and the markers around them.
    pub(super) fn with_pictures(&self, transcript: &[Piece], pictures: &[Arc<Encoded>]) -> Vec<Piece> {
        let (mut pieces, mut pictures) = (Vec::new(), pictures.iter());
        for piece in transcript {
            let Some(picture) = (*piece == Piece::Special(self.placeholder)).then(|| pictures.next()).flatten() else {
                pieces.push(piece.clone());
                continue;
            };
            let (rows, columns) = picture.grid;
            let cells = (0..rows * columns).map(|at| {
                let line_end = if (at + 1) % columns == 0 { "\n" } else { "" };
                format!("{TILE_EDGE}<row_{}_col_{}>{PLACEHOLDER}{line_end}", at / columns + 1, at % columns + 1)
            });
            let layout = format!(
                "{}{}{TILE_EDGE}{OVERVIEW}{PLACEHOLDER}{TILE_EDGE}",
                cells.collect::<String>(),
                if rows > 0 { "\n" } else { "" }
            );
            let mut tiles = (0..).map(|tile| Piece::Tile { picture: picture.serial, tile });
            pieces.extend(self.vocabulary.split(&layout).into_iter().filter_map(|piece| {
                if piece == Piece::Special(self.placeholder) { tiles.next() } else { Some(piece) }
            }));
        }
        pieces
    }

    pub(super) fn slots(&self, pieces: &[Piece]) -> Result<Vec<PromptToken>> {
        let (mut slots, tile_tokens) = (Vec::new(), self.network.tile_tokens);
        for piece in pieces {
            match *piece {
                Piece::Text(ref text) => {
                    slots.extend(self.vocabulary.tokenize(text)?.into_iter().map(PromptToken::Token))
                }
                Piece::Special(id) => slots.push(PromptToken::Token(id)),
                Piece::Tile { picture, tile } => slots
                    .extend((tile * tile_tokens..).take(tile_tokens).map(|row| PromptToken::Picture { picture, row })),
            }
        }
        Ok(slots)
    }
}
