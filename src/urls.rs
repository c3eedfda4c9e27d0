//! URLs of other servers, which may hold passwords.

use url::{Position, Url};

/// `None` unless it has a host and one of `schemes`.
pub fn parse(text: &str, schemes: &[&str]) -> Option<Url> {
    let url = Url::parse(text.trim()).ok()?;
    // An @ after the host means that a password's / ? or # was taken for the host's end.
    (schemes.contains(&url.scheme()) && url.has_host() && !url[Position::BeforePath..].contains('@')).then_some(url)
}

/// The scheme, host and port, which are safe to show.
pub fn origin(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort])
}
