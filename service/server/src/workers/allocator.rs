//! The binary's allocator. In a worker it counts, and ends the process at the cap.

#![expect(unsafe_code, reason = "implementing an allocator")]

use std::{
    alloc::{GlobalAlloc, Layout},
    sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed},
};

use mimalloc::MiMalloc;

use super::protocol::EXIT_OUT_OF_MEMORY;

static IS_CAPPED: AtomicBool = AtomicBool::new(false);
/// Only a worker's job thread allocates in earnest, so a plain load and store keep this well enough.
static BYTES_LEFT: AtomicIsize = AtomicIsize::new(0);

pub struct Allocator;

/// Lets memory in use grow by `bytes` from now, or without limit.
pub fn cap(bytes: Option<usize>) {
    BYTES_LEFT.store(bytes.unwrap_or(0) as isize, Relaxed);
    IS_CAPPED.store(bytes.is_some(), Relaxed);
}

pub fn set_counting(is_counting: bool) {
    IS_CAPPED.store(is_counting, Relaxed);
}

pub fn raise_cap(bytes: usize) {
    count(-(bytes as isize));
}

#[inline]
fn count(growth: isize) {
    if IS_CAPPED.load(Relaxed) {
        let left = BYTES_LEFT.load(Relaxed).saturating_sub(growth);
        BYTES_LEFT.store(left, Relaxed);
        if left < 0 {
            cap(None);
            std::process::exit(EXIT_OUT_OF_MEMORY);
        }
    }
}

// SAFETY: every call goes on to mimalloc unchanged.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { MiMalloc.realloc(pointer, layout, size) }
    }
}
