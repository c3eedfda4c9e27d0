use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ureq::http::{HeaderMap, HeaderValue};

use super::{Condition, Published, PublishedFile, WeightStore, environment, transfer};

const TINY: Published = Published {
    name: "test/tiny",
    revision: "r",
    files: &[PublishedFile {
        name: "w",
        bytes: 11,
        sha256: "b94d27b9934d3e08a52e52d7da7dabfac484efe37a5380ee9088f7ace2efcde9",
    }],
};
const WHOLE_FILE: &str = "200 OK\r\nContent-Length: 11\r\n\r\nhello world";

/// Gives its answers in turn, and then refuses to connect.
struct ScriptedHub {
    url: String,
    heads: flume::Receiver<Vec<String>>,
}

impl ScriptedHub {
    fn start(answers: &[&str]) -> Self {
        let answers: Vec<String> = answers.iter().map(|answer| format!("HTTP/1.1 {answer}")).collect();
        let (listener, (sender, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), flume::unbounded());
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for answer in answers {
                let (mut stream, _) = listener.accept().unwrap();
                let head: Vec<String> =
                    BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                drop(sender.send(head));
                stream.write_all(answer.as_bytes()).unwrap();
            }
        });
        Self { url, heads }
    }

    fn store(&self, cache: &Path) -> WeightStore {
        let token = Some("hf_secret".to_owned());
        WeightStore { cache: cache.to_owned(), endpoint: self.url.clone(), token, is_offline: false }
    }

    /// One header of each request so far, which is empty where it was absent.
    fn seen(&self, header: &str) -> Vec<String> {
        let start = format!("{header}: ");
        let find =
            |head: Vec<String>| head.iter().find_map(|line| line.strip_prefix(&start)).unwrap_or_default().to_owned();
        self.heads.try_iter().map(find).collect()
    }
}

fn bodiless(head: &str) -> String {
    format!("{head}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
}

fn store_with(variables: &[(&str, &str)]) -> WeightStore {
    environment::store(&|name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned()))
}

#[test]
fn an_interrupted_download_resumes_and_a_damaged_one_is_fetched_again() {
    let cache = tempfile::tempdir().unwrap();
    let hub = ScriptedHub::start(&[
        "200 OK\r\nContent-Length: 11\r\n\r\nhello",
        "206 Partial\r\nContent-Length: 6\r\n\r\n world",
    ]);
    let store = hub.store(cache.path());
    assert_eq!(store.verify(&TINY).unwrap(), Condition::Absent);
    let mut progress = Vec::new();
    let file = store.fetch(&TINY, |bytes| progress.push(bytes)).unwrap().join("w");
    assert_eq!(hub.seen("range"), ["", "bytes=5-"]);
    assert_eq!(progress.last(), Some(&11));

    fs::write(&file, "hello w0rld").unwrap();
    assert_eq!(store.verify(&TINY).unwrap(), Condition::Damaged);
    assert!(
        WeightStore { is_offline: true, ..store }.fetch(&TINY, drop).unwrap_err().message.contains("HF_HUB_OFFLINE")
    );
    let hub = ScriptedHub::start(&["200 OK\r\nContent-Length: 11\r\n\r\njello world", WHOLE_FILE]);
    hub.store(cache.path()).fetch(&TINY, drop).unwrap();
    assert_eq!(fs::read_to_string(file).unwrap(), "hello world");
}

#[test]
fn the_token_follows_a_redirect_only_within_the_endpoint() {
    let (cache, storage) = (tempfile::tempdir().unwrap(), ScriptedHub::start(&[WHOLE_FILE]));
    let hub = ScriptedHub::start(&[
        &bodiless("307 Temporary Redirect\r\nLocation: /api/w"),
        &bodiless(&format!("302 Found\r\nLocation: {}/w", storage.url)),
    ]);
    hub.store(cache.path()).fetch(&TINY, drop).unwrap();
    assert_eq!(hub.seen("authorization"), ["Bearer hf_secret"; 2]);
    assert_eq!(storage.seen("authorization"), [""]);
}

#[test]
fn a_refused_token_does_not_cost_a_public_file() {
    let cache = tempfile::tempdir().unwrap();
    let hub = ScriptedHub::start(&[&bodiless("401 Unauthorized"), WHOLE_FILE]);
    hub.store(cache.path()).fetch(&TINY, drop).unwrap();
    assert_eq!(hub.seen("authorization"), ["Bearer hf_secret", ""]);
}

#[test]
fn a_mirrors_login_takes_the_tokens_place_and_is_not_shown() {
    let (cache, missing) = (tempfile::tempdir().unwrap(), bodiless("404 Not Found"));
    let hub = ScriptedHub::start(&[missing.as_str(); 3]);
    let store = WeightStore { endpoint: hub.url.replace("//", "//me:hunter2@"), ..hub.store(cache.path()) };
    let message = store.fetch(&TINY, drop).unwrap_err().message;
    assert!(message.contains("HTTP 404") && !message.contains("hunter2"), "{message}");
    assert_eq!(hub.seen("authorization"), ["Basic bWU6aHVudGVyMg=="; 3]);
}

