//! The one runtime: each model is loaded once, each input is encoded once, and a click goes ahead
//! of batch work.

mod admission;
mod cache;
mod catalog;
mod download;
mod models;
mod scheduler;
#[cfg(test)]
mod tests;
mod turns;
mod work;

pub use admission::Admission;
pub use cache::{Cache, Weighted};
pub use catalog::{CATALOG, Published};
pub use download::{Condition, WeightStore, http_client, is_plain_name, is_repository_name};
pub use models::{Model, ModelEvent, ModelList, ModelPool, ModelProgress, ModelStamp};
pub use scheduler::{Scheduler, Timing};
pub use work::{Priority, Work};
