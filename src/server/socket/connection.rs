//! Makes sure that a dead socket's TCP connection really goes. actix would wait for ever to flush
//! its last bytes to a peer that has stopped reading.

use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::dev::Extensions;
use actix_web::rt::net::TcpStream;

use crate::metrics::{Counted, METRICS};

struct Descriptor(RawFd);

pub fn remember_connection(stream: &TcpStream, data: &mut Extensions) {
    data.insert(Counted::new(&METRICS.tasks));
    data.insert(Descriptor(stream.as_raw_fd()));
    // The kernel would otherwise hold several megabytes for each stalled reader. So little also
    // stays in a core's cache until it is sent, which makes ranges a quarter faster.
    #[cfg(target_os = "linux")]
    drop(socket2::SockRef::from(stream).set_tcp_notsent_lowat(16 << 10));
}

/// It is open for as long as the request's handler or response body exists.
pub fn descriptor(request: &HttpRequest) -> Option<RawFd> {
    request.conn_data().map(|Descriptor(descriptor)| *descriptor)
}

/// Has the kernel end the connection once sent data has waited this long. Call it from a handler.
#[cfg(target_os = "linux")]
pub fn abort_when_stalled(request: &HttpRequest, timeout: Duration) {
    let Some(descriptor) = descriptor(request) else { return };
    // SAFETY: a handler is polled by its connection's task, which owns the descriptor.
    let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
    if let Err(error) = socket2::SockRef::from(&descriptor).set_tcp_user_timeout(Some(timeout)) {
        tracing::warn!(%error, "a socket has no send time-out");
    }
}

/// Other systems have no such time-out. The socket's requests and queues are still freed.
#[cfg(not(target_os = "linux"))]
pub fn abort_when_stalled(_: &HttpRequest, _: Duration) {}
