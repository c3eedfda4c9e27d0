//! Settings: the defaults, then a user's file, then `FRAMEWIRE_*` variables, then flags.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Table, Value};

use crate::error::{Code, Error, Result, fail};

const DEFAULTS: &str = include_str!("../config/default.toml");
const VARIABLE_PREFIX: &str = "FRAMEWIRE_";
/// Names the user's file rather than a setting.
pub const CONFIG_VARIABLE: &str = "FRAMEWIRE_CONFIG";

/// Each field is explained in `config/default.toml`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub bind: String,
    pub token: String,
    pub view_token: String,
    pub allowed_origins: Vec<String>,
    pub allowed_hosts: Vec<String>,
    pub ticket_lifetime_secs: Positive,
    pub log_format: LogFormat,
    pub data_dir: PathBuf,
    pub import_folders: Vec<PathBuf>,
    pub min_free_disk_mb: Megabytes,
    pub max_media_mb: Megabytes,
    pub max_frame_megapixels: Positive,
    pub max_frames: Positive,
    pub segment_model: String,
    pub detect_model: String,
    pub extra_detectors: Vec<String>,
    pub chat_model: String,
    pub device: DeviceSetting,
    pub precision: PrecisionSetting,
    pub threads: u8,
    pub max_model_requests: Positive,
    pub chat_context_tokens: Positive,
    pub max_chat_images: Positive,
    pub keep_last_images: u16,

    pub live_hosts: Vec<String>,
    pub max_live_sources: Positive,
    pub recording_segment_secs: Positive,
    pub recording_max_age_hours: u32,
    pub recording_max_total_mb: Megabytes,

    pub nats: String,
    pub nats_credentials_file: PathBuf,
    pub nats_ca_file: PathBuf,
    pub cluster_name: String,
    pub worker_url: String,
    pub model_cache_mb: Megabytes,
    pub embedding_cache_mb: Megabytes,
    pub vision_cache_mb: Megabytes,
    pub prefix_cache_mb: Megabytes,
    pub frame_cache_mb: Megabytes,
    pub index_cache_mb: Megabytes,
    pub thumbnail_cache_mb: Megabytes,
    pub heartbeat_secs: Positive,
    pub socket_timeout_secs: Positive,
    pub max_message_mb: Megabytes,
    pub max_requests_per_socket: Positive,
    pub max_subscriptions_per_socket: Positive,
    pub queue_events: Positive,
    pub queue_mb: Megabytes,
    pub socket_queues_mb: Megabytes,
    pub socket_replies_mb: Megabytes,
    pub max_topics: Positive,
    pub replay_secs: Positive,
    pub terminal_secs: Positive,
}

