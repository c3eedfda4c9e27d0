//! FFmpeg's log. Some demuxers step over damage and say so only there, so their errors are noted.
//! Nothing is printed: its messages would go to standard error, outside the server's own log.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};

use ffmpeg_next::ffi;

thread_local! {
    static WATCHED: Cell<*const c_void> = const { Cell::new(std::ptr::null()) };
    static HAS_COMPLAINED: Cell<bool> = const { Cell::new(false) };
}

/// Call it before any other use of FFmpeg.
pub fn prepare_ffmpeg() {
    static PREPARED: std::sync::Once = std::sync::Once::new();
    PREPARED.call_once(|| {
        // SAFETY: the callback may run on any thread, and reads nothing through its pointers.
        unsafe { ffi::av_log_set_callback(Some(note)) };
        // Without this, its errors have no text.
        ffmpeg_next::util::error::register_all();
    });
}

/// The type of a `va_list` differs between platforms.
extern "C" fn note<Arguments>(context: *mut c_void, level: c_int, _: *const c_char, _: Arguments) {
    if level <= ffi::AV_LOG_ERROR && WATCHED.get() == context {
        HAS_COMPLAINED.set(true);
    }
}

/// Also returns whether `context` logged an error on this thread meanwhile.
pub fn watching<T>(context: *const c_void, call: impl FnOnce() -> T) -> (T, bool) {
    WATCHED.set(context);
    HAS_COMPLAINED.set(false);
    (call(), HAS_COMPLAINED.get())
}
