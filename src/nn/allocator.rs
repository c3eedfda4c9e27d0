//! Layers allocate megabytes at a time, which the system allocator would map and unmap each time.

pub use mimalloc::MiMalloc as Allocator;
use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_set};

/// By default a block of 32 MB or more goes back to the system at once, and a large picture's
/// layers then spend a tenth of their time on fresh pages. Smaller ones are kept for a second.
pub fn keep_large_blocks() {
    const LARGEST_KEPT_KIB: libc::c_long = 96 << 10;
    // SAFETY: this sets a number. Call it before other threads start, since they read it unlocked.
    unsafe { mi_option_set(mi_option_arena_purge_immediate_size, LARGEST_KEPT_KIB) };
}