impl Settings {
    /// Each model setting's name and value.
    pub fn models(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("segment_model", &*self.segment_model),
            ("detect_model", &self.detect_model),
            ("chat_model", &self.chat_model),
        ]
        .into_iter()
        .chain(self.extra_detectors.iter().map(|name| ("extra_detectors", name.as_str())))
    }

    /// Whether a setting from `models` names a detector, which may be any Hugging Face repository.
    pub fn names_detector(setting: &str) -> bool {
        matches!(setting, "detect_model" | "extra_detectors")
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceSetting {
    Auto,
    Cpu,
    Cuda,
    Metal,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PrecisionSetting {
    Int8,
    F32,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub struct Megabytes(u32);

impl Megabytes {
    pub fn bytes(self) -> usize {
        (self.0 as usize) << 20
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub struct Positive(std::num::NonZeroU32);

impl Positive {
    pub fn get(self) -> usize {
        self.0.get() as usize
    }

    pub fn secs(self) -> std::time::Duration {
        std::time::Duration::from_secs(self.0.get().into())
    }
}

/// Settings being gathered, each source over the last.
pub struct Sources(Table);

impl Default for Sources {
    fn default() -> Self {
        Self(DEFAULTS.parse().expect("the embedded defaults are TOML"))
    }
}

impl Sources {
    pub fn file(mut self, path: &Path) -> Result<Self> {
        let origin = path.display();
        let text = std::fs::read_to_string(path).map_err(|error| Error::from(error).during(&origin))?;
        // The parser's own text quotes the line, and serde's the value, and either may be a secret.
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Code::BadRequest.because(format!(
                "{origin}, line {}: {}",
                before.matches('\n').count() + 1,
                error.message()
            ))
        })?;
        for (key, value) in table {
            let slot = self.slot(&key).map_err(|error| error.during(&origin))?;
            if slot.is_str() && !value.is_str() {
                fail!(BadRequest, "{origin}: the value of `{key}` must be text, in quotes");
            }
            *slot = value;
        }
        Ok(self)
    }

    pub fn variables(mut self, variables: impl Iterator<Item = (String, String)>) -> Result<Self> {
        for (name, text) in variables.filter(|(name, text)| name != CONFIG_VARIABLE && !is_service_link(name, text)) {
            if let Some(key) = name.strip_prefix(VARIABLE_PREFIX) {
                self = self.set(&key.to_lowercase(), &text).map_err(|error| error.during(&name))?;
            }
        }
        Ok(self)
    }

    /// Each flag's setting, and its value if it was given.
    pub fn flags(self, flags: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Result<Self> {
        flags
            .into_iter()
            .filter_map(|(key, text)| Some((key, text?)))
            .try_fold(self, |sources, (key, text)| sources.set(key, &text))
    }

    /// Reads `text` as the setting's own type, so that a token of digits stays text.
    pub fn set(mut self, key: &str, text: &str) -> Result<Self> {
        let slot = self.slot(key)?;
        *slot = match (&*slot, text.trim().parse::<Value>()) {
            (Value::String(_), _) => text.into(),
            (Value::Array(_), Ok(list @ Value::Array(_))) => list,
            (Value::Array(_), _) => {
                text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect::<Vec<_>>().into()
            }
            (_, parsed) => parsed.unwrap_or_else(|_| text.into()),
        };
        Ok(self)
    }

    fn slot(&mut self, key: &str) -> Result<&mut Value> {
        let unknown =
            || Code::BadRequest.because(format!("there is no setting `{key}`; config/default.toml lists them all"));
        self.0.get_mut(key).ok_or_else(unknown)
    }

    /// The log starts before a command has added its flags.
    pub fn log_format(&self) -> Result<LogFormat> {
        let format = self.0["log_format"].clone().try_into();
        format.map_err(|_| Code::BadRequest.because("setting `log_format`: use \"text\" or \"json\""))
    }

    pub fn finish(self) -> Result<Settings> {
        let mut settings: Settings = serde_path_to_error::deserialize(self.0).map_err(|error| {
            Code::BadRequest.because(format!("setting `{}`: {}", error.path(), error.inner().message()))
        })?;
        if settings.heartbeat_secs.get() >= settings.socket_timeout_secs.get() {
            fail!(BadRequest, "`heartbeat_secs` must be less than `socket_timeout_secs`, or idle sockets are dropped");
        }
        for (key, token) in [("token", &mut settings.token), ("view_token", &mut settings.view_token)] {
            // A header cannot carry the line end that a file or a secret store leaves on a token.
            let trimmed = token.trim();
            if (trimmed.is_empty() && !token.is_empty()) || trimmed.contains(char::is_control) {
                fail!(BadRequest, "`{key}` must be one line of text, and not blank");
            }
            *token = trimmed.to_owned();
        }
        if !settings.view_token.is_empty() && [&*settings.view_token, ""].contains(&&*settings.token) {
            fail!(BadRequest, "`view_token` needs `token` to be set too, and to something else");
        }
        if settings.data_dir.as_os_str().is_empty() {
            let Some(platform) = dirs::data_dir() else { fail!(BadRequest, "there is no home folder; set `data_dir`") };
            settings.data_dir = platform.join("framewire");
        }
        for path in settings.import_folders.iter_mut().chain([
            &mut settings.data_dir,
            &mut settings.nats_credentials_file,
            &mut settings.nats_ca_file,
        ]) {
            if let (Ok(rest), Some(home)) = (path.strip_prefix("~"), dirs::home_dir()) {
                *path = home.join(rest);
            }
        }
        Ok(settings)
    }
}

/// Kubernetes sets variables such as `NAME_SERVICE_HOST` and `NAME_PORT_80_TCP` for each Service.
fn is_service_link(name: &str, text: &str) -> bool {
    let has_port_number =
        name.split("_PORT_").skip(1).any(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    name.ends_with("_SERVICE_HOST")
        || name.contains("_SERVICE_PORT")
        || has_port_number
        || (name.ends_with("_PORT") && text.contains("://"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_file(text: &str) -> Result<Sources> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        Sources::default().file(file.path())
    }

    fn variables(pairs: &[(&str, &str)]) -> impl Iterator<Item = (String, String)> {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string()))
    }

    #[test]
    fn later_sources_win_and_keep_each_settings_type() {
        let from_variables = [
            ("FRAMEWIRE_THREADS", "3"),
            ("FRAMEWIRE_TOKEN", "007"),
            ("FRAMEWIRE_ALLOWED_HOSTS", "a, b"),
            ("FRAMEWIRE_BIND", "x"),
        ];
        let sources = from_file("\u{feff}threads = 2\r\nqueue_events = 9\r\n")
            .unwrap()
            .variables(variables(&from_variables))
            .unwrap();
        let settings = sources.set("bind", "flag").unwrap().finish().unwrap();
        assert_eq!((settings.queue_events.get(), settings.threads, &*settings.bind), (9, 3, "flag"));
        assert_eq!((&*settings.token, settings.allowed_hosts), ("007", vec!["a".to_owned(), "b".to_owned()]));
    }

    #[test]
    fn errors_name_the_key() {
        assert!(from_file("thread = 2").err().unwrap().message.contains("`thread`"));
        let unknown = Sources::default().variables(variables(&[("FRAMEWIRE_PROT", "1")]));
        assert!(unknown.err().unwrap().message.contains("FRAMEWIRE_PROT"));
        assert!(from_file("queue_events = 0").unwrap().finish().err().unwrap().message.contains("`queue_events`"));
    }
}
