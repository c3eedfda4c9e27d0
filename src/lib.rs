//! Framewire: a WebSocket-first realtime video analysis server. `docs/architecture.md` is the map.

pub mod analyze;
pub mod app;
pub mod chat;
pub mod cli;
pub mod cluster;
pub mod error;
pub mod export;
pub mod hub;
mod ids;
pub mod jobs;
pub mod keys;
pub mod layers;
pub mod library;
pub mod live;
pub mod media;
pub mod metrics;
pub mod models;
pub mod nn;
pub mod propagate;
pub mod protocol;
pub mod runtime;
pub mod segment;
pub mod server;
pub mod settings;
pub mod store;
pub mod tasks;
mod urls;
