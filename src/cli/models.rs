//! `framewire models`.

use clap::Subcommand;
use indicatif::HumanBytes;

use crate::error::{Result, fail};
use crate::runtime::{CATALOG, Condition, Published, WeightStore};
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
    let configured = settings.models().filter_map(|(_, name)| Published::find(name));
    match action {
        Action::Pull => {
            for model in configured {
                pull(model.name)?;
                println!("{} is in {}", model.name, store.folder(model).display());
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
            for model in configured {
                let condition = store.verify(model)?;
                println!("{:40} {}", model.name, format!("{condition:?}").to_lowercase());
                are_intact &= condition == Condition::Intact;
            }
            if !are_intact {
                fail!(Conflict, "some weights are absent or damaged; run `framewire models pull`");
            }
        }
    }
    Ok(())
}

/// Downloads a model that is in the catalog, with a progress bar.
pub fn pull(name: &str) -> Result<()> {
    let Some(model) = Published::find(name) else { return Ok(()) };
    let bar = super::progress_bar(name, model.total_bytes(), "{bytes}/{total_bytes}");
    WeightStore::from_environment().fetch(model, |bytes| bar.set_position(bytes)).map(drop)
}
