//! The server behind real nginx, with TLS and a token, set up by `config/nginx.conf` itself.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use loadtest::Server;
use serde_json::{Value, json};
use tungstenite::{ClientRequestBuilder, Message, WebSocket};

use super::parts::nginx::Nginx;
use super::parts::process::Running;
use super::parts::report::{Timings, percentiles};
use super::parts::workers::in_parallel;
use super::parts::{PATIENCE, clips, start_server, text};

const EXAMPLE: &str = include_str!("../../../config/nginx.conf");
const EXAMPLE_READ_TIMEOUT: &str = "proxy_read_timeout 10m";
/// Only ever sent as a header: every connection goes to loopback.
const HOST: &str = "video.example.org";
const TOKEN: &str = "a-token-for-this-test";
const ROUND_TRIPS: usize = 100;

#[derive(Args)]
pub struct Flags {
    /// nginx's time-out, shortened for the idle socket. The heartbeat is one second.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(2..30))]
    timeout_secs: u64,
    /// How long the socket stays idle.
    #[arg(long, default_value_t = 20)]
    idle_secs: u64,
    #[arg(long, default_value_t = 512)]
    upload_mb: u32,
}

pub fn run(flags: &Flags) -> Result<()> {
    ensure!(flags.idle_secs > flags.timeout_secs, "the socket must be idle for longer than the time-out");
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=loadtest \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem";
    output_of(Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder))?;

    let start = |heartbeat_secs: &str| {
        start_server(&[("token", TOKEN), ("allowed_hosts", HOST), ("heartbeat_secs", heartbeat_secs)])
    };
    let (server, quiet_server) = (start("1")?, start("59")?);
    let short_timeout = format!("proxy_read_timeout {}s", flags.timeout_secs);
    let as_shipped = Proxy::start(&server, folder, EXAMPLE_READ_TIMEOUT)?;
    let impatient = Proxy::start(&server, folder, &short_timeout)?;
    let control = Proxy::start(&quiet_server, folder, &short_timeout)?;

    let idle = Duration::from_secs(flags.idle_secs);
    let checks: [&(dyn Fn() -> Result<()> + Sync); 5] = [
        &|| impatient.idle_socket_survives(idle),
        &|| control.silent_socket_is_cut(),
        &|| as_shipped.token_is_needed(),
        &|| as_shipped.files_pass(flags.upload_mb),
        &|| as_shipped.chat_streams(),
    ];
    in_parallel(checks.len(), |index| checks[index]()).map(drop)
}

struct Proxy<'a> {
    nginx: Nginx,
    /// Holds the certificate.
    folder: &'a Path,
}

impl<'a> Proxy<'a> {
    fn start(server: &Server, folder: &'a Path, read_timeout: &str) -> Result<Self> {
        let folder_prefix = format!("{}/", folder.display());
        let nginx = Nginx::start(|address| {
            let listen = format!("listen {address} ssl");
            let substitutions = [
                ("listen 443 ssl", listen.as_str()),
                ("127.0.0.1:8080", server.address.as_str()),
                ("/etc/ssl/framewire/", folder_prefix.as_str()),
                ("/var/log/nginx/", folder_prefix.as_str()),
                (EXAMPLE_READ_TIMEOUT, read_timeout),
            ];
            let mut site = EXAMPLE.to_owned();
            for (original, replacement) in substitutions {
                ensure!(site.contains(original), "config/nginx.conf no longer has {original:?}");
                site = site.replace(original, replacement);
            }
            Ok(site)
        })?;
        Ok(Self { nginx, folder })
    }

    /// Returns what curl prints. It calls as a page of the proxied site would.
    fn curl(&self, path: &str, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut command = Command::new("curl");
        command.args(["--disable", "--silent", "--show-error", "--noproxy", "*", "--max-time", "300"]);
        command.args(["--cacert", "certificate.pem", "--header", &format!("Host: {HOST}")]);
        command.args(["--header", &format!("Origin: https://{HOST}")]).args(arguments);
        output_of(command.arg(format!("https://{}{path}", self.nginx.address)).current_dir(self.folder))
    }

    fn token_is_needed(&self) -> Result<()> {
        let refusal: Value = serde_json::from_slice(&self.curl("/v1/media", &[])?)?;
        ensure!(refusal["code"] == "unauthorized", "a call without the token got {refusal}");
        let head = self.curl("/v1/session", &["--oauth2-bearer", TOKEN, "--request", "POST", "--include"])?;
        let head = String::from_utf8(head)?;
        ensure!(head.contains("; Secure"), "the session's cookie is not marked Secure: {head}");
        Ok(())
    }

