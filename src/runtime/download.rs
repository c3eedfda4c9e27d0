//! Weights in the usual Hugging Face cache: checked before every use, and fetched again if wrong.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use super::catalog::{Published, PublishedFile};
use crate::error::{Code, Result, fail};

/// Failures in a row that bring no new bytes.
const MAX_FRUITLESS_ATTEMPTS: u32 = 3;
/// A connection is replaced after this long, which also ends one that has stalled.
const ATTEMPT_TIME: Duration = Duration::from_secs(300);
const CONNECT_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Intact,
    Damaged,
    Absent,
}

#[derive(Clone)]
pub struct WeightStore {
    pub cache: PathBuf,
    pub endpoint: String,
    pub is_offline: bool,
}

impl WeightStore {
    /// Follows the variables that Hugging Face's own clients do.
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| variable(name).map(PathBuf::from);
        let caches = || path("XDG_CACHE_HOME").unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"));
        let home = || path("HF_HOME").unwrap_or_else(|| caches().join("huggingface"));
        Self {
            cache: path("HF_HUB_CACHE").unwrap_or_else(|| home().join("hub")),
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            is_offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())),
        }
    }

    pub fn folder(&self, model: &Published) -> PathBuf {
        self.cache.join(format!("models--{}", model.name.replace('/', "--"))).join("snapshots").join(model.revision)
    }

    /// Whether every file is there. It does not read them.
    pub fn has(&self, model: &Published) -> bool {
        model.files.iter().all(|file| self.folder(model).join(file.name).exists())
    }

    pub fn verify(&self, model: &Published) -> Result<Condition> {
        let mut conditions = model.files.iter().map(|file| condition(&self.folder(model).join(file.name), file));
        conditions.find(|condition| !matches!(condition, Ok(Condition::Intact))).unwrap_or(Ok(Condition::Intact))
    }

    /// Returns the model's folder once every file in it is intact. While downloading, it calls
    /// `on_progress` with the bytes that are there.
    pub fn fetch(&self, model: &Published, mut on_progress: impl FnMut(u64)) -> Result<PathBuf> {
        let (folder, mut earlier_bytes) = (self.folder(model), 0);
        for file in model.files {
            let target = folder.join(file.name);
            if condition(&target, file)? != Condition::Intact {
                if self.is_offline {
                    fail!(
                        Internal,
                        "{} is missing or damaged, and HF_HUB_OFFLINE is set; run `framewire models pull` without it",
                        target.display()
                    );
                }
                fs::create_dir_all(&folder)?;
                // Another process may be fetching the same file.
                let lock = File::open(&folder)?;
                lock.lock()?;
                if condition(&target, file)? != Condition::Intact {
                    let url = format!(
                        "{}/{}/resolve/{}/{}",
                        self.endpoint.trim_end_matches('/'),
                        model.name,
                        model.revision,
                        file.name
                    );
                    download(&url, &target, file, &mut |bytes| on_progress(earlier_bytes + bytes))?;
                }
            }
            earlier_bytes += file.bytes;
        }
        Ok(folder)
    }
}

fn condition(path: &Path, expected: &PublishedFile) -> Result<Condition> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Condition::Absent),
        file => file?,
    };
    let mut digest = Sha256::new();
    io::copy(&mut io::BufReader::with_capacity(1 << 18, file), &mut digest)?;
    Ok(if hex::encode(digest.finalize()) == expected.sha256 { Condition::Intact } else { Condition::Damaged })
}

fn download(url: &str, target: &Path, expected: &PublishedFile, on_progress: &mut dyn FnMut(u64)) -> Result<()> {
    let partial_path = target.with_added_extension("incomplete");
    let mut partial = File::options().create(true).append(true).open(&partial_path)?;
    let (mut fruitless_attempts, mut most_bytes) = (0, 0);
    loop {
        let outcome = resume(url, &mut partial, expected.bytes, on_progress);
        let bytes = partial.metadata()?.len();
        let cause = match outcome {
            _ if bytes >= expected.bytes && condition(&partial_path, expected)? == Condition::Intact => {
                partial.sync_all()?;
                return Ok(fs::rename(partial_path, target)?);
            }
            Err(error) => error.to_string(),
            Ok(()) => {
                partial.set_len(0)?;
                "its checksum is wrong".to_owned()
            }
        };
        tracing::warn!(url, cause, "a download failed");
        fruitless_attempts = if bytes > most_bytes { 0 } else { fruitless_attempts + 1 };
        most_bytes = most_bytes.max(bytes);
        if fruitless_attempts == MAX_FRUITLESS_ATTEMPTS {
            return Err(Code::Internal.because(format!(
                "{url} could not be downloaded ({cause}); check the connection, or set the model to a folder"
            )));
        }
    }
}

/// It trusts the operating system's roots, and gives up on a request after `timeout`.
pub fn http_client(timeout: Duration) -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    ureq::Agent::config_builder().tls_config(tls).timeout_connect(Some(CONNECT_TIME)).timeout_global(Some(timeout))
}

/// Appends the rest of the file.
fn resume(
    url: &str,
    partial: &mut File,
    total_bytes: u64,
    on_progress: &mut dyn FnMut(u64),
) -> Result<(), ureq::Error> {
    let mut bytes = partial.metadata()?.len();
    if bytes >= total_bytes {
        return Ok(());
    }
    let agent = http_client(ATTEMPT_TIME).build().new_agent();
    let request = if bytes > 0 { agent.get(url).header("Range", format!("bytes={bytes}-")) } else { agent.get(url) };
    let response = request.call()?;
    if response.status() != 206 {
        partial.set_len(0)?;
        bytes = 0;
    }
    let mut body = response.into_body().into_reader().take(total_bytes - bytes);
    let mut chunk = vec![0; 1 << 18];
    while let read @ 1.. = body.read(&mut chunk)? {
        partial.write_all(&chunk[..read])?;
        bytes += read as u64;
        on_progress(bytes);
    }
    Ok(())
}
