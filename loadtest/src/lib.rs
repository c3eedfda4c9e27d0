//! A real server on loopback, and plain blocking clients for it. The benchmarks and the server's
//! own black-box tests share them.

mod ffmpeg;
mod http;
mod server;
mod socket;

pub use ffmpeg::{ffmpeg, photo};
pub use http::Response;
pub use server::Server;
pub use socket::Socket;
