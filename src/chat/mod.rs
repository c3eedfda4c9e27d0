//! Vision-language chat: one engine behind both the socket and the OpenAI endpoint.
//!
//! Messages are rendered by the checkpoint's template into a transcript of `Piece`s, which become
//! the `PromptToken`s that the model reads. Pictures, KV state and the tokens of earlier replies are reused.

mod engine;
mod images;
mod loops;
mod messages;
mod model;
mod omissions;
mod options;
mod prefixes;
mod reply;
mod sampling;
mod template;
mod tiling;
mod vocabulary;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::engine::{Engine, Generation, Progress};
use self::images::{Encoded, Images};
use self::messages::Conversation;
pub use self::model::ChatModel;
use self::options::Options;
use self::prefixes::{Bridge, Prefixes};
pub use self::reply::Delta;
use self::reply::{Reply, ReplyParser};
pub use self::sampling::Sampler;
use self::vocabulary::Piece;
use crate::error::{Code, Result, blocking, fail};
use crate::library::Library;
use crate::protocol::{ChatDone, ChatRequest, FinishReason, PromptTokensDetails, Usage};
use crate::runtime::{ModelPool, Scheduler};
use crate::settings::Settings;

pub struct Chat {
    pub model_name: String,
    models: Arc<ModelPool>,
    scheduler: Arc<Scheduler>,
    images: Images,
    prefixes: Arc<Mutex<Prefixes>>,
    engine: Engine,
    context_tokens: usize,
    max_images: usize,
    keep_last_images: usize,
}

/// What `complete` reports, in order.
pub enum Event {
    /// The request is valid, and its pictures are encoded.
    Accepted,
    Delta(Delta),
}

impl Chat {
    pub fn new(
        settings: &Settings,
        library: Arc<Library>,
        models: Arc<ModelPool>,
        scheduler: Arc<Scheduler>,
    ) -> Result<Self> {
        Ok(Self {
            model_name: settings.chat_model.clone(),
            images: Images::new(settings, library, scheduler.clone()),
            prefixes: Arc::new(Mutex::new(Prefixes::new(settings.prefix_cache_mb.bytes()))),
            engine: Engine::start(scheduler.clone())?,
            models,
            scheduler,
            context_tokens: settings.chat_context_tokens.get(),
            max_images: settings.max_chat_images.get(),
            keep_last_images: settings.keep_last_images.into(),
        })
    }

    /// Dropping the future stops the work.
    pub async fn complete(&self, request: ChatRequest, emit: impl FnMut(Event)) -> Result<ChatDone> {
        self.complete_with(request, None, emit).await
    }

    /// As `complete`, for a question that has no follow-up, and so must not push conversations out of the cache.
    pub async fn complete_once(&self, request: ChatRequest, emit: impl FnMut(Event)) -> Result<ChatDone> {
        self.answer(request, None, false, emit).await
    }

    /// As `complete`, with `sampler` in place of the one that the request describes.
    pub async fn complete_with(
        &self,
        request: ChatRequest,
        sampler: Option<Sampler>,
        emit: impl FnMut(Event),
    ) -> Result<ChatDone> {
        self.answer(request, sampler, true, emit).await
    }

