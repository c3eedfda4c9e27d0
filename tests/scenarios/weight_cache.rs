//! `framewire models` with a home folder of its own, and a hub on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use framewire::runtime::Published;

use crate::support::*;

fn models(action: &str, home: &Path) -> Command {
    let mut command = Command::new(BINARY);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("HF_")) {
        command.env_remove(name);
    }
    command.args(["models", action]).current_dir(home).env("HOME", home).env("HF_HOME", "~/hf");
    command
}

#[test]
fn weights_that_are_already_cached_get_a_ref_beside_the_users() {
    let (home, model) = (tempfile::tempdir().unwrap(), Published::find("facebook/detr-resnet-50").unwrap());
    let cache = home.path().join("hf/hub");
    let repository = cache.join("models--facebook--detr-resnet-50");
    let (snapshot, refs) = (repository.join("snapshots").join(model.revision), repository.join("refs"));
    fs::create_dir_all(&snapshot).unwrap();
    fs::create_dir_all(&refs).unwrap();
    fs::write(refs.join("main"), "the user's").unwrap();
    for file in model.files {
        fs::write(snapshot.join(file.name), "").unwrap();
    }
    assert!(models("list", home.path()).output_in_time().unwrap().status.success());
    let revisions = ["main", "framewire"].map(|name| fs::read_to_string(refs.join(name)).unwrap());
    assert_eq!(revisions, ["the user's", model.revision]);
    assert_eq!(cache.read_dir().unwrap().count(), 1, "an absent model gets no ref");
}

#[test]
fn the_token_is_sent_and_not_even_a_trace_shows_it() {
    let (home, hub) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (endpoint, token) = (format!("http://{}", hub.local_addr().unwrap()), format!("hf_{}", "z".repeat(34)));
    let (sender, lines) = flume::unbounded();
    std::thread::spawn(move || {
        for mut stream in hub.incoming().map(Result::unwrap) {
            for line in BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()) {
                drop(sender.send(line));
            }
            stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n").unwrap();
        }
    });
    let mut pull = models("pull", home.path());
    let output =
        pull.env("HF_ENDPOINT", endpoint).env("HF_TOKEN", &token).env("RUST_LOG", "trace").output_in_time().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(lines.try_iter().any(|line| line == format!("authorization: Bearer {token}")), "{log}");
    assert!(log.contains("HTTP 404") && !log.contains("zzzzzzzz"), "{log}");
    assert!(home.path().join("hf/hub").exists() && !home.path().join("~").exists());
}
