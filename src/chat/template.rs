//! The checkpoint's chat template, rendered as `transformers` renders it.

use std::io;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, ErrorKind};
use serde::Serialize;
use serde_json::{Value, json};

use super::messages::Conversation;
use super::omissions;
use super::reply::{Dialect, TOOL_CALL_OPEN};
use crate::error::{Code, Result, fail};

pub struct Template {
    environment: Environment<'static>,
    /// `bos_token` and the like.
    special_tokens: Value,
    has_tools: bool,
    has_reasoning: bool,
}

impl Template {
    pub fn new(source: String, special_tokens: Value) -> Result<Self> {
        let invalid = |error| Code::Internal.because(format!("the chat template is not valid: {error}"));
        let (has_tools, has_reasoning) =
            (source.contains("tools") && source.contains(TOOL_CALL_OPEN), source.contains("reasoning_content"));
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(invalid)?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_filter("tojson", python_json);
        environment.add_template_owned("chat", source).map_err(invalid)?;
        Ok(Self { environment, special_tokens, has_tools, has_reasoning })
    }

    /// A model need not call the tools that it is offered, so one that cannot is not told of them.
    pub fn tools<'a>(&self, conversation: &'a Conversation) -> &'a [Value] {
        if self.has_tools { &conversation.tools[..] } else { &[] }
    }

    pub fn dialect(&self, conversation: &Conversation) -> Dialect {
        Dialect { has_reasoning: self.has_reasoning, has_tools: !self.tools(conversation).is_empty() }
    }

    /// Fails if the template would silently drop part of the conversation.
    pub fn check(&self, conversation: &Conversation) -> Result<()> {
        let any = |test: fn(&Value) -> bool| conversation.messages.iter().any(test);
        if !self.has_tools && any(|message| message["role"] == "tool" || !message["tool_calls"].is_null()) {
            fail!(BadRequest, "this model's chat template has no tools; leave out `tool_calls` and tool messages");
        }
        let wants_reasoning = conversation.reasoning_effort.as_ref().is_some_and(|effort| effort != "none");
        if !self.has_reasoning && (wants_reasoning || any(|message| !message["reasoning_content"].is_null())) {
            fail!(
                BadRequest,
                "this model's chat template has no reasoning; leave out `reasoning_content` and `reasoning_effort`"
            );
        }
        Ok(())
    }

    /// Fails rather than leave out a message's text.
    pub fn render(&self, messages: Vec<Value>, tools: Value, reasoning_effort: Option<&str>) -> Result<String> {
        let mut context = self.special_tokens.clone();
        context["add_generation_prompt"] = json!(true);
        context["enable_thinking"] = json!(reasoning_effort != Some("none"));
        context["tools"] = if tools == json!([]) { Value::Null } else { tools };
        omissions::render_all(messages, &|messages: &[Value]| self.fill(context.clone(), messages))
    }

    fn fill(&self, mut context: Value, messages: &[Value]) -> Result<String> {
        context["messages"] = json!(messages);
        let rendered = self.environment.get_template("chat").and_then(|template| template.render(Serde(&context)));
        rendered.map_err(|error| {
            Code::BadRequest.because(format!("the model's chat template refused the messages: {error}"))
        })
    }
}

/// As Python's `json.dumps` spaces it. The built-in filter also escapes HTML, which a model never saw.
fn python_json(value: minijinja::Value, _: Kwargs) -> Result<String, minijinja::Error> {
    let mut text = Vec::new();
    let written = value.serialize(&mut serde_json::Serializer::with_formatter(&mut text, Spaced));
    written.map_err(|error| minijinja::Error::new(ErrorKind::BadSerialization, error.to_string()))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

struct Spaced;

impl serde_json::ser::Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        writer.write_all(if is_first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        self.begin_array_value(writer, is_first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}
