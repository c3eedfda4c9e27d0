//! HTTP calls to a `Server`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::Server;

const TIMEOUT: Duration = Duration::from_secs(600);

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    headers: HeaderMap,
}

impl Response {
    /// Empty where the header is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn json(&self) -> Result<Value> {
        Ok(serde_json::from_slice(&self.body)?)
    }

    pub fn successful(self) -> Result<Self> {
        ensure!(self.status / 100 == 2, "status {}: {}", self.status, String::from_utf8_lossy(&self.body));
        Ok(self)
    }
}

impl Server {
    pub fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl ureq::AsSendBody,
    ) -> Result<Response> {
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(TIMEOUT))
            .build()
            .new_agent();
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, mut body) = agent.run(request.body(body)?)?.into_parts();
        Ok(Response {
            status: head.status.as_u16(),
            body: body.with_config().limit(u64::MAX).read_to_vec()?,
            headers: head.headers,
        })
    }

    pub fn get(&self, path: &str) -> Result<Response> {
        self.request("GET", path, &[], ())
    }

    pub fn get_json(&self, path: &str) -> Result<Value> {
        self.get(path)?.successful()?.json()
    }

    pub fn send_json(&self, method: &str, path: &str, body: &Value) -> Result<Response> {
        self.request(method, path, &[("content-type", "application/json")], body.to_string())
    }

    /// Returns the new media's id and its whole description.
    pub fn upload(&self, file: &Path) -> Result<(String, Value)> {
        let media =
            self.request("POST", "/v1/media?name=clip", &[], std::fs::File::open(file)?)?.successful()?.json()?;
        Ok((media["id"].as_str().unwrap_or_default().to_owned(), media))
    }
}
