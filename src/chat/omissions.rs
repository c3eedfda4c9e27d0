//! Keeps a chat template from leaving a message out without a word.
//!
//! Some templates take a message's text only as a string, and some only as a list of parts. Given the
//! other form, or a role that they do not know, they write nothing.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::error::{Result, fail};

/// What `render` makes of the messages in a form of which it shows every text.
pub fn render_all(mut messages: Vec<Value>, render: &dyn Fn(&[Value]) -> Result<String>) -> Result<String> {
    let omitted_as_sent = omitted(&messages, render);
    if omitted_as_sent.as_ref().is_ok_and(Vec::is_empty) {
        return render(&messages);
    }
    for place in omitted_as_sent.clone().unwrap_or_else(|_| (0..messages.len()).collect()) {
        let content = &mut messages[place]["content"];
        if content.is_string() {
            *content = json!([{ "type": "text", "text": content.take() }]);
        }
    }
    // If the template refuses parts, that is not the client's mistake.
    if let Some(&place) = omitted(&messages, render).or(omitted_as_sent)?.first() {
        fail!(
            BadRequest,
            "this model's chat template leaves out text of `messages[{place}]`, whose role is {}; put it in a user message",
            messages[place]["role"]
        );
    }
    render(&messages)
}

/// The places of the messages that lose text. A template may trim or escape text, so a trial
/// rendering looks for a numbered mark at the end of each.
fn omitted(messages: &[Value], render: &dyn Fn(&[Value]) -> Result<String>) -> Result<Vec<usize>> {
    let mark = format!("@{}@", fastrand::u64(..));
    let (mut marked, mut places) = (messages.to_vec(), Vec::new());
    for (place, message) in marked.iter_mut().enumerate() {
        let texts: Vec<&mut Value> = match &mut message["content"] {
            Value::Array(parts) => parts.iter_mut().filter_map(|part| part.get_mut("text")).collect(),
            text => vec![text],
        };
        for text in texts {
            if let Value::String(text) = text
                && !text.is_empty()
            {
                *text = format!("{text}{mark}{}.", places.len());
                places.push(place);
            }
        }
    }
    let rendered = render(&marked)?;
    let shown: HashSet<usize> =
        rendered.split(mark.as_str()).skip(1).filter_map(|rest| rest.split_once('.')?.0.parse().ok()).collect();
    Ok(places.into_iter().enumerate().filter(|(number, _)| !shown.contains(number)).map(|(_, place)| place).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::template::Template;

    /// `body` is what the template writes for each message `m`.
    fn render(body: &str) -> Result<String> {
        let source = ["{% for m in messages %}", body, ";{% endfor %}"].concat();
        let parts = json!([{ "type": "text", "text": "b" }, { "type": "text", "text": "c" }]);
        let messages = vec![json!({ "role": "system", "content": " a " }), json!({ "role": "user", "content": parts })];
        Template::new(source, json!({}))?.render(messages, json!([]), None)
    }

    #[test]
    fn each_message_gets_the_form_that_the_template_shows() {
        let parts = "{% for part in m.content %}{{ part.text }}{% endfor %}";
        assert_eq!(render(parts).unwrap(), " a ;bc;");
        let by_role = ["{% if m.role == 'system' %}{{ m.content | trim }}{% else %}", parts, "{% endif %}"].concat();
        assert_eq!(render(&by_role).unwrap(), "a;bc;");
        let strict = ["{% if m.content is string %}{{ raise_exception('no') }}{% endif %}", parts].concat();
        assert_eq!(render(&strict).unwrap(), " a ;bc;");
    }

    #[test]
    fn a_message_that_no_form_saves_is_refused() {
        for (body, cause) in [
            ("{% if m.role == 'user' %}{{ m.content }}{% endif %}", "`messages[0]`, whose role is \"system\""),
            ("{{ m.content[0].text }}", "`messages[1]`"),
            ("{{ raise_exception('roles must alternate') }}", "roles must alternate"),
        ] {
            let message = render(body).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
