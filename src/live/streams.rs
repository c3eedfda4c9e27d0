//! RTSP sources: their addresses, the hosts that may be pulled from, and their rows in the store.

use rusqlite::{Connection, params};
use url::Url;

use crate::error::{Code, Result, fail};
use crate::protocol::LiveSettings;
use crate::store::{Json, Store};
use crate::urls;

/// It has no `Debug` or `Display`, since it may hold a password.
#[derive(Clone)]
pub struct StreamUrl(Url);

impl StreamUrl {
    pub fn parse(text: &str) -> Result<Self> {
        urls::parse(text, &["rtsp", "rtsps"]).map(Self).ok_or_else(|| {
            Code::BadRequest.because(
                "`url` must be like rtsp://USER:PASSWORD@HOST:PORT/PATH, with any / ? # or @ in the password or path percent-encoded",
            )
        })
    }

    /// As parsed, so that FFmpeg finds the host that was checked.
    pub fn with_credentials(&self) -> &str {
        self.0.as_str()
    }

    /// Cameras take secrets as the password, in the query and anywhere in the path, so only the host is safe.
    pub fn shown(&self) -> String {
        let has_more = self.0.path().len() > 1 || self.0.query().is_some();
        urls::origin(&self.0) + if has_more { "/…" } else { "" }
    }

    fn host(&self) -> String {
        self.0.host_str().unwrap_or_default().to_lowercase()
    }

    fn port(&self) -> u16 {
        self.0.port().unwrap_or(if self.0.scheme() == "rtsps" { 322 } else { 554 })
    }
}

/// Each host, and its one port if it names one.
pub struct Hosts(Vec<(String, Option<u16>)>);

impl Hosts {
    pub fn new(entries: &[String]) -> Result<Self> {
        let parse = |entry: &String| match StreamUrl::parse(&format!("rtsp://{entry}")) {
            Ok(url) if !entry.contains(['*', '/', '@']) => Ok((url.host(), url.0.port())),
            _ => fail!(
                BadRequest,
                "each of `live_hosts` is a host in full, with or without a port, like \"192.168.1.20:554\""
            ),
        };
        entries.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn check(&self, url: &StreamUrl) -> Result<()> {
        if !self.0.iter().any(|(host, port)| *host == url.host() && port.is_none_or(|port| port == url.port())) {
            fail!(Forbidden, "the server does not pull from {}:{}; add it to `live_hosts`", url.host(), url.port());
        }
        Ok(())
    }
}

pub fn all(db: &Connection) -> Result<Vec<(String, StreamUrl, LiveSettings)>> {
    let mut statement = db.prepare("SELECT name, url, settings FROM streams")?;
    let rows = statement.query_and_then([], |row| {
        Ok((row.get(0)?, StreamUrl::parse(&row.get::<_, String>(1)?)?, row.get::<_, Json<_>>(2)?.0))
    })?;
    rows.collect()
}

/// Without `settings`, deletes it.
pub fn save(store: &Store, name: &str, url: &StreamUrl, settings: Option<&LiveSettings>) -> Result<()> {
    let Some(settings) = settings else { return store.erase("streams", name) };
    let row = params![name, url.with_credentials(), Json(settings)];
    store.write(|db| Ok(db.execute("INSERT OR REPLACE INTO streams VALUES (?, ?, ?)", row).map(drop)?))
}
