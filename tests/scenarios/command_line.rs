use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::*;

fn failure(command: &mut Command) -> String {
    let output = command.output_in_time().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn mistakes_are_named() {
    let server = server(&[]);
    let serve = || {
        let mut command = Command::new(BINARY);
        command.args(["serve", "--bind", "127.0.0.1:0", "--data-dir"]).arg(server.data_dir());
        command
    };
    assert!(failure(&mut serve()).contains("another server is using it"));
    std::fs::write(server.scratch("settings.toml"), "embeding_cache_mb = 1").unwrap();
    assert!(failure(serve().arg("--config").arg(server.scratch("settings.toml"))).contains("`embeding_cache_mb`"));
    assert!(failure(serve().env("FRAMEWIRE_VIEW_TOKEN", "alone")).contains("`token`"));
    let absent_device = if cfg!(target_os = "macos") { "cuda" } else { "metal" };
    assert!(failure(serve().env("FRAMEWIRE_DEVICE", absent_device)).contains(&format!("--features {absent_device}")));
    assert!(failure(serve().env("FRAMEWIRE_PRECISION", "f64")).contains("`precision`"));
    assert!(failure(serve().env("FRAMEWIRE_SEGMENT_MODEL", "nobody/nothing")).contains("`segment_model`"));
    assert!(
        failure(Command::new(BINARY).args(["models", "verify"]).env("HF_HUB_CACHE", server.scratch("none")))
            .contains("models pull")
    );
}

#[test]
fn binding_beyond_loopback_generates_a_token() {
    let folder = tempfile::tempdir().unwrap();
    let mut process = Command::new(BINARY)
        .args(["serve", "--bind", "0.0.0.0:0", "--data-dir"])
        .arg(folder.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let output = BufReader::new(process.stdout.take().unwrap());
    let lines: Vec<_> = loadtest::in_time(|| output.lines().take(2).collect()).unwrap();
    let mut client = server(&[]);
    client.address = format!("127.0.0.1:{}", lines[0].rsplit(':').next().unwrap());
    let bearer = lines[1].replace("token:", "Bearer");
    let statuses = ["", &bearer].map(|token| {
        client.request("GET", "/v1/media", &[("authorization", token)], ()).map(|response| response.status)
    });
    process.kill().unwrap();
    process.wait().unwrap();
    assert_eq!(statuses.map(Result::unwrap), [401, 200]);
}

#[test]
fn sigterm_closes_sockets_as_going_away() {
    let mut server = server(&[]);
    let mut socket = server.socket().unwrap();
    assert!(server.terminate().unwrap().success());
    assert_eq!(socket.receive().unwrap_err().to_string(), "closed with 1001");
}