    async fn answer(
        &self,
        request: ChatRequest,
        sampler: Option<Sampler>,
        is_remembered: bool,
        mut emit: impl FnMut(Event),
    ) -> Result<ChatDone> {
        let _admission = self.scheduler.admit()?;
        let options = Options::of(&request)?;
        let (library, keep_last, max_images) = (self.images.library.clone(), self.keep_last_images, self.max_images);
        let conversation =
            Arc::new(blocking(move || Conversation::of(request, &library, keep_last, max_images)).await?);
        let stamp = self.models.stamp(&self.model_name);
        let model = self.models.get_stamped::<ChatModel>(&stamp).await?;
        let context_tokens = self.context_tokens.min(model.network.context_tokens);

        // Checked with one tile for each picture first, so that a hopeless prompt encodes nothing.
        let (draft_model, draft) = (model.clone(), conversation.clone());
        let (transcript, mut least_tokens) = blocking(move || {
            let transcript = draft_model.render(&draft, context_tokens)?;
            let smallest = draft_model
                .with_pictures(&transcript, &draft.pictures.iter().map(|_| Arc::default()).collect::<Vec<_>>());
            let least_tokens = draft_model.slots(&smallest)?.len();
            check_fits(least_tokens, context_tokens).map(|()| (transcript, least_tokens))
        })
        .await?;
        let (mut pictures, mut images_encoded) = (Vec::new(), 0);
        for picture in &conversation.pictures {
            let encoded = self.images.encode(&model, &stamp, picture, &mut images_encoded).await?;
            least_tokens += encoded.rows.len() - model.network.tile_tokens;
            check_fits(least_tokens, context_tokens)?;
            pictures.push(encoded);
        }

        let pieces = model.with_pictures(&transcript, &pictures);
        let parser = ReplyParser::new(
            model.template.dialect(&conversation),
            model.opens_reasoning(&pieces),
            options.stop.clone(),
        );
        let (resume_model, resume_stamp, prefixes) = (model.clone(), stamp.clone(), self.prefixes.clone());
        let resumed =
            blocking(move || Prefixes::resume(&prefixes, &resume_stamp, &pieces, |rest| resume_model.slots(rest)))
                .await?;
        let (prompt_tokens, cached_tokens, mut bridges) =
            (resumed.slots.len(), resumed.state.tokens(), resumed.bridges);
        check_fits(prompt_tokens, context_tokens)?;
        emit(Event::Accepted);

        let sampler = sampler.unwrap_or_else(|| {
            let sampler = sampling::sampler(&options);
            if options.allows_loops { sampler } else { loops::ending_loops(sampler, model.clone()) }
        });
        let cancel = CancellationToken::new();
        let _stop_on_drop = cancel.clone().drop_guard();
        let progress = self.engine.submit(Generation {
            model: model.clone(),
            slots: resumed.slots,
            state: resumed.state,
            pictures: pictures.clone(),
            sampler,
            parser,
            tokens_left: options.max_tokens.min(context_tokens - prompt_tokens),
            cancel,
        });
        let finished = loop {
            match progress
                .recv_async()
                .await
                .map_err(|_| Code::Internal.because("the chat engine stopped unexpectedly"))?
            {
                Progress::Delta(delta) => emit(Event::Delta(delta)),
                Progress::Finished(finished) => break (*finished)?,
            }
        };

        let (completion_tokens, reply) = (finished.slots.len() - prompt_tokens, finished.reply);
        let done = ChatDone {
            finish_reason: if finished.reason == FinishReason::Stop && !reply.tool_calls.is_empty() {
                FinishReason::ToolCalls
            } else {
                finished.reason
            },
            usage: Usage {
                prompt_tokens,
                completion_tokens,
                total_tokens: finished.slots.len(),
                prompt_tokens_details: PromptTokensDetails { cached_tokens },
            },
            images_encoded,
            images_omitted: conversation.pictures_omitted,
            tool_calls: reply.tool_calls.clone(),
        };
        if !is_remembered {
            return Ok(done);
        }
        let prefixes = self.prefixes.clone();
        blocking(move || {
            bridges.extend(bridge(&model, &conversation, &reply, &pictures, &finished.slots));
            prefixes.lock().remember(stamp, finished.slots, finished.state, bridges);
            Ok(done)
        })
        .await
    }
}

/// How a faithful replay of this turn will be recognized. `None` if the reply was cut inside something.
fn bridge(
    model: &ChatModel,
    conversation: &Conversation,
    reply: &Reply,
    pictures: &[Arc<Encoded>],
    slots: &[vocabulary::PromptToken],
) -> Option<Bridge> {
    let replayed = model.with_pictures(&model.render_replay(conversation, reply).filter(|_| reply.is_whole)?, pictures);
    let Some(&Piece::Special(end)) = replayed.last() else { return None };
    let was_cut = !matches!(slots.last(), Some(vocabulary::PromptToken::Token(last)) if model.ends_turn(*last));
    Some(Bridge { replayed: replayed.into(), slots: slots.len(), missing_end: was_cut.then_some(end) })
}

fn check_fits(prompt_tokens: usize, context_tokens: usize) -> Result<()> {
    if prompt_tokens >= context_tokens {
        fail!(
            ContextExceeded,
            "the prompt has at least {prompt_tokens} tokens, which leaves no room in `chat_context_tokens` ({context_tokens}); shorten it, or set `keep_last_images`"
        );
    }
    Ok(())
}
