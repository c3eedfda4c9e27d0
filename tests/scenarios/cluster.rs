//! A server, workers and relays on a real `nats-server`.

use std::path::Path;
use std::process::Command;

use loadtest::Socket;

use crate::support::*;

struct Nats {
    process: Option<Process>,
    port: String,
    options: Vec<String>,
    folder: tempfile::TempDir,
}

impl Nats {
    fn start(options: &[&str]) -> Self {
        let options =
            ["--user", "crew", "--pass", "p@ss/word"].iter().chain(options).map(|option| option.to_string()).collect();
        let mut nats = Self { process: None, port: "-1".into(), options, folder: tempfile::tempdir().unwrap() };
        nats.resume();
        nats
    }

    fn resume(&mut self) {
        let mut command = Command::new("nats-server");
        // Debian puts it in a folder that only root has on the path.
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        let process = Process::start(
            command
                .args(["-js", "-a", "127.0.0.1", "-p", &self.port, "-sd"])
                .arg(self.folder.path())
                .args(&self.options),
        );
        self.port = process.line_with("Listening for client connections").rsplit(':').next().unwrap().to_owned();
        process.line_with("Server is ready");
        self.process = Some(process);
    }

    fn url(&self) -> String {
        format!("nats://crew:p%40ss%2Fword@127.0.0.1:{}", self.port)
    }

    fn worker(&self, variables: &[(&str, &str)]) -> Process {
        let worker = Process::start(
            Command::new(BINARY)
                .args(["worker", "--nats", &self.url()])
                .env("FRAMEWIRE_THREADS", "1")
                .envs(variables.iter().copied()),
        );
        worker.line_with("waiting for work");
        worker
    }

    fn relay(&self) -> Server {
        Server::start_relay(BINARY.as_ref(), &[("nats", &self.url())]).unwrap()
    }
}

fn metric(server: &Server, name: &str) -> f64 {
    loadtest::Metrics::scrape(server).unwrap().get(&format!("framewire_{name}")).unwrap()
}

fn analyze(socket: &mut Socket, media: &str) -> Value {
    socket.call(json!({ "op": "analyze", "media": media, "preset": "small" })).unwrap()
}

fn server_with_clip(nats: &Nats) -> (Server, String, Socket) {
    let server = server(&[("nats", &nats.url())]);
    server
        .send_json("PUT", "/v1/presets/small", &json!({ "short_side": 160, "stride": 1 }))
        .unwrap()
        .successful()
        .unwrap();
    let (media, socket) = (clips::drifting(&server), server.socket().unwrap());
    (server, media, socket)
}

#[test]
fn a_worker_fetches_an_uploaded_detector_from_the_server() {
    let (nats, files) = (Nats::start(&[]), OnnxFiles::write());
    let (server, media, mut socket) = server_with_clip(&nats);
    let _worker = nats.worker(&[]);
    assert_eq!(files.put(&server, "yolo", "mine").0, 200);
    let queued = socket.call(json!({ "op": "analyze", "media": media, "model": "mine" })).unwrap();
    socket.follow_job(&queued["job"]).unwrap();
    assert_eq!(results(&server, &queued["layer"])[0]["objects"][0]["label"], "dog");
    assert_eq!(metric(&server, "detections_total"), 0.0);
}

