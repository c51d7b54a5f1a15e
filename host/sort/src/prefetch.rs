//! Asks for memory ahead of its use. A merge reads from more places at once than the processor follows by itself.
#![allow(unsafe_code)]

const LINE: usize = 64;

/// Of the first few cache lines.
#[inline(always)]
pub(crate) fn prefetch<const LINES: usize, T>(items: &[T]) {
    for line in 0..LINES {
        let address = items.as_ptr().wrapping_byte_add(line * LINE);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE, and a prefetch reads nothing and never faults, whatever the address.
        unsafe {
            std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }
}
