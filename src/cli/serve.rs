//! `framewire serve`.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use crate::app::App;
use crate::cluster::{Link, coordinate};
use crate::error::Result;
use crate::jobs::JobKind;
use crate::server::Node;
use crate::settings::Sources;

/// Live sources get this long to end their recordings. One that takes longer is kept as after a crash.
const LIVE_GRACE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Arguments {
    /// The address to listen on. Port 0 picks a free one. [default: 127.0.0.1:8080]
    #[arg(long, value_name = "HOST:PORT")]
    bind: Option<String>,
    /// Where media and results are kept. [default: the platform's data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<String>,
    /// The token that clients must present.
    #[arg(long)]
    token: Option<String>,
    /// A NATS server, through which workers and relays join.
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
}

pub fn run(Arguments { bind, data_dir, token, nats }: Arguments, sources: Sources) -> Result<()> {
    let mut settings =
        sources.flags([("bind", bind), ("data_dir", data_dir), ("token", token), ("nats", nats)])?.finish()?;
    let (listener, mut announcement) = super::listen(&settings.bind)?;
    let address = listener.local_addr()?;
    if settings.token.is_empty() && !address.ip().is_loopback() {
        settings.token = crate::ids::random(24);
        announcement += &format!("token: {0}\nopen http://{address}/#token={0}\n", settings.token);
    }
    let app = Arc::new(App::open(settings)?);

    super::block_on(async {
        let shutdown = super::shutdown_on_signal()?;
        let workers = match app.settings.nats.is_empty() {
            true => None,
            false => Some(coordinate(app.clone(), Link::connect(&app.settings, "server").await?, address).await?),
        };
        let server = crate::server::serve(Node::Server(app.clone()), listener, shutdown.clone())?;
        app.live.resume()?;
        let _lanes = app.start_lanes(&JobKind::ALL, workers)?;
        super::announce(&announcement);
        let serving = async {
            let _stops_the_rest = shutdown.clone().drop_guard();
            server.await
        };
        let stopping = async {
            shutdown.cancelled().await;
            app.jobs.stop_lanes();
            tokio::time::timeout(LIVE_GRACE, app.live.stop()).await
        };
        tokio::join!(serving, stopping).0
    })
}
