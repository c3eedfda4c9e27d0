//! A request's messages, with their pictures taken out and checked.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::images::{Focus, ImageId, PictureKey};
use super::reply::Reply;
use crate::error::{Code, Result, fail};
use crate::library::Library;
use crate::protocol::{ChatRequest, Content, Detail, Message, Part, Speaker, ToolCall};

const DEFAULT_CLIP_FRAMES: u32 = 4;
const MAX_CLIP_FRAMES: u32 = 64;

pub struct Conversation {
    /// As templates take them: each picture is a part `{type: "image"}`.
    pub messages: Vec<Value>,
    pub tools: Vec<Value>,
    pub pictures: Vec<PictureKey>,
    pub pictures_omitted: usize,
    pub reasoning_effort: Option<String>,
}

impl Conversation {
    /// `keep_last` of zero keeps every picture. It blocks.
    pub fn of(request: ChatRequest, library: &Library, keep_last: usize, max_pictures: usize) -> Result<Self> {
        if request.messages.is_empty() {
            fail!(BadRequest, "`messages` is empty; send at least one");
        }
        let parts = request
            .messages
            .iter()
            .flat_map(|message| if let Some(Content::Parts(parts)) = &message.content { &parts[..] } else { &[] });
        let total: usize = parts.map(picture_count).sum();
        let pictures_omitted = if keep_last == 0 { 0 } else { total.saturating_sub(keep_last) };
        if total - pictures_omitted > max_pictures {
            fail!(
                ContextExceeded,
                "the conversation has {total} images, and `max_chat_images` is {max_pictures}; send fewer, or set `keep_last_images`"
            );
        }

        let (mut pictures, mut to_omit) = (Vec::new(), pictures_omitted);
        let mut convert = |part: Part| -> Result<Vec<Value>> {
            let omitted = to_omit.min(picture_count(&part));
            to_omit -= omitted;
            Ok(match part {
                Part::Text { text } => vec![json!({ "type": "text", "text": text })],
                _ if omitted == picture_count(&part) && omitted > 0 => Vec::new(),
                part => {
                    let kept = pictures_of(part, library)?.split_off(omitted);
                    let placeholders = vec![json!({ "type": "image" }); kept.len()];
                    pictures.extend(kept);
                    placeholders
                }
            })
        };
        let messages = request.messages.into_iter().map(
            |Message { role, content, reasoning_content, tool_calls, tool_call_id }| {
                let content = match content {
                    None => json!(""),
                    Some(Content::Text(text)) => json!(text),
                    Some(Content::Parts(parts)) => {
                        json!(parts.into_iter().map(&mut convert).collect::<Result<Vec<_>>>()?.concat())
                    }
                };
                let mut message = message(
                    role,
                    content,
                    reasoning_content.as_deref().unwrap_or_default(),
                    &tool_calls.unwrap_or_default(),
                );
                if let Some(id) = tool_call_id {
                    message["tool_call_id"] = id.into();
                }
                Ok(message)
            },
        );
        let messages = messages.collect::<Result<_>>()?;
        let tools =
            request.tools.filter(|_| request.tool_choice.is_none_or(|choice| choice != "none")).unwrap_or_default();
        Ok(Self { messages, tools, pictures, pictures_omitted, reasoning_effort: request.reasoning_effort })
    }
}

/// A reply, as a client sends it back.
pub fn replayed(reply: &Reply) -> Value {
    message(Speaker::Assistant, json!(reply.content), &reply.reasoning, &reply.tool_calls)
}

fn message(role: Speaker, content: Value, reasoning: &str, tool_calls: &[ToolCall]) -> Value {
    // Text-only templates take a string. `omissions` makes parts of it for those that do not.
    let texts =
        content.as_array().and_then(|parts| parts.iter().map(|part| part["text"].as_str()).collect::<Option<String>>());
    let mut message = json!({ "role": role, "content": texts.map_or(content, Value::from) });
    if !reasoning.is_empty() {
        message["reasoning_content"] = reasoning.into();
    }
    if !tool_calls.is_empty() {
        // Templates take arguments as an object, so a client's way of spacing them does not matter.
        let call = |call: &ToolCall| {
            let arguments =
                serde_json::from_str(&call.function.arguments).unwrap_or_else(|_| json!(call.function.arguments));
            json!({ "id": call.id, "type": call.kind, "function": { "name": call.function.name, "arguments": arguments } })
        };
        message["tool_calls"] = tool_calls.iter().map(call).collect();
    }
    message
}

fn picture_count(part: &Part) -> usize {
    match part {
        Part::Text { .. } => 0,
        Part::ImageUrl { .. } | Part::Frame { .. } | Part::Photo(_) => 1,
        Part::Clip { frames, .. } => frames.unwrap_or(DEFAULT_CLIP_FRAMES).min(MAX_CLIP_FRAMES) as usize,
    }
}

/// As many as `picture_count` says.
fn pictures_of(part: Part, library: &Library) -> Result<Vec<PictureKey>> {
    let key = |origin, detail: Option<Detail>| PictureKey {
        origin,
        is_tiled: matches!(detail, Some(Detail::High | Detail::Original)),
    };
    let find = |id: &str, frame| {
        let media = library.find(id)?;
        library.source(&media).and(media.check_frame(frame)).map(|()| media)
    };
    Ok(match part {
        Part::Text { .. } => Vec::new(),
        Part::ImageUrl { image_url } => {
            let Some((_, encoded)) = image_url.url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"))
            else {
                fail!(BadRequest, "an image must be a base64 data URL; this server fetches no remote URLs")
            };
            let compact: Vec<u8> = encoded.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
            let bytes = BASE64_STANDARD
                .decode(compact)
                .map_err(|error| Code::BadRequest.because(format!("an image's base64 is damaged: {error}")))?;
            vec![key(ImageId::Inline(bytes.into()), image_url.detail)]
        }
        Part::Photo(bytes) => vec![key(ImageId::Inline(bytes), None)],
        Part::Frame { media, frame, detail, bounds, rle } => {
            let media = find(&media, frame)?;
            vec![key(ImageId::Frame { focus: Focus::checked(bounds, rle, &media)?, media: media.key(), frame }, detail)]
        }
        Part::Clip { media, first, last, frames } => {
            let (media, count) = (find(&media, last.unwrap_or(0))?, frames.unwrap_or(DEFAULT_CLIP_FRAMES));
            let (first, last) = (first.unwrap_or(0), last.unwrap_or(media.frames - 1));
            if first > last || !(1..=MAX_CLIP_FRAMES).contains(&count) {
                fail!(BadRequest, "a clip needs `first` up to `last`, and 1 to {MAX_CLIP_FRAMES} `frames`");
            }
            let share = |sample| if count == 1 { 0.5 } else { f64::from(sample) / f64::from(count - 1) };
            let frame = |sample| first + (f64::from(last - first) * share(sample)).round() as u32;
            (0..count)
                .map(|sample| key(ImageId::Frame { media: media.key(), frame: frame(sample), focus: None }, None))
                .collect()
        }
    })
}
