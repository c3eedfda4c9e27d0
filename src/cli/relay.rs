//! `framewire relay`.

use std::sync::Arc;

use clap::Args;

use crate::cluster::{Link, Relay};
use crate::error::Result;
use crate::server::Node;
use crate::settings::Sources;

#[derive(Args)]
pub struct Arguments {
    /// The NATS server that the Framewire server uses.
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// The address to listen on. Port 0 picks a free one. [default: 127.0.0.1:8080]
    #[arg(long, value_name = "HOST:PORT")]
    bind: Option<String>,
}

pub fn run(Arguments { nats, bind }: Arguments, sources: Sources) -> Result<()> {
    let settings = sources.flags([("nats", nats), ("bind", bind)])?.finish()?;
    let (listener, announcement) = super::listen(&settings.bind)?;
    super::block_on(async {
        let (shutdown, link) = (super::shutdown_on_signal()?, Link::connect(&settings, "relay").await?);
        let server = crate::server::serve(Node::Relay(Arc::new(Relay::new(settings, link))), listener, shutdown)?;
        super::announce(&announcement);
        server.await
    })
}
