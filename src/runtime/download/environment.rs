//! The variables that `huggingface_hub` follows, read as it reads them.

use std::fs;
use std::path::{Path, PathBuf};

use super::WeightStore;

/// Gives a variable's value, unless it is unset or empty.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn store(variable: Variables) -> WeightStore {
    let is_on = |name| variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
    let path = |name| variable(name).map(|value| expand(&value, variable));
    let caches = path("XDG_CACHE_HOME").unwrap_or_else(|| expand("~/.cache", variable));
    let home = path("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
    let token_file = path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"));
    WeightStore {
        cache: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
        endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
        token: if is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") { None } else { token(&token_file, variable) },
        is_offline: is_on("HF_HUB_OFFLINE"),
    }
}

/// Expands `~`, `$NAME` and `${NAME}`, which systemd, Docker and `.env` files pass on as they are.
fn expand(path: &str, variable: Variables) -> PathBuf {
    let mut stretches = path.split('$');
    let mut expanded = stretches.next().unwrap_or_default().to_owned();
    for stretch in stretches {
        let braced = stretch.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let name_bytes = stretch.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let (name, rest) = braced.unwrap_or(stretch.split_at(name_bytes));
        expanded += &variable(name).map_or_else(|| format!("${stretch}"), |value| format!("{value}{rest}"));
    }
    let home = || variable("HOME").map(PathBuf::from).or_else(dirs::home_dir).unwrap_or_default();
    Path::new(&expanded).strip_prefix("~").map_or_else(|_| PathBuf::from(&expanded), |rest| home().join(rest))
}

fn token(file: &Path, variable: Variables) -> Option<String> {
    // What cannot go into a header would fail downloads that need no token.
    let clean = |text: String| {
        let token = text.trim();
        (!token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())).then(|| token.to_owned())
    };
    if let Some(profile) = variable("HF_PROFILE") {
        return profile_token(&file.with_file_name("stored_tokens"), &profile).and_then(clean);
    }
    let in_variable = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).and_then(clean);
    in_variable.or_else(|| fs::read_to_string(file).ok().and_then(clean))
}

/// From the INI file in which `hf auth login` keeps a section for each profile.
fn profile_token(file: &Path, profile: &str) -> Option<String> {
    let (text, heading) = (fs::read_to_string(file).ok()?, format!("[oauth-{profile}]"));
    let section = text.lines().skip_while(|line| *line != heading).skip(1).take_while(|line| !line.starts_with('['));
    let (_, token) = section.filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "hf_token")?;
    Some(token.to_owned())
}