#[test]
fn workers_give_a_single_machines_result_though_one_is_killed_and_nats_restarts() {
    let mut nats = Nats::start(&[]);
    let (server, media, mut socket) = server_with_clip(&nats);
    let alone = analyze(&mut socket, &media);
    socket.follow_job(&alone["job"]).unwrap();
    assert_eq!(metric(&server, "detections_total"), 96.0);

    let (doomed, relay) = (nats.worker(&[]), nats.relay());
    let shared = analyze(&mut socket, &media);
    let (topic, mut viewer) = (format!("job/{}", text(&shared["job"])), relay.socket().unwrap());
    let first_seq = number(&viewer.subscribe(&topic).unwrap()["seq"]);
    socket.subscribe(&topic).unwrap();
    // It has one result to its name, and the rest of a segment to go.
    socket.receive_where(|event| event["type"] == "result").unwrap();
    loadtest::signal(doomed.child.id(), libc::SIGSTOP).unwrap();
    let survivor = nats.worker(&[]);
    drop(doomed);
    survivor.line_with("attempt=2");
    socket.follow_job(&shared["job"]).unwrap();
    assert_eq!(metric(&server, "detections_total"), 96.0);
    let expected = results(&server, &alone["layer"]);
    assert!(expected.len() == 96 && expected.iter().all(|result| result["objects"][0].is_object()));
    assert_eq!(results(&server, &shared["layer"]), expected);
    let relayed = viewer.until_terminal("topic", &*topic).unwrap();
    assert!(
        relayed[0]["type"] == "snapshot"
            && (1..).zip(&relayed[1..]).all(|(place, event)| number(&event["seq"]) == first_seq + f64::from(place))
    );

    let (_second, interrupted) = (nats.worker(&[]), analyze(&mut socket, &media));
    let topic = format!("job/{}", text(&interrupted["job"]));
    viewer.subscribe(&topic).unwrap();
    viewer.receive_where(|event| event["topic"] == topic && event["type"] == "result").unwrap();
    nats.process = None;
    nats.resume();
    assert_eq!(viewer.until_terminal("topic", topic).unwrap().pop().unwrap()["type"], "done");
    assert_eq!(results(&server, &interrupted["layer"]), expected);
}

#[test]
fn a_propagation_runs_on_a_worker_cancel_reaches_it_and_a_failing_part_fails_its_job() {
    let nats = Nats::start(&[]);
    let (server, media, mut socket) = server_with_clip(&nats);
    let mut worker = nats.worker(&[]);
    let objects = json!([{ "label": "photo", "prompts": [{ "frame": 0, "box": [10, 15, 250, 255] }] }]);
    let endless =
        socket.call(json!({ "op": "propagate", "media": media, "objects": objects, "quality": "full" })).unwrap();
    worker.line_with("took a part");
    socket.call(json!({ "op": "job.cancel", "job": endless["job"] })).unwrap();
    worker.line_with("dropped a part");
    // Its checkpoint is larger than a NATS message.
    let short = socket
        .call(
            json!({ "op": "propagate", "media": media, "objects": [objects[0], objects[0]], "last": 12, "raw": true }),
        )
        .unwrap();
    socket.follow_job(&short["job"]).unwrap();
    let last = results(&server, &short["layer"]).remove(12);
    assert!(
        (bounds(&last["objects"][1])[2] - 274.0).abs() < 10.0 && metric(&server, "model_loads_total") == 0.0,
        "{}",
        last["objects"][1]["box"]
    );
    loadtest::signal(worker.child.id(), libc::SIGTERM).unwrap();
    assert!(eventually(|| worker.child.try_wait().unwrap()).success());

    let _weightless =
        nats.worker(&[("HF_HUB_CACHE", server.scratch("none").to_str().unwrap()), ("HF_HUB_OFFLINE", "1")]);
    let failing = analyze(&mut socket, &media);
    let failure = socket.follow_job(&failing["job"]).unwrap_err().to_string();
    assert!(failure.contains("workers failed") && failure.contains("HF_HUB_OFFLINE"), "{failure}");
    let _sound = nats.worker(&[]);
    let saved = socket.call(json!({ "op": "analyze", "media": media, "preset": "small", "end": 2 })).unwrap();
    socket.follow_job(&saved["job"]).unwrap();
}

