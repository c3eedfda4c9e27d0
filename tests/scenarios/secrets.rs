//! Secrets stay out of answers, logs and files, and credentials do what their maker meant.

use std::net::TcpListener;
use std::process::Command;

use crate::support::*;

#[test]
fn a_cameras_secrets_are_never_shown_and_leave_the_disk_with_it() {
    // This camera takes the connection, and drops it.
    let camera = TcpListener::bind("127.0.0.1:0").unwrap();
    let (server, host) =
        (Server::start_logged(BINARY.as_ref(), &[("live_hosts", "127.0.0.1")]).unwrap(), camera.local_addr().unwrap());
    std::thread::spawn(move || drop(camera.accept()));
    let mut socket = server.socket().unwrap();
    socket.subscribe("live/door").unwrap();
    let url = format!("rtsp://admin:hunter2@{host}/hunter2path?hunter2query");
    let opened = socket.call(json!({ "op": "live.open", "name": "door", "url": url })).unwrap();
    socket.call(json!({ "op": "live.update", "name": "door", "question": "Who is there? ".repeat(100) })).unwrap();
    socket.receive_where(|event| event["type"] == "offline").unwrap();
    assert_eq!(opened["url"], format!("rtsp://{host}/…"));
    assert!(!format!("{} {}", server.get_json("/v1/live").unwrap(), server.log().unwrap()).contains("hunter2"));

    assert!(holds(&server.data_dir(), "hunter2"));
    socket.call(json!({ "op": "live.close", "name": "door" })).unwrap();
    assert!(!holds(&server.data_dir(), "hunter2"));
}

#[test]
fn a_mistake_in_the_settings_is_placed_without_quoting_the_token() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (line, cause) in [
        ("token = hunter2", "line 2"),
        ("token = \"hunter2", "line 2"),
        ("token = 22222", "`token`"),
        ("token = \"hunter2\\nmore\"", "`token`"),
        ("token = \" \"", "blank"),
    ] {
        std::fs::write(&file, format!("threads = 1\n{line}\n")).unwrap();
        let output =
            Command::new(BINARY).args(["models", "list", "--config"]).arg(file.path()).output_in_time().unwrap();
        let said = String::from_utf8(output.stderr).unwrap().replace(file.path().to_str().unwrap(), "");
        assert!(
            !output.status.success() && said.contains(cause) && !said.contains("hunter2") && !said.contains("22222"),
            "{line}: {said}"
        );
    }
}

#[test]
fn a_token_from_a_secret_store_opens_a_server_in_kubernetes() {
    let server = server(&[
        ("token", "secret\n"),
        ("service_host", "127.0.0.1"),
        ("service_port", "80"),
        ("service_port_http", "80"),
        ("port", "tcp://127.0.0.1:80"),
        ("port_80_tcp", "tcp://127.0.0.1:80"),
        ("port_80_tcp_proto", "tcp"),
        ("nats_service_host", "127.0.0.1"),
    ]);
    let post =
        |route: &str, body: &str| server.request("POST", route, &[("authorization", "Bearer secret")], body).unwrap();
    assert_eq!([post("/v1/tickets", "").status, post("/v1/tickets", "{}").status], [201; 2]);
    for (route, body, field) in [
        ("/v1/tickets", r#"{"role": "view"}"#, "role"),
        ("/v1/tickets?role=view", "", "role"),
        ("/v1/imports", r#"{"path": 3}"#, "path"),
        ("/v1/media/a/annotations", r#"{"kind": "event", "first": -1, "last": 2}"#, "first"),
    ] {
        let refusal = post(route, body);
        assert!(refusal.status == 400 && text(&refusal.json().unwrap()["message"]).contains(field), "{route}");
    }
}

#[test]
fn two_servers_on_one_host_keep_their_own_cookies() {
    let servers = ["one", "two"].map(|token| (server(&[("token", token)]), format!("Bearer {token}")));
    let cookies = servers.each_ref().map(|(server, bearer)| {
        let session = server.request("POST", "/v1/session", &[("authorization", bearer)], ()).unwrap();
        session.header("set-cookie").split(';').next().unwrap().to_owned()
    });
    assert_ne!(cookies[0].split('=').next(), cookies[1].split('=').next());
    for (server, _) in &servers {
        assert_eq!(server.request("GET", "/v1/media", &[("cookie", &cookies.join("; "))], ()).unwrap().status, 200);
    }
}
