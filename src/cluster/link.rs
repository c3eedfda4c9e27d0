//! The connection to NATS, and calls to the server over it. No error from here holds the URL's credentials.

use std::fmt::Display;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use async_nats::{Client, ConnectOptions, StatusCode, Subject};
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::calls::Call;
use super::parts::{Joiner, split};
use crate::error::{Code, Error, Result, fail};
use crate::settings::Settings;
use crate::urls;

const CALL_TIMEOUT: Duration = Duration::from_secs(5);
const RECONNECT_DELAY: Duration = Duration::from_millis(250);
/// Nothing else notices a NATS server that vanishes without closing its connections.
const PING_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Link {
    pub(super) client: Client,
    pub(super) name: String,
    nats_host: String,
}

/// Trouble on the way, which may pass, is always `overloaded`.
pub(super) fn unreachable(cause: impl Display) -> Error {
    Code::Overloaded.because(format!("the server cannot be reached over NATS ({cause}); try again shortly"))
}

impl Link {
    /// Once connected, it reconnects by itself for ever.
    pub async fn connect(settings: &Settings, role: &str) -> Result<Self> {
        let name = settings.cluster_name.clone();
        if name.is_empty()
            || !name.chars().all(|character| character.is_ascii_alphanumeric() || "-_".contains(character))
        {
            fail!(BadRequest, "`cluster_name` holds only letters, digits, - and _");
        }
        let Some(url) = urls::parse(&settings.nats, &["nats", "tls"]) else {
            fail!(
                BadRequest,
                "give --nats a URL like nats://HOST:4222, or tls://USER:PASSWORD@HOST:4222 with the password percent-encoded"
            )
        };
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut options = ConnectOptions::new()
            .name(format!("framewire {role}"))
            .ping_interval(PING_INTERVAL)
            .reconnect_delay_callback(|attempts| RECONNECT_DELAY * attempts.saturating_sub(1).min(4) as u32);
        options = match (url.username(), url.password()) {
            ("", None) => options,
            (token, None) => options.token(decoded(token)),
            (user, Some(password)) => options.user_and_password(decoded(user), decoded(password)),
        };
        if !settings.nats_credentials_file.as_os_str().is_empty() {
            let unreadable = |error| Error::from(error).during("`nats_credentials_file`");
            options = options.credentials_file(&settings.nats_credentials_file).await.map_err(unreadable)?;
        }
        if !settings.nats_ca_file.as_os_str().is_empty() {
            options = options.add_root_certificates(settings.nats_ca_file.clone()).require_tls(true);
        }
        let address = urls::origin(&url);
        match options.connect(&address).await {
            Ok(client) => Ok(Self { client, name, nats_host: url.host_str().unwrap_or_default().to_owned() }),
            Err(error) => fail!(Conflict, "cannot connect to NATS at {address}: {error}"),
        }
    }

    /// Puts the NATS server's address in place of an unspecified host. It blocks.
    pub(super) fn reachable(&self, url: String) -> Result<String> {
        let Some(path) = ["http://0.0.0.0", "http://[::]"].iter().find_map(|unspecified| url.strip_prefix(unspecified))
        else {
            return Ok(url);
        };
        let address = format!("{}:0", self.nats_host)
            .to_socket_addrs()?
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or_else(|| unreachable("its name has no address"))?;
        Ok(format!("http://{}{path}", address.to_string().trim_end_matches(":0")))
    }

    pub(super) fn subject(&self, rest: impl Display) -> Subject {
        format!("{}.{rest}", self.name).into()
    }

    /// In hexadecimal, since a topic's name may hold dots, spaces and wildcards.
    pub(super) fn topic_subject(&self, topic: &str) -> Subject {
        self.subject(format_args!("topics.x{}", hex::encode(topic)))
    }

    pub(super) async fn send(
        &self,
        subject: Subject,
        reply_to: Option<Subject>,
        message: &impl Serialize,
    ) -> Result<()> {
        for (place, part) in
            split(&rmp_serde::to_vec_named(message)?, self.client.server_info().max_payload).enumerate()
        {
            // One part at a time, so that a long message neither times out nor holds up short ones.
            if place > 0 {
                patiently(self.client.flush()).await?.map_err(unreachable)?;
            }
            match reply_to.clone() {
                Some(reply_to) => patiently(self.client.publish_with_reply(subject.clone(), reply_to, part)).await?,
                None => patiently(self.client.publish(subject.clone(), part)).await?,
            }
            .map_err(unreachable)?;
        }
        Ok(())
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        if self.client.connection_state() != async_nats::connection::State::Connected {
            return Err(unreachable("NATS is down"));
        }
        let inbox = Subject::from(self.client.new_inbox());
        let mut parts = patiently(self.client.subscribe(inbox.clone())).await?.map_err(unreachable)?;
        self.send(self.subject("calls"), Some(inbox), call).await?;
        let mut joiner = Joiner::default();
        loop {
            let part = patiently(parts.next()).await?.filter(|part| part.status != Some(StatusCode::NO_RESPONDERS));
            if let Some(whole) = joiner.push(&part.ok_or_else(|| unreachable("it is not connected"))?.payload) {
                return rmp_serde::from_slice(&whole).map_err(other_version)?;
            }
        }
    }
}

pub(super) fn other_version(error: rmp_serde::decode::Error) -> Error {
    Code::Conflict
        .because(format!("a message over NATS cannot be read ({error}); run one version of Framewire everywhere"))
}

async fn patiently<T>(step: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(CALL_TIMEOUT, step).await.map_err(|_| unreachable("no answer came"))
}
