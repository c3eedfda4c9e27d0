//! The standing question, answered about the newest frame again and again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::source::{Frame, Source};
use crate::chat::{Chat, Delta, Event};
use crate::error::{Result, blocking};
use crate::hub::Kind;
use crate::protocol::{ChatRequest, Content, LiveAnswer, LiveToken, Message, Part, Speaker};

const MAX_ANSWER_TOKENS: usize = 64;
/// An answer shares the cores with detection, so the next waits this many times as long as it took.
const REST: u32 = 2;
const SHORTEST_REST: Duration = Duration::from_secs(2);

pub async fn answer(source: &Source, chat: &Chat) {
    let mut questions = source.question.subscribe();
    loop {
        let question = questions.borrow_and_update().clone();
        tokio::select! {
            Some(()) = async { keep_asking(source, chat, &question?).await } => {}
            _ = questions.changed() => {}
        }
    }
}

async fn keep_asking(source: &Source, chat: &Chat, question: &str) -> Option<()> {
    let mut frames = source.newest.subscribe();
    loop {
        let newest = frames.borrow_and_update().clone();
        if let Some(frame) = newest {
            let (started, number) = (Instant::now(), frame.number);
            if let Err(error) = ask(source, chat, question, frame).await {
                source.warn(error, Some(number));
            }
            tokio::time::sleep((started.elapsed() * REST).max(SHORTEST_REST)).await;
        }
        frames.changed().await.ok()?;
    }
}

async fn ask(source: &Source, chat: &Chat, question: &str, frame: Arc<Frame>) -> Result<()> {
    let number = frame.number;
    let parts =
        vec![Part::Photo(blocking(move || frame.pixels.to_jpeg()).await?), Part::Text { text: question.into() }];
    let request = ChatRequest {
        messages: vec![Message {
            role: Speaker::User,
            content: Some(Content::Parts(parts)),
            reasoning_content: None,
            tool_calls: None,
            tool_call_id: None,
        }],
        max_tokens: Some(MAX_ANSWER_TOKENS),
        temperature: Some(0.0),
        ..ChatRequest::default()
    };
    let mut whole = String::new();
    let emit = |event| {
        if let Event::Delta(Delta::Content(text)) = event {
            whole += &text;
            source.publish(Kind::Token, &LiveToken { frame: number, text });
        }
    };
    chat.complete_once(request, emit).await?;
    source.publish(Kind::Answer, &LiveAnswer { frame: number, question: question.to_owned(), text: whole });
    Ok(())
}
