//! The standing question, answered about the newest frame again and again.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::source::{Frame, Source};
use crate::chat::{Chat, Delta, Event};
use crate::error::{Result, blocking};
use crate::hub::Kind;
use crate::protocol::{LiveAnswer, LiveToken};

const MAX_ANSWER_TOKENS: usize = 64;
/// An answer shares the cores with detection, so the next waits this many times as long as it took.
const REST: u32 = 2;
const SHORTEST_REST: Duration = Duration::from_secs(2);
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

pub async fn answer(source: &Source, chat: &Chat) {
    let question_now = || source.state.lock().settings.question.clone();
    let mut answered = None;
    loop {
        let newest = source.newest.borrow().clone();
        let Some((question, frame)) =
            question_now().zip(newest).filter(|(question, frame)| answered != Some((question.clone(), frame.serial)))
        else {
            tokio::time::sleep(CHECK_INTERVAL).await;
            continue;
        };
        answered = Some((question.clone(), frame.serial));
        let ask_and_rest = async {
            let (started, number) = (Instant::now(), frame.number);
            if let Err(error) = ask(source, chat, &question, frame).await {
                source.warn(error, Some(number));
            }
            tokio::time::sleep((started.elapsed() * REST).max(SHORTEST_REST)).await;
        };
        let changed = async {
            while question_now().as_ref() == Some(&question) {
                tokio::time::sleep(CHECK_INTERVAL).await;
            }
        };
        tokio::select! { () = ask_and_rest => {}, () = changed => answered = None }
    }
}

async fn ask(source: &Source, chat: &Chat, question: &str, frame: std::sync::Arc<Frame>) -> Result<()> {
    let number = frame.number;
    let url = blocking(move || Ok(format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(frame.shot.to_jpeg()?))))
        .await?;
    let content = json!([{ "type": "image_url", "image_url": { "url": url, "detail": "low" } }, { "type": "text", "text": question }]);
    let request = json!({ "messages": [{ "role": "user", "content": content }], "max_tokens": MAX_ANSWER_TOKENS, "temperature": 0 });
    let mut whole = String::new();
    let emit = |event| {
        if let Event::Delta(Delta::Content(text)) = event {
            whole += &text;
            source.publish(Kind::Token, &LiveToken { frame: number, text });
        }
    };
    chat.complete_once(serde_json::from_value(request)?, emit).await?;
    source.publish(Kind::Answer, &LiveAnswer { frame: number, question: question.to_owned(), text: whole });
    Ok(())
}