#[test]
fn a_short_wait_is_kept_and_a_long_one_is_reported() {
    let cache = tempfile::tempdir().unwrap();
    let [long, short] = [3600, 1].map(|secs| bodiless(&format!("429 Too Many Requests\r\nRetry-After: {secs}")));
    let hub = ScriptedHub::start(&[&long, &short, WHOLE_FILE]);
    let store = hub.store(cache.path());
    assert!(store.fetch(&TINY, drop).unwrap_err().message.contains("try again in 3600 seconds"));
    let started = Instant::now();
    store.fetch(&TINY, drop).unwrap();
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_wait_is_read_from_seconds_a_date_or_the_rate_limit() {
    let now: jiff::Timestamp = "2015-10-21T07:28:00Z".parse().unwrap();
    for (name, value, wait_secs) in [
        ("retry-after", "120", Some(120)),
        ("retry-after", "Wed, 21 Oct 2015 07:28:30 GMT", Some(30)),
        ("retry-after", "Wed, 21 Oct 2015 07:00:00 GMT", Some(0)),
        ("retry-after", "-1", None),
        ("ratelimit", "\"resolvers\";r=0;t=55", Some(55)),
        ("ratelimit", "\"resolvers\";r=9;t=55", None),
    ] {
        let mut headers = HeaderMap::new();
        headers.insert(name, HeaderValue::from_static(value));
        assert_eq!(transfer::asked_wait(&headers, now), wait_secs.map(Duration::from_secs), "{value}");
    }
}

#[test]
fn a_download_gets_a_ref_of_its_own() {
    let (cache, hub) = (tempfile::tempdir().unwrap(), ScriptedHub::start(&[WHOLE_FILE]));
    hub.store(cache.path()).fetch(&TINY, drop).unwrap();
    let refs = cache.path().join("models--test--tiny/refs");
    assert_eq!(fs::read_to_string(refs.join("framewire")).unwrap(), TINY.revision);
    assert!(!refs.join("main").exists());
}

#[test]
fn paths_are_expanded_as_python_expands_them() {
    for (name, value, cache) in [
        ("UNRELATED", "", "/no/home/.cache/huggingface/hub"),
        ("XDG_CACHE_HOME", "~/caches", "/no/home/caches/huggingface/hub"),
        ("HF_HOME", "~", "/no/home/hub"),
        ("HF_HOME", "$HOME/hf", "/no/home/hf/hub"),
        ("HF_HUB_CACHE", "~/weights", "/no/home/weights"),
        ("HF_HUB_CACHE", "${HOME}s/é", "/no/homes/é"),
        ("HF_HUB_CACHE", "a/~/$UNSET/${HOME/$é$", "a/~/$UNSET/${HOME/$é$"),
    ] {
        assert_eq!(store_with(&[("HOME", "/no/home"), (name, value)]).cache, PathBuf::from(cache));
    }
}

#[test]
fn the_token_comes_from_a_profile_a_variable_or_a_file() {
    let home = tempfile::tempdir().unwrap();
    let profiles = "[oauth-home]\nhf_token = hf_home\n\n[oauth-work]\nexpires_at = 1\nhf_token = hf_work\n";
    for (name, text) in [("token", "hf_file\n"), ("other", "hf_other"), ("stored_tokens", profiles)] {
        fs::write(home.path().join(name), text).unwrap();
    }
    let common = [("HOME", home.path().to_str().unwrap()), ("HF_HOME", "~")];
    for (variables, token) in [
        (vec![], Some("hf_file")),
        (vec![("HF_TOKEN_PATH", "~/other")], Some("hf_other")),
        (vec![("HF_TOKEN_PATH", "~/absent")], None),
        (vec![("HUGGING_FACE_HUB_TOKEN", "hf_old")], Some("hf_old")),
        (vec![("HUGGING_FACE_HUB_TOKEN", "hf_old"), ("HF_TOKEN", " hf_new\r\n")], Some("hf_new")),
        (vec![("HF_TOKEN", " ")], Some("hf_file")),
        (vec![("HF_TOKEN", "hf_new"), ("HF_PROFILE", "work")], Some("hf_work")),
        (vec![("HF_TOKEN", "hf_new"), ("HF_PROFILE", "unknown")], None),
        (vec![("HF_TOKEN", "hf_new"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")], None),
    ] {
        assert_eq!(store_with(&[&common[..], &variables[..]].concat()).token.as_deref(), token, "{variables:?}");
    }
}

#[test]
fn another_repository_stays_at_the_commit_of_its_first_use() {
    let (commit, sha256) = ("c".repeat(40), TINY.files[0].sha256);
    let head = bodiless(&format!(
        "302 Found\r\nLocation: /large\r\nX-Repo-Commit: {commit}\r\nX-Linked-ETag: \"{sha256}\"\r\nX-Linked-Size: 11"
    ));
    let hub = ScriptedHub::start(&[head.as_str(), "200 OK\r\nContent-Length: 2\r\n\r\n{}", WHOLE_FILE]);
    let cache = tempfile::tempdir().unwrap();
    let store = hub.store(cache.path());
    // The hub has no answers left for the second time.
    for _ in 0..2 {
        let folder = store.with_published("someone/model", None, |model| store.fetch(model, drop)).unwrap();
        assert!(folder.ends_with(&commit));
        assert_eq!(std::fs::read(folder.join("model.safetensors")).unwrap(), b"hello world");
    }
    for name in ["../model", "/etc", "a/b/c", "a/b?c"] {
        assert_eq!(store.pin(name, None).err().map(|error| error.code), Some(crate::error::Code::BadRequest), "{name}");
    }
}
