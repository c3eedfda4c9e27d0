//! A request's sampling options, checked.

use crate::error::{Result, fail};
use crate::protocol::{ChatRequest, Stop};

const MAX_STOP_STRINGS: usize = 16;
const MAX_STOP_BYTES: usize = 256;

#[derive(Default)]
pub struct Options {
    pub max_tokens: usize,
    pub temperature: f32,
    pub top_p: f32,
    /// Zero is no limit.
    pub top_k: usize,
    pub frequency_penalty: f32,
    pub presence_penalty: f32,
    pub allows_loops: bool,
    pub seed: Option<u64>,
    pub stop: Vec<String>,
}

impl Options {
    pub fn of(request: &ChatRequest) -> Result<Self> {
        let options = Self {
            max_tokens: request.max_completion_tokens.or(request.max_tokens).unwrap_or(usize::MAX),
            // Small models wander when sampled, and the checkpoint's own default is greedy.
            temperature: request.temperature.unwrap_or(0.0),
            top_p: request.top_p.unwrap_or(1.0),
            top_k: request.top_k.unwrap_or(0),
            frequency_penalty: request.frequency_penalty.unwrap_or(0.0),
            presence_penalty: request.presence_penalty.unwrap_or(0.0),
            allows_loops: request.allow_loops == Some(true),
            seed: request.seed.map(i64::cast_unsigned),
            stop: match request.stop.clone() {
                None => Vec::new(),
                Some(Stop::One(text)) => vec![text],
                Some(Stop::Several(texts)) => texts,
            },
        };
        let problems = [
            (options.max_tokens == 0, "`max_tokens` must be 1 or more"),
            (!(0.0..=2.0).contains(&options.temperature), "`temperature` must be 0 to 2"),
            (!(0.0..=1.0).contains(&options.top_p), "`top_p` must be 0 to 1"),
            (request.n.is_some_and(|n| n != 1), "`n` must be 1; send one request for each answer"),
            (request.logprobs == Some(true), "`logprobs` is not supported"),
            (!(-2.0..=2.0).contains(&options.frequency_penalty), "`frequency_penalty` must be -2 to 2"),
            (!(-2.0..=2.0).contains(&options.presence_penalty), "`presence_penalty` must be -2 to 2"),
            (request.logit_bias.as_ref().is_some_and(|biases| !biases.is_empty()), "`logit_bias` is not supported"),
            (
                request.response_format.as_ref().is_some_and(|format| format["type"] != "text"),
                "`response_format` must be text",
            ),
            (
                request.tool_choice.as_ref().is_some_and(|choice| choice != "auto" && choice != "none"),
                "`tool_choice` must be \"auto\" or \"none\"",
            ),
        ];
        if let Some((_, problem)) = problems.iter().find(|(applies, _)| *applies) {
            fail!(BadRequest, "{problem}");
        }
        if options.stop.len() > MAX_STOP_STRINGS
            || options.stop.iter().any(|text| !(1..=MAX_STOP_BYTES).contains(&text.len()))
        {
            fail!(BadRequest, "`stop` takes up to {MAX_STOP_STRINGS} strings of 1 to {MAX_STOP_BYTES} bytes");
        }
        Ok(options)
    }
}
