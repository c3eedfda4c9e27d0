//! Who a caller is: by a token, by the web app's cookie, or by a short-lived ticket.

use std::time::{Duration, Instant};

use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::protocol::Role;
use crate::settings::Settings;

pub const COOKIE: &str = "framewire_session";

/// What a request carries. It has no `Debug`, so that it cannot reach a log.
#[derive(Serialize, Deserialize)]
pub struct Presented {
    /// The `digest` of each cookie that it has, or that its bearer token would get. They cross NATS,
    /// and cannot be sent back as cookies.
    pub cookie_digests: Vec<String>,
    pub ticket: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Caller {
    /// `None` for a stranger.
    pub role: Option<Role>,
    pub has_ticket: bool,
    /// Whether the server has no token, so that everyone has the full role.
    pub is_open: bool,
}

pub struct Auth {
    digests: Vec<(Role, String)>,
    ticket_key: String,
    pub ticket_lifetime: Duration,
    started: Instant,
}

impl Auth {
    pub fn new(settings: &Settings) -> Self {
        let tokens = [(Role::Full, &settings.token), (Role::View, &settings.view_token)];
        Self {
            digests: tokens
                .iter()
                .filter(|(_, token)| !token.is_empty())
                .map(|(role, token)| (*role, digest(token)))
                .collect(),
            ticket_key: crate::ids::random(32),
            ticket_lifetime: settings.ticket_lifetime_secs.secs(),
            started: Instant::now(),
        }
    }

    pub fn identify(&self, presented: &Presented) -> Caller {
        let is_open = self.digests.is_empty();
        let by_ticket = presented.ticket.as_deref().and_then(|ticket| self.role_of_ticket(ticket));
        let by_token = presented.cookie_digests.iter().find_map(|given| {
            self.digests.iter().find(|(_, known)| are_equal(given, &digest(known))).map(|(role, _)| *role)
        });
        // A ticket goes first, so that a viewer's page stays one in a browser that also has the cookie.
        let role = if is_open { Some(Role::Full) } else { by_ticket.or(by_token) };
        Caller { role, has_ticket: by_ticket.is_some(), is_open }
    }

    pub fn cookie(&self, role: Role) -> Option<&str> {
        self.digests.iter().find(|(known, _)| *known == role).map(|(_, digest)| &**digest)
    }

    pub fn ticket(&self, role: Role) -> String {
        self.ticket_until(role, (self.started.elapsed() + self.ticket_lifetime).as_millis())
    }

    /// Signed rather than stored, so that tickets take no memory.
    fn ticket_until(&self, role: Role, expiry_ms: u128) -> String {
        format!("{expiry_ms}.{}", sign(&self.ticket_key, &format!("{role:?} {expiry_ms}")))
    }

    fn role_of_ticket(&self, ticket: &str) -> Option<Role> {
        let expiry_ms = ticket.split('.').next()?.parse().ok().filter(|ms| self.started.elapsed().as_millis() < *ms)?;
        [Role::Full, Role::View].into_iter().find(|role| are_equal(ticket, &self.ticket_until(*role, expiry_ms)))
    }
}

/// Tokens are compared by this, which hides their length. It is also the cookie, which therefore
/// outlives a restart and ends when the token changes.
pub fn digest(token: &str) -> String {
    sign(token, COOKIE)
}

fn sign(key: &str, message: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes keys of any length");
    hex::encode(mac.chain_update(message).finalize().into_bytes())
}

fn are_equal(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}
