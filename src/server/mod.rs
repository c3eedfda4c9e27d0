//! The HTTP server and the socket. Handlers only translate: features do the work.

mod access;
mod callers;
mod connection;
mod failure;
mod input;
mod ranges;
mod request_log;
mod routes;
mod schemas;
mod socket;
mod streaming;
mod web_app;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_http::HttpService;
use actix_http::error::DispatchError;
use actix_server::Server;
use actix_service::{IntoServiceFactory, ServiceFactoryExt, fn_service, map_config};
use actix_web::dev::AppConfig;
use actix_web::middleware::{DefaultHeaders, from_fn};
use actix_web::rt::net::TcpStream;
use actix_web::web;
use tokio_util::sync::CancellationToken;

use self::access::Access;
use self::connection::Connection;
pub use self::socket::{Action, Request};
use self::streaming::Streams;
use crate::app::App;
use crate::cluster::Relay;
use crate::error::Result;
use crate::hub::{Fanout, Hub};
use crate::settings::Settings;

const SWEEP_INTERVAL: Duration = Duration::from_secs(5);
/// Sockets close at once. Uploads and ranges get this long to finish.
const SHUTDOWN_GRACE_SECS: u64 = 2;
/// How long a connection that is being closed waits for its client.
const DISCONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Connections that wait to be accepted, as when every dashboard comes back after a restart.
const BACKLOG_CONNECTIONS: i32 = 4096;

/// What is behind a listener.
#[derive(Clone)]
pub enum Node {
    Server(Arc<App>),
    /// It has only sockets, and those only for topics.
    Relay(Arc<Relay>),
}

impl Node {
    fn settings(&self) -> &Settings {
        match self {
            Self::Server(app) => &app.settings,
            Self::Relay(relay) => &relay.settings,
        }
    }

    fn hub(&self) -> &Arc<Hub> {
        match self {
            Self::Server(app) => &app.hub,
            Self::Relay(relay) => &relay.hub,
        }
    }
}

/// Serves on `listener` until `shutdown` is cancelled.
pub fn serve(
    node: Node,
    listener: TcpListener,
    shutdown: CancellationToken,
) -> Result<impl Future<Output = Result<()>>> {
    socket2::SockRef::from(&listener).listen(BACKLOG_CONNECTIONS)?;
    // Many systems start a process with room for only 1,024 sockets.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let address = listener.local_addr()?;
    let access = web::Data::new(Access::new(node.settings(), address.ip().is_loopback())?);
    let (hub, stopped, streams) =
        (node.hub().clone(), shutdown.clone().cancelled_owned(), web::Data::new(Streams::default()));
    let for_each_thread = move || {
        let app = actix_web::App::new()
            .app_data(web::Data::new(node.clone()))
            .app_data(web::Data::new(shutdown.clone()))
            .app_data(web::Data::new(Fanout::spawn()))
            .app_data(access.clone())
            .app_data(streams.clone())
            .configure(failure::configure)
            .configure(|config| routes::configure(config, &node))
            .wrap(from_fn(callers::identify))
            .wrap(access.cors())
            .wrap(from_fn(access::check))
            .wrap(DefaultHeaders::new().add(("X-Content-Type-Options", "nosniff")))
            .wrap(from_fn(request_log::trace))
            .wrap(from_fn(connection::in_turn));
        let shutdown = shutdown.clone();
        let http = HttpService::build()
            .on_connect_ext(|connection: &Connection, data| {
                connection.share_gate(data);
                socket::remember_connection(&connection.stream, data);
            })
            .graceful_shutdown_signal(move || shutdown.clone().cancelled_owned())
            .client_disconnect_timeout(DISCONNECT_TIMEOUT)
            .h1_write_buffer_size(socket::WRITE_BUFFER_BYTES)
            // A client that hangs up stops its request, rather than waiting for the answer.
            .h1_allow_half_closed(false)
            .h1(map_config(app.into_factory().map_err(|error| error.error_response()), move |()| {
                AppConfig::new(address)
            }));
        let accept = async |stream: TcpStream| {
            let peer = stream.peer_addr().ok();
            Ok::<_, DispatchError>((Connection::new(stream)?, peer))
        };
        fn_service(accept).and_then(http)
    };
    let server = Server::build()
        .shutdown_signal(stopped)
        .shutdown_timeout(SHUTDOWN_GRACE_SECS)
        .listen("http", listener, for_each_thread)?
        .run();

    Ok(async move {
        let sweep = async {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                hub.expire(Instant::now());
            }
        };
        tokio::select! {
            outcome = server => Ok(outcome?),
            never = sweep => never,
        }
    })
}
