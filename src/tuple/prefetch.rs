#![allow(unsafe_code)]
#[inline(always)]
pub(super) fn prefetch_for_write<T>(address: *const T) {
    unsafe {
        std::arch::asm!("prefetchw [{} + 1024]", in(reg) address, options(nostack, preserves_flags, nomem))
    }
}
