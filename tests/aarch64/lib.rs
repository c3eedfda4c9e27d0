#[path = "../../src/nn/mod.rs"]
pub mod nn;
