//! `framewire serve`.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;

use clap::Args;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::error::{Code, Result};
use crate::jobs::JobKind;
use crate::settings::Sources;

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
}

pub fn run(arguments: Arguments, mut sources: Sources) -> Result<()> {
    for (key, flag) in [("bind", arguments.bind), ("data_dir", arguments.data_dir), ("token", arguments.token)] {
        if let Some(text) = flag {
            sources = sources.set(key, &text)?;
        }
    }
    let mut settings = sources.finish()?;
    let listener = TcpListener::bind(&settings.bind).map_err(|error| {
        Code::BadRequest
            .because(format!("cannot listen on {}: {error}; choose another address with --bind", settings.bind))
    })?;
    let address = listener.local_addr()?;
    let mut announcement = format!("listening on http://{address}\n");
    if settings.token.is_empty() && !address.ip().is_loopback() {
        settings.token = crate::ids::random(24);
        announcement += &format!("token: {0}\nopen http://{address}/#token={0}\n", settings.token);
    }

    let app = Arc::new(App::open(settings)?);
    super::block_on(async {
        let shutdown = CancellationToken::new();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let (mut signals, shutdown) = (signal(kind)?, shutdown.clone());
            tokio::spawn(async move { signals.recv().await.inspect(|()| shutdown.cancel()) });
        }
        let server = crate::server::serve(app.clone(), listener, shutdown)?;
        let _lanes = app.start_lanes(&JobKind::ALL)?;
        // Nobody may be reading, and that is no reason to stop.
        let _ = std::io::stdout().write_all(announcement.as_bytes());
        server.await
    })
}
