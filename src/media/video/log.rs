//! FFmpeg's log. Some demuxers and decoders step over damage and say so only there, so that is noted.
//! Nothing is printed: its messages would go to standard error, outside the server's own log.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use ffmpeg_next::ffi;

thread_local! {
    static WATCHED: Cell<*const c_void> = const { Cell::new(std::ptr::null()) };
    static HAS_COMPLAINED: Cell<bool> = const { Cell::new(false) };
}

/// Call it before any other use of FFmpeg.
pub fn prepare_ffmpeg() {
    static PREPARED: std::sync::Once = std::sync::Once::new();
    PREPARED.call_once(|| {
        // SAFETY: the callback may run on any thread.
        unsafe { ffi::av_log_set_callback(Some(note)) };
        // Without this, its errors have no text.
        ffmpeg_next::util::error::register_all();
    });
}

/// The type of a `va_list` differs between platforms.
extern "C" fn note<Arguments>(context: *mut c_void, level: c_int, format: *const c_char, _: Arguments) {
    // SAFETY: a format is a C string.
    let starts_with = |words: &[u8]| unsafe { CStr::from_ptr(format) }.to_bytes().starts_with(words);
    // SAFETY: a context starts with its class. A codec's `opaque` is null, or
    // else the flag of a `Decoder`, which outlives the codec's threads.
    unsafe {
        // With a thread for each frame, FFmpeg before 6.1 says this only here.
        if level == ffi::AV_LOG_INFO
            && starts_with(b"concealing ")
            && context.cast::<*const ffi::AVClass>().as_ref() == Some(&ffi::avcodec_get_class())
            && let Some(has_failed) = (*context.cast::<ffi::AVCodecContext>()).opaque.cast::<AtomicBool>().as_ref()
        {
            has_failed.store(true, Ordering::Release);
        }
    }
    // FLV's demuxer only warns as it drops packets.
    if WATCHED.get() == context && (level <= ffi::AV_LOG_ERROR || starts_with(b"Packet mismatch")) {
        HAS_COMPLAINED.set(true);
    }
}

/// Also returns whether `context` logged an error on this thread meanwhile.
pub fn watching<T>(context: *const c_void, call: impl FnOnce() -> T) -> (T, bool) {
    WATCHED.set(context);
    HAS_COMPLAINED.set(false);
    (call(), HAS_COMPLAINED.get())
}
