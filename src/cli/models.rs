//! `framewire models`.

use std::path::Path;

use clap::Subcommand;
use indicatif::HumanBytes;

use crate::error::{Result, fail};
use crate::runtime::{CATALOG, Condition, Published, WeightStore, is_repository_name};
use crate::settings::Settings;

#[derive(Subcommand)]
pub enum Action {
    /// Download the configured models, and replace damaged files.
    Pull,
    /// Show the known models, and which are stored.
    List,
    /// Check the stored files of the configured models against their checksums.
    Verify,
}

pub fn run(action: Action, settings: &Settings) -> Result<()> {
    let store = WeightStore::from_environment();
    let configured = settings.models().map(|(_, name)| name).filter(|name| is_downloadable(name));
    match action {
        Action::Pull => {
            for name in configured {
                pull(name)?;
                let folder = store.with_published(name, None, |model| Ok(store.folder(model)))?;
                println!("{name} is in {}", folder.display());
            }
        }
        Action::List => {
            for model in CATALOG {
                let state = if store.has(model) { "stored" } else { "absent" };
                println!(
                    "{:40} {} {:>12} {state}",
                    model.name,
                    &model.revision[..8],
                    HumanBytes(model.total_bytes()).to_string()
                );
            }
        }
        Action::Verify => {
            let mut are_intact = true;
            for name in configured {
                let condition = store.with_published(name, None, |model| store.verify(model))?;
                println!("{name:40} {}", format!("{condition:?}").to_lowercase());
                are_intact &= condition == Condition::Intact;
            }
            if !are_intact {
                fail!(Conflict, "some weights are absent or damaged; run `framewire models pull`");
            }
        }
    }
    Ok(())
}

fn is_downloadable(name: &str) -> bool {
    Published::find(name).is_some() || (is_repository_name(name) && !Path::new(name).exists())
}

/// Downloads a model with a progress bar, unless it is a folder or an upload.
pub fn pull(name: &str) -> Result<()> {
    if !is_downloadable(name) {
        return Ok(());
    }
    let store = WeightStore::from_environment();
    store.with_published(name, None, |model| {
        let bar = super::progress_bar(name, model.total_bytes(), "{bytes}/{total_bytes}");
        store.fetch(model, |bytes| bar.set_position(bytes)).map(drop)
    })
}
