//! A real server on loopback, and plain blocking clients for it. The benchmarks and the server's
//! own black-box tests share them.

mod deadline;
mod ffmpeg;
mod http;
mod metrics;
mod server;
mod socket;

pub use deadline::{OutputInTime, in_time};
pub use ffmpeg::{ffmpeg, photo};
pub use http::Response;
pub use metrics::Metrics;
pub use server::{Server, memory_mb, signal};
pub use socket::Socket;
