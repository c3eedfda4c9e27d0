//! Sorts sampled text into reasoning, content and tool calls as it arrives. No I/O.
//!
//! Text that might be the start of a stop string or a marker is held back until it is known not to be.

use serde::Deserialize;

use crate::protocol::{FunctionCall, ToolCall, ToolKind};

pub const REASONING_OPEN: &str = "<think>";
const REASONING_CLOSE: &str = "</think>";
pub const TOOL_CALL_OPEN: &str = "<tool_call>";
const TOOL_CALL_CLOSE: &str = "</tool_call>";

#[derive(Clone, Copy)]
pub struct Dialect {
    pub has_reasoning: bool,
    pub has_tools: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Content(String),
    Reasoning(String),
}

#[derive(Debug, Default)]
pub struct Reply {
    pub content: String,
    pub reasoning: String,
    pub tool_calls: Vec<ToolCall>,
    /// Whether it says all that was sampled: nothing was cut off inside a block or by a stop string.
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Reasoning,
    Content,
    ToolCall,
    Stopped,
}

pub struct ReplyParser {
    dialect: Dialect,
    stop: Vec<String>,
    place: Place,
    held: String,
    reply: Reply,
}

impl ReplyParser {
    pub fn new(dialect: Dialect, starts_in_reasoning: bool, stop: Vec<String>) -> Self {
        let place = if starts_in_reasoning && dialect.has_reasoning { Place::Reasoning } else { Place::Content };
        Self { dialect, stop, place, held: String::new(), reply: Reply::default() }
    }

    pub fn has_stopped(&self) -> bool {
        self.place == Place::Stopped
    }

    pub fn push(&mut self, text: &str, emit: &mut impl FnMut(Delta)) {
        self.held.push_str(text);
        while !self.has_stopped() {
            let exits = self.exits();
            let Some((at, length, next)) = exits
                .iter()
                .filter_map(|(marker, next)| Some((self.held.find(marker)?, marker.len(), *next)))
                .min_by_key(|exit| exit.0)
            else {
                let might_start = |at: &usize| exits.iter().any(|(marker, _)| marker.starts_with(&self.held[*at..]));
                let certain = self.held.char_indices().map(|(at, _)| at).find(might_start).unwrap_or(self.held.len());
                // Whitespace before a marker belongs to the template, not to the text.
                let is_marker_ahead = exits.iter().any(|(_, next)| *next != Place::Stopped);
                let certain = if is_marker_ahead { self.held[..certain].trim_end().len() } else { certain };
                if self.place != Place::ToolCall {
                    let text: String = self.held.drain(..certain).collect();
                    self.add(&text, emit);
                }
                return;
            };
            let before: String = self.held.drain(..at + length).collect();
            match self.place {
                Place::ToolCall => self.add_tool_call(&before[..at], emit),
                _ => self.add(if next == Place::Stopped { &before[..at] } else { before[..at].trim_end() }, emit),
            }
            self.place = next;
        }
    }

    /// What can end the present stretch of text, and where each leads.
    fn exits(&self) -> Vec<(&str, Place)> {
        match self.place {
            Place::Reasoning => vec![(REASONING_CLOSE, Place::Content)],
            Place::ToolCall => vec![(TOOL_CALL_CLOSE, Place::Content)],
            Place::Content | Place::Stopped => {
                let may_reason =
                    self.dialect.has_reasoning && self.reply.content.is_empty() && self.reply.reasoning.is_empty();
                let markers = [
                    may_reason.then_some((REASONING_OPEN, Place::Reasoning)),
                    self.dialect.has_tools.then_some((TOOL_CALL_OPEN, Place::ToolCall)),
                ];
                self.stop.iter().map(|stop| (&**stop, Place::Stopped)).chain(markers.into_iter().flatten()).collect()
            }
        }
    }

    fn add(&mut self, text: &str, emit: &mut impl FnMut(Delta)) {
        let (so_far, delta): (_, fn(String) -> Delta) = match self.place {
            Place::Reasoning => (&mut self.reply.reasoning, Delta::Reasoning),
            _ => (&mut self.reply.content, Delta::Content),
        };
        let text = if so_far.is_empty() { text.trim_start() } else { text };
        if !text.is_empty() {
            so_far.push_str(text);
            emit(delta(text.to_owned()));
        }
    }

    /// A call that is not well-formed is shown as the text that it is.
    fn add_tool_call(&mut self, text: &str, emit: &mut impl FnMut(Delta)) {
        #[derive(Deserialize)]
        struct Call {
            name: String,
            arguments: serde_json::Map<String, serde_json::Value>,
        }
        match serde_json::from_str::<Call>(text) {
            Ok(Call { name, arguments }) => self.reply.tool_calls.push(ToolCall {
                id: format!("call_{}", crate::ids::new_id()),
                kind: ToolKind::Function,
                function: FunctionCall { name, arguments: serde_json::Value::from(arguments).to_string() },
            }),
            Err(_) => self.add(&format!("{TOOL_CALL_OPEN}{text}{TOOL_CALL_CLOSE}"), emit),
        }
    }

    /// Releases what was held back, now that nothing follows it.
    pub fn finish(mut self, emit: &mut impl FnMut(Delta)) -> Reply {
        let held = std::mem::take(&mut self.held);
        match self.place {
            Place::Stopped => {}
            Place::ToolCall => self.add(&format!("{TOOL_CALL_OPEN}{held}"), emit),
            _ => self.add(if self.reply.tool_calls.is_empty() { &held } else { held.trim_end() }, emit),
        }
        Reply { is_whole: self.place == Place::Content, ..self.reply }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reply, which must be the same however the text is cut up.
    fn parse(text: &str, stop: &[&str]) -> Reply {
        let replies = [1, 2, 3, 7, 1000].map(|size| {
            let mut parser = ReplyParser::new(
                Dialect { has_reasoning: true, has_tools: true },
                false,
                stop.iter().map(|stop| stop.to_string()).collect(),
            );
            let mut streamed = String::new();
            let mut emit = |delta| streamed.extend(if let Delta::Content(text) = delta { Some(text) } else { None });
            text.chars()
                .collect::<Vec<_>>()
                .chunks(size)
                .for_each(|chunk| parser.push(&String::from_iter(chunk), &mut emit));
            let reply = parser.finish(&mut emit);
            assert_eq!(streamed, reply.content);
            reply
        });
        assert!(
            replies
                .iter()
                .all(|reply| (&reply.content, &reply.reasoning) == (&replies[0].content, &replies[0].reasoning)),
            "{replies:?}"
        );
        replies.into_iter().next().unwrap()
    }

    #[test]
    fn no_part_of_a_stop_string_is_shown_and_a_false_start_is() {
        assert_eq!(parse(" Café au lait, s'il vous plaît", &["lait!", "vous"]).content, "Café au lait, s'il ");
        assert_eq!(parse("one tw", &["two"]).content, "one tw");
    }

    #[test]
    fn reasoning_and_tool_calls_are_set_apart() {
        let reply = parse(
            "<think>\nhm, a < b\n</think>\n\nLooking.\n<tool_call>\n{\"name\": \"zoom\", \"arguments\": {\"by\": 2}}\n</tool_call>\n",
            &[],
        );
        assert_eq!(
            (&*reply.reasoning, &*reply.content, &*reply.tool_calls[0].function.arguments, reply.is_whole),
            ("hm, a < b", "Looking.", "{\"by\":2}", true)
        );
        let cut = parse("<tool_call>{\"name\"", &[]);
        assert_eq!((&*cut.content, cut.tool_calls.len(), cut.is_whole), ("<tool_call>{\"name\"", 0, false));
    }
}
