//! `framewire worker`.

use clap::Args;

use crate::cluster::{Link, Worker};
use crate::error::Result;
use crate::settings::Sources;

#[derive(Args)]
pub struct Arguments {
    /// The NATS server that the Framewire server uses.
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
}

pub fn run(Arguments { nats }: Arguments, sources: Sources) -> Result<()> {
    let settings = sources.flags([("nats", nats)])?.finish()?;
    super::block_on(async {
        let shutdown = super::shutdown_on_signal()?;
        let worker = Worker::start(&settings, Link::connect(&settings, "worker").await?).await?;
        super::announce("waiting for work\n");
        worker.run(&shutdown).await;
        Ok(())
    })
}
