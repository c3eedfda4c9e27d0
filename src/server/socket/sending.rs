//! Writes to many connections at once, none of which waits.

use std::io::IoSlice;
use std::os::fd::BorrowedFd;

use socket2::SockRef;

pub struct Write<'a> {
    pub connection: BorrowedFd<'a>,
    pub parts: [IoSlice<'a>; 2],
    /// It stays zero on an error too, which the connection's next write meets again.
    pub sent_bytes: usize,
}

/// Call it once on each thread that sends.
pub fn prepare() {
    #[cfg(target_os = "linux")]
    ring::open();
}

pub fn send_all(writes: &mut [Write]) {
    #[cfg(target_os = "linux")]
    if writes.len() > 1 && ring::send_all(writes) {
        return;
    }
    for write in writes {
        write.sent_bytes = SockRef::from(&write.connection).send_vectored(&write.parts).unwrap_or(0);
    }
}

/// One system call for all of them costs about a tenth less than one for each.
#[cfg(target_os = "linux")]
mod ring {
    use std::cell::Cell;
    use std::io::ErrorKind;
    use std::os::fd::AsRawFd;

    use io_uring::{IoUring, opcode, types};

    use super::Write;
    use crate::hub::SUBSCRIBERS_PER_TURN;

    thread_local!(static RING: Cell<Option<IoUring>> = const { Cell::new(None) });

    /// Containers often forbid io_uring.
    pub fn open() {
        RING.set(IoUring::new(SUBSCRIBERS_PER_TURN as u32).ok());
    }

    /// Returns false, having done nothing, if this thread has no ring.
    pub fn send_all(writes: &mut [Write]) -> bool {
        let Some(mut ring) = RING.take() else { return false };
        let headers: Vec<_> = writes.iter().map(header).collect();
        for (index, (write, header)) in writes.iter().zip(&headers).enumerate() {
            let entry = opcode::SendMsg::new(types::Fd(write.connection.as_raw_fd()), header)
                .flags((libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL) as u32);
            // SAFETY: a send that may not wait ends as it is submitted, and one that is never submitted
            // goes with the ring. Both happen below, while its header and bytes are alive.
            unsafe { ring.submission().push(&entry.build().user_data(index as u64)) }.expect("a turn fits the ring");
        }
        while ring.completion().len() < writes.len()
            && ring.submit_and_wait(writes.len()).err().is_none_or(|error| error.kind() == ErrorKind::Interrupted)
        {
        }
        let is_whole = ring.completion().len() == writes.len();
        for outcome in ring.completion() {
            writes[outcome.user_data() as usize].sent_bytes = outcome.result().try_into().unwrap_or(0);
        }
        RING.set(is_whole.then_some(ring));
        true
    }

    fn header(write: &Write) -> libc::msghdr {
        // SAFETY: all zeros is a header with no address and no control data.
        let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
        // An `IoSlice` has the layout of an `iovec`.
        (header.msg_iov, header.msg_iovlen) = (write.parts.as_ptr().cast_mut().cast(), write.parts.len() as _);
        header
    }
}