    fn files_pass(&self, upload_mb: u32) -> Result<()> {
        const FILE_NAME: &str = "large.mp4";
        let path = self.folder.join(FILE_NAME);
        let file_bytes =
            std::io::copy(&mut clips::padded(&clips::pan(self.folder)?, upload_mb, 0)?, &mut File::create(&path)?)?;
        let arguments = ["--oauth2-bearer", TOKEN, "--request", "POST", "--upload-file", FILE_NAME];
        let reply = self.curl("/v1/media?name=large", &arguments)?;
        let media: Value =
            serde_json::from_slice(&reply).with_context(|| String::from_utf8_lossy(&reply).into_owned())?;
        ensure!(media["bytes"] == file_bytes, "an upload of {file_bytes} bytes became {media}");

        let (first, mut expected) = (file_bytes / 3, vec![0; (file_bytes / 3) as usize]);
        File::open(&path)?.read_exact_at(&mut expected, first)?;
        let range = format!("{first}-{}", 2 * first - 1);
        let route = format!("/v1/media/{}/content", text(&media["id"])?);
        ensure!(
            self.curl(&route, &["--oauth2-bearer", TOKEN, "--range", &range])? == expected,
            "a range came out wrong"
        );
        println!("an upload of {upload_mb} MB, and a range of it, passed over TLS");
        Ok(())
    }

    fn chat_streams(&self) -> Result<()> {
        let request =
            json!({ "stream": true, "max_tokens": 8, "messages": [{ "role": "user", "content": "Name a city." }] });
        let events = self.curl("/v1/chat/completions", &["--oauth2-bearer", TOKEN, "--data", &request.to_string()])?;
        let events = String::from_utf8(events)?;
        ensure!(
            events.contains("finish_reason") && events.ends_with("data: [DONE]\n\n"),
            "a streamed chat gave {events}"
        );
        Ok(())
    }

    /// A JSON socket. `openssl` speaks TLS for it, for as long as the returned process is kept.
    fn socket(&self) -> Result<(WebSocket<UnixStream>, Running)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let tunnel = Running::start(
            Command::new("openssl")
                .args(["s_client", "-quiet", "-verify_quiet", "-verify_return_error", "-CAfile", "certificate.pem"])
                .args(["-connect", &self.nginx.address])
                .current_dir(self.folder)
                .stdin(OwnedFd::from(theirs.try_clone()?))
                .stdout(OwnedFd::from(theirs))
                .stderr(Stdio::null()),
        )?;
        let request = ClientRequestBuilder::new(format!("ws://{HOST}/v1/ws").parse()?)
            .with_header("Origin", format!("https://{HOST}"))
            .with_header("Authorization", format!("Bearer {TOKEN}"));
        let (mut socket, _) = tungstenite::client(request, ours).map_err(|error| anyhow!("the upgrade: {error}"))?;
        ensure!(next_message(&mut socket)?["type"] == "hello", "the first message is not `hello`");
        Ok((socket, tunnel))
    }

    fn idle_socket_survives(&self, idle: Duration) -> Result<()> {
        let ((mut socket, _tunnel), started) = (self.socket()?, Instant::now());
        while started.elapsed() < idle {
            let message = socket.read().context("an idle socket was cut")?;
            ensure!(message.is_ping(), "an idle socket got {message:?}");
        }
        let mut round_trips = Timings::default();
        for id in 0..ROUND_TRIPS {
            let reply = round_trips.time(|| {
                socket.send(Message::text(json!({ "id": id, "op": "ping" }).to_string()))?;
                next_message(&mut socket)
            })?;
            ensure!(reply["id"] == id && reply["type"] == "done", "a ping was answered with {reply}");
        }
        println!("a socket's round trip, after {idle:?} idle: {}", percentiles(&round_trips));
        Ok(())
    }

    /// Shows that the time-out bites, and so that the heartbeat is what keeps the other socket.
    fn silent_socket_is_cut(&self) -> Result<()> {
        let ((mut socket, _tunnel), started) = (self.socket()?, Instant::now());
        let outcome = socket.read();
        ensure!(outcome.is_err(), "nginx kept a socket that had no heartbeat, which got {outcome:?}");
        println!("without a heartbeat, nginx cut a socket after {:.1} s", started.elapsed().as_secs_f64());
        Ok(())
    }
}

fn next_message(socket: &mut WebSocket<UnixStream>) -> Result<Value> {
    loop {
        if let Message::Text(text) = socket.read()? {
            return Ok(serde_json::from_str(&text)?);
        }
    }
}

fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let Output { status, stdout, stderr } = command.output().with_context(|| format!("{program} could not be run"))?;
    ensure!(status.success(), "{program} ended with {status}: {}", String::from_utf8_lossy(&stderr));
    Ok(stdout)
}
