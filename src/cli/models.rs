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
                let bar = super::progress_bar(model.name, model.total_bytes(), "{bytes}/{total_bytes}");
                let folder = store.fetch(model, |bytes| bar.set_position(bytes))?;
                bar.finish_and_clear();
                println!("{} is in {}", model.name, folder.display());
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
