//! The HTTP server and the socket. Handlers only translate: features do the work.

mod access;
mod credentials;
mod failure;
mod ranges;
mod routes;
mod socket;
mod streaming;
mod web_app;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::middleware::{DefaultHeaders, from_fn};
use actix_web::{HttpServer, web};
use tokio_util::sync::CancellationToken;

use self::access::Access;
use self::credentials::Credentials;
use crate::app::App;
use crate::error::Result;

const SWEEP_INTERVAL: Duration = Duration::from_secs(5);
/// Sockets close at once. Uploads and ranges get this long to finish.
const SHUTDOWN_GRACE_SECS: u64 = 2;

/// Serves on `listener` until `shutdown` is cancelled.
pub fn serve(
    app: Arc<App>,
    listener: TcpListener,
    shutdown: CancellationToken,
) -> Result<impl Future<Output = Result<()>>> {
    let access = web::Data::new(Access::new(&app.settings, listener.local_addr()?.ip().is_loopback())?);
    let credentials = web::Data::new(Credentials::new(&app.settings));
    let (hub, stopped) = (app.hub.clone(), shutdown.clone().cancelled_owned());
    let server = HttpServer::new(move || {
        actix_web::App::new()
            .app_data(web::Data::from(app.clone()))
            .app_data(web::Data::new(shutdown.clone()))
            .app_data(access.clone())
            .app_data(credentials.clone())
            .configure(failure::configure)
            .configure(routes::configure)
            .default_service(web::to(web_app::serve))
            .wrap(from_fn(credentials::require))
            .wrap(access.cors())
            .wrap(from_fn(access::check))
            .wrap(DefaultHeaders::new().add(("X-Content-Type-Options", "nosniff")))
    })
    .on_connect(socket::remember_connection)
    .tcp_nodelay(true)
    // A client that hangs up stops its request, rather than waiting for the answer.
    .h1_allow_half_closed(false)
    .shutdown_signal(stopped)
    .shutdown_timeout(SHUTDOWN_GRACE_SECS)
    .listen(listener)?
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
