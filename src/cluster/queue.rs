//! The JetStream work queue. A message only names a part: its worker asks the server for the rest.

use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::stream::{Config, RetentionPolicy, Stream};
use async_nats::jetstream::{self, Context, Message};
use futures_util::StreamExt;

use super::calls::PartId;
use super::link::{Link, unreachable};
use crate::error::{Code, Result};
use crate::jobs::JobKind;

/// A part goes to another worker when its own has been silent for this long.
const LEASE: Duration = Duration::from_secs(6);
const PULL_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Queue {
    link: Link,
    context: Context,
}

impl Queue {
    pub fn new(link: Link) -> Self {
        Self { context: jetstream::new(link.client.clone()), link }
    }

    /// Made on every use, since NATS may have restarted without its store.
    pub async fn stream(&self) -> Result<Stream> {
        let config = Config {
            name: format!("{}-tasks", self.link.name),
            subjects: vec![self.link.subject("tasks.>").to_string()],
            retention: RetentionPolicy::WorkQueue,
            ..Config::default()
        };
        let absent = |error| {
            Code::Conflict.because(format!("the work queue cannot be opened ({error}); start nats-server with -js"))
        };
        self.context.get_or_create_stream(config).await.map_err(absent)
    }

    /// Adds the parts that are not in the queue already.
    pub async fn offer(&self, kind: JobKind, run: &str, parts: &[u32]) -> Result<()> {
        self.stream().await?;
        let mut only_if_absent = HeaderMap::new();
        only_if_absent.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, "0");
        for &number in parts {
            let subject = self.link.subject(format_args!("tasks.{kind:?}.{run}.{number}"));
            let part = rmp_serde::to_vec(&PartId { run: run.to_owned(), number })?;
            let stored = self
                .context
                .publish_with_headers(subject, only_if_absent.clone(), part.into())
                .await
                .map_err(unreachable)?;
            // It is refused where the part is there, and one that was lost is offered again later.
            drop(stored.await);
        }
        Ok(())
    }

    pub async fn withdraw(&self, kind: JobKind, run: &str) -> Result<()> {
        let parts = self.link.subject(format_args!("tasks.{kind:?}.{run}.*"));
        self.stream().await?.purge().filter(parts.as_str()).await.map(drop).map_err(unreachable)
    }

    /// The next part of this kind, if one comes soon. Each kind has its own consumer, so that a
    /// propagation does not wait behind an analysis's segments.
    pub async fn take(&self, kind: JobKind) -> Result<Option<Message>> {
        let name = format!("{kind:?}");
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: self.link.subject(format_args!("tasks.{kind:?}.>")).to_string(),
            ack_policy: AckPolicy::Explicit,
            ack_wait: LEASE,
            ..pull::Config::default()
        };
        let consumer = self.stream().await?.get_or_create_consumer(&name, config).await.map_err(unreachable)?;
        let mut batch = consumer.batch().max_messages(1).expires(PULL_WAIT).messages().await.map_err(unreachable)?;
        batch.next().await.transpose().map_err(unreachable)
    }
}
