//! Chat requests and replies, in the shapes of OpenAI's API. Fields that it has and this lacks are
//! ignored, unless ignoring them would change the answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Rle;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct ChatRequest {
    pub messages: Vec<Message>,
    pub max_tokens: Option<usize>,
    pub max_completion_tokens: Option<usize>,
    pub temperature: Option<f32>,
    pub top_p: Option<f32>,
    pub top_k: Option<usize>,
    pub seed: Option<i64>,
    pub stop: Option<Stop>,
    /// Lets an answer go on repeating itself. OpenAI's API lacks this.
    pub allow_loops: Option<bool>,
    pub tools: Option<Vec<Value>>,
    pub tool_choice: Option<Value>,
    pub reasoning_effort: Option<String>,
    pub stream: Option<bool>,
    pub stream_options: Option<StreamOptions>,
    pub n: Option<u32>,
    pub logprobs: Option<bool>,
    pub frequency_penalty: Option<f32>,
    pub presence_penalty: Option<f32>,
    pub logit_bias: Option<serde_json::Map<String, Value>>,
    pub response_format: Option<Value>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a string or a list of strings")]
pub enum Stop {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct StreamOptions {
    pub include_usage: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Message {
    pub role: Speaker,
    pub content: Option<Content>,
    pub reasoning_content: Option<String>,
    pub tool_calls: Option<Vec<ToolCall>>,
    pub tool_call_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a string, or a list of parts of type text {text}, image_url {image_url: {url}}, frame {media, frame} or clip {media, first, last}"
)]
pub enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
    },
    ImageUrl {
        image_url: ImageUrl,
    },
    /// With `box` or `rle`, only that part of the frame.
    Frame {
        media: String,
        frame: u32,
        detail: Option<Detail>,
        #[serde(rename = "box")]
        bounds: Option<[f32; 4]>,
        rle: Option<Rle>,
    },
    /// `frames` pictures, evenly spaced from `first` to `last`.
    Clip {
        media: String,
        first: Option<u32>,
        last: Option<u32>,
        frames: Option<u32>,
    },
    /// An image file's bytes, in the server's own requests.
    #[serde(skip)]
    Photo(bytes::Bytes),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ImageUrl {
    pub url: String,
    pub detail: Option<Detail>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    Auto,
    Low,
    High,
    Original,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    pub id: String,
    #[serde(rename = "type", default)]
    pub kind: ToolKind,
    pub function: FunctionCall,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    #[default]
    Function,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FunctionCall {
    pub name: String,
    /// JSON, as text.
    pub arguments: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FinishReason {
    Stop,
    Length,
    ToolCalls,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Usage {
    pub prompt_tokens: usize,
    pub completion_tokens: usize,
    pub total_tokens: usize,
    pub prompt_tokens_details: PromptTokensDetails,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PromptTokensDetails {
    pub cached_tokens: usize,
}

/// How a reply ended.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChatDone {
    pub finish_reason: FinishReason,
    pub usage: Usage,
    /// By this request. The others came from the cache.
    pub images_encoded: usize,
    pub images_omitted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
}
