pub mod error;
pub mod media;
pub mod models;
pub mod nn;
pub mod settings;
