//! The server on NATS: it answers workers' and relays' calls.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::Subject;
use futures_util::StreamExt;

use super::calls::Call;
use super::dispatcher::Dispatcher;
use super::forwarding::Forwarding;
use super::link::{Link, other_version, unreachable};
use super::parts::Joiner;
use crate::app::App;
use crate::error::{Result, blocking, fail};
use crate::hub::Backlog;
use crate::library::MediaKey;
use crate::protocol::{Binary, Cursor, Role, Topic};
use crate::tasks::WorkerPool;

/// A call whose last part has not come by then never will.
const UNFINISHED_CALL: Duration = Duration::from_secs(60);
/// It fits one NATS message of the default size.
const DETECTOR_BLOCK_BYTES: u64 = 512 << 10;

struct Coordinator {
    app: Arc<App>,
    link: Link,
    dispatcher: Arc<Dispatcher>,
    forwarding: Arc<Forwarding>,
    /// Where workers reach this server.
    url: String,
}

/// Starts answering, and returns the workers for the server's lanes. `address` is where it listens.
pub async fn coordinate(app: Arc<App>, link: Link, mut address: SocketAddr) -> Result<Arc<dyn WorkerPool>> {
    if link.call::<()>(&Call::Ping).await.is_ok() {
        fail!(Conflict, "another server is using this NATS; stop it, or give this cluster its own `cluster_name`");
    }
    // The address that NATS sees this machine by is the likeliest to work. If that is loopback, NATS
    // runs here, and workers know this machine as its host.
    let seen_as = link.client.server_info().client_ip.parse().ok().filter(|seen_as: &IpAddr| !seen_as.is_loopback());
    address.set_ip(seen_as.filter(|_| address.ip().is_unspecified()).unwrap_or(address.ip()));
    let url = Some(app.settings.worker_url.trim_end_matches('/'))
        .filter(|url| !url.is_empty())
        .map_or(format!("http://{address}"), str::to_owned);
    let mut parts = link.client.subscribe(link.subject("calls")).await.map_err(unreachable)?;
    let (dispatcher, forwarding) =
        (Dispatcher::start(link.clone()).await?, Arc::new(Forwarding::new(link.clone(), app.hub.clone())));
    let coordinator = Arc::new(Coordinator { app, link, dispatcher: dispatcher.clone(), forwarding, url });
    tokio::spawn(async move {
        let mut unfinished = HashMap::<String, (Joiner, Instant)>::new();
        while let Some(part) = parts.next().await {
            let Some(inbox) = part.reply else { continue };
            unfinished.retain(|_, (_, since)| since.elapsed() < UNFINISHED_CALL);
            let (mut joiner, since) =
                unfinished.remove(inbox.as_str()).unwrap_or_else(|| (Joiner::default(), Instant::now()));
            match joiner.push(&part.payload) {
                Some(call) => drop(tokio::spawn(coordinator.clone().answer(call, inbox))),
                None => drop(unfinished.insert(inbox.into_string(), (joiner, since))),
            }
        }
    });
    Ok(dispatcher)
}

impl Coordinator {
    async fn sync(&self, topic: String, after: Cursor) -> Result<Backlog> {
        if !self.forwarding.is_leased(&topic) {
            let (app, topic) = (self.app.clone(), topic.clone());
            blocking(move || app.with_snapshot(Topic::parse(&topic)?, |_| Ok(()))).await?;
        }
        self.forwarding.renew(&topic).map(|()| self.app.hub.backlog(&topic, &after))
    }

    async fn answer(self: Arc<Self>, call: Vec<u8>, inbox: Subject) -> Result<()> {
        let (app, link) = (self.app.clone(), &self.link);
        match rmp_serde::from_slice(&call).map_err(other_version) {
            Err(error) => link.send(inbox, None, &Result::<()>::Err(error)).await,
            Ok(Call::Ping) => link.send(inbox, None, &Result::<_>::Ok(())).await,
            Ok(Call::Identify(presented)) => {
                link.send(inbox, None, &Result::<_>::Ok(app.auth.identify(&presented))).await
            }
            Ok(Call::Open { topic, after }) => {
                let open = move || {
                    app.with_snapshot(Topic::parse(&topic)?, |snapshot| {
                        app.hub.opening(&topic, after.as_ref(), snapshot)
                    })
                };
                link.send(inbox, None, &blocking(open).await).await
            }
            Ok(Call::Sync { topic, after }) => link.send(inbox, None, &self.sync(topic, after).await).await,
            Ok(Call::Index(media)) => link.send(inbox, None, &app.library.index_of(media).await).await,
            Ok(Call::Locate(MediaKey { id, .. })) => {
                let url = format!("{}/v1/media/{id}/content?ticket={}", self.url, app.auth.ticket(Role::View));
                link.send(inbox, None, &Result::<_>::Ok(url)).await
            }
            Ok(Call::ReadDetector { model, first_byte }) => {
                let block =
                    blocking(move || app.detectors.uploads.read(&model, first_byte, DETECTOR_BLOCK_BYTES)).await;
                link.send(inbox, None, &block.map(|block| Binary(block.into()))).await
            }
            Ok(Call::Part { part, worker, step }) => {
                link.send(inbox, None, &Result::<_>::Ok(self.dispatcher.answer(part, worker, step).await)).await
            }
        }
    }
}
