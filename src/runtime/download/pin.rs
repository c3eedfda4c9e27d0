//! A repository that is not in the catalog. Its first use fixes its commit and checksums, as the catalog does.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::transfer::Transfer;
use super::{REF_NAME, WeightStore};
use crate::error::{Result, fail};
use crate::runtime::catalog::{CONFIG_FILE, Published, PublishedFile, WEIGHTS_FILE};

/// It lies beside the files that it describes.
const PIN_FILE: &str = "framewire.json";
const MAX_CONFIG_BYTES: u64 = 4 << 20;
const MAX_WEIGHTS_BYTES: u64 = 4 << 30;
const COMMIT_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct Pin {
    name: String,
    pub commit: String,
    config: Checksum,
    weights: Checksum,
}

#[derive(Serialize, Deserialize)]
struct Checksum {
    bytes: u64,
    sha256: String,
}

impl Pin {
    pub fn with_published<T>(&self, look: impl FnOnce(&Published) -> T) -> T {
        let files = [(CONFIG_FILE, &self.config), (WEIGHTS_FILE, &self.weights)]
            .map(|(name, checksum)| PublishedFile { name, bytes: checksum.bytes, sha256: &checksum.sha256 });
        look(&Published { name: &self.name, revision: &self.commit, files: &files })
    }
}

/// Whether it is like `OWNER/MODEL`. Such a name is safe in a path and in a URL.
pub fn is_repository_name(name: &str) -> bool {
    name.split_once('/').is_some_and(|(owner, model)| is_plain_name(owner) && is_plain_name(model))
}

/// Whether it is one short part of a path, which needs no escaping and does not start with a dot.
pub fn is_plain_name(name: &str) -> bool {
    (1..=96).contains(&name.len())
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

impl WeightStore {
    /// The repository at `commit`, or else at the commit of its first use. It downloads only `config.json`.
    pub fn pin(&self, name: &str, commit: Option<&str>) -> Result<Pin> {
        if !is_repository_name(name) || commit.is_some_and(|commit| !is_hex(commit, COMMIT_DIGITS)) {
            fail!(BadRequest, "{name:?} is not a Hugging Face repository at a commit");
        }
        let first_used = fs::read_to_string(self.repository(name).join("refs").join(REF_NAME)).ok();
        let commit = commit.or(first_used.as_deref().filter(|commit| is_hex(commit, COMMIT_DIGITS)));
        let saved = commit.and_then(|commit| fs::read(self.snapshot(name, commit).join(PIN_FILE)).ok());
        if let Some(pin) = saved.and_then(|bytes| serde_json::from_slice::<Pin>(&bytes).ok()) {
            return Ok(pin);
        }
        if self.is_offline {
            fail!(Conflict, "{name} has not been downloaded, and HF_HUB_OFFLINE is set");
        }
        let (pin, config) = self.ask_hub(name, commit.unwrap_or("main"))?;
        let folder = self.snapshot(name, &pin.commit);
        fs::create_dir_all(&folder)?;
        write_whole(&folder, CONFIG_FILE, &config)?;
        write_whole(&folder, PIN_FILE, &serde_json::to_vec(&pin)?)?;
        if first_used.is_none() {
            pin.with_published(|model| self.keep(model));
        }
        Ok(pin)
    }

    /// Also returns the bytes of `config.json`.
    fn ask_hub(&self, name: &str, revision: &str) -> Result<(Pin, Vec<u8>)> {
        let unknown = |file| PublishedFile { name: file, bytes: 0, sha256: "" };
        let (weights, config) = (unknown(WEIGHTS_FILE), unknown(CONFIG_FILE));
        let headers = Transfer::new(self, &Published { name, revision, files: &[] }, &weights)?.headers()?;
        // The `x-linked-` headers describe a large file itself, and the usual ones the redirect to it.
        let header = |names: &[&str]| {
            let value = names.iter().find_map(|name| headers.get(*name)?.to_str().ok());
            value.unwrap_or_default().trim_start_matches("W/").trim_matches('"').to_owned()
        };
        let (commit, sha256) = (header(&["x-repo-commit"]), header(&["x-linked-etag", "etag"]));
        let bytes: u64 = header(&["x-linked-size", "content-length"]).parse().unwrap_or_default();
        if !is_hex(&commit, COMMIT_DIGITS) || !is_hex(&sha256, SHA256_DIGITS) || bytes == 0 {
            fail!(Conflict, "the hub gave no commit, size and SHA-256 for {name}; download it, and use its folder");
        }
        if bytes > MAX_WEIGHTS_BYTES {
            fail!(TooLarge, "the weights of {name} are over {} GB", MAX_WEIGHTS_BYTES >> 30);
        }
        let text =
            Transfer::new(self, &Published { name, revision: &commit, files: &[] }, &config)?.read(MAX_CONFIG_BYTES)?;
        let config = Checksum { bytes: text.len() as u64, sha256: hex::encode(Sha256::digest(&text)) };
        Ok((Pin { name: name.to_owned(), commit, config, weights: Checksum { bytes, sha256 } }, text))
    }
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Another process may be reading the file, so it is renamed into place.
fn write_whole(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let staged = folder.join(format!("{}.incomplete", crate::ids::new_id()));
    fs::File::create(&staged)?.write_all(bytes)?;
    Ok(fs::rename(staged, folder.join(name))?)
}