#[test]
fn relays_keep_the_servers_tokens_numbering_and_terminals_when_a_viewer_moves_or_nats_restarts() {
    let mut nats = Nats::start(&[]);
    let server = server(&[("nats", &nats.url()), ("token", "full"), ("view_token", "view"), ("queue_events", "8")]);
    let relays = [nats.relay(), nats.relay()];
    let ticket = |token| {
        server.request("POST", "/v1/tickets", &[("authorization", token)], ()).unwrap().json().unwrap()["ticket"].take()
    };
    let connect =
        |node: &Server, token| node.socket_with(&format!("/v1/ws?ticket={}", text(&ticket(token))), None).unwrap();
    assert!(relays[0].socket().is_err());
    assert_eq!(
        connect(&relays[0], "Bearer full").outcome(json!({ "op": "publish", "topic": "app/a" })).unwrap()["code"],
        "forbidden"
    );

    let (topic, mut publisher) = ("app/a.b *", connect(&server, "Bearer full"));
    let mut publish = |data: Value, terminal| {
        drop(publisher.call(json!({ "op": "publish", "topic": topic, "data": data, "terminal": terminal })).unwrap())
    };
    let mut viewers = [(); 3].map(|()| connect(&relays[0], "Bearer view"));
    let epoch = viewers.each_mut().map(|viewer| viewer.subscribe(topic).unwrap())[0]["epoch"].take();
    let served = server.request("GET", "/metrics", &[("authorization", "Bearer view")], ()).unwrap();
    assert!(String::from_utf8(served.body).unwrap().contains("\nframewire_subscriptions 1\n"));
    publish(json!("x".repeat(1_500_000)), false);
    viewers.iter_mut().for_each(|viewer| assert_eq!(text(&viewer.receive().unwrap()["data"]).len(), 1_500_000));

    publish(json!(2), false);
    let mut moved = connect(&relays[1], "Bearer view");
    assert_eq!(
        moved.call(json!({ "op": "subscribe", "topic": topic, "after": { "epoch": epoch, "seq": 1 } })).unwrap()["recovered"],
        true
    );
    assert_eq!([moved.receive().unwrap()["data"].take(), viewers[0].receive().unwrap()["data"].take()], [2, 2]);

    nats.process = None;
    (3..=1000).for_each(|seq| publish(json!(seq), seq % 300 == 0));
    nats.resume();
    for viewer in [&mut moved, &mut viewers[0]] {
        let (mut accounted, mut terminals) = (2, Vec::new());
        while accounted < 1000 {
            let event = viewer.receive().unwrap();
            accounted += event["dropped"].as_u64().unwrap_or(1);
            assert!(event["type"] == "lagged" || event["data"] == accounted, "{event}");
            terminals.extend((event["type"] == "done").then_some(accounted));
        }
        assert_eq!(terminals, [300, 600, 900]);
    }
}

#[test]
fn tls_and_passwords_are_checked_and_a_second_server_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key] = ["certificate.pem", "key.pem"].map(|name| folder.path().join(name).display().to_string());
    let request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=nats -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(request.split(' '))
            .args(["-out", &certificate, "-keyout", &key])
            .output_in_time()
            .unwrap()
            .status
            .success()
    );
    let nats = Nats::start(&["--tls", "--tlscert", &certificate, "--tlskey", &key]);
    let _server = server(&[("nats", &nats.url()), ("nats_ca_file", &certificate)]);
    let refusal = |url: &str, certificate: &str| {
        let mut command = Command::new(BINARY);
        command
            .args(["serve", "--bind", "127.0.0.1:0", "--nats", url, "--data-dir"])
            .arg(Path::new(folder.path()).join("data"));
        Process::start(command.env("FRAMEWIRE_NATS_CA_FILE", certificate)).line_with("error: ")
    };
    assert!(refusal(&nats.url(), &certificate).contains("another server"));
    assert!(refusal(&nats.url(), "").contains("certificate"));
    let wrong = refusal(&nats.url().replace("word", "ward"), &certificate);
    assert!(wrong.contains("authorization") && !wrong.contains("ward"), "{wrong}");
}
