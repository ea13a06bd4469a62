//! Hints that fetch a cache line from another core before it is needed. Without them each store
//! to a line that the reader last held waits its turn, which halves the rate between distant cores.
#![allow(unsafe_code)]

/// How far ahead of a row its batch is fetched: about one crossing's worth of rows.
pub(super) const AHEAD_BYTES: usize = 2_048;

/// Fetches the start of a buffer that is about to be written, which no earlier row looks ahead to.
#[inline]
pub(super) fn prefetch_start<T>(buffer: *const T, bytes: usize) {
    for offset in (0..bytes.min(AHEAD_BYTES)).step_by(64) {
        prefetch_for_write(buffer.wrapping_byte_add(offset));
    }
}

#[inline(always)]
pub(super) fn prefetch_for_write<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch never faults and changes no memory, whatever the address.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    let _ = address;
}

#[inline(always)]
pub(crate) fn prefetch_for_read<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: as above.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}
