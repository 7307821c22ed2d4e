//! Tells the C library's allocator to keep freed memory.
//!
//! A proof makes and drops many long vectors. By default each goes back to the operating system, and touching new pages
//! then costs about as much as all the arithmetic. The setting holds for the whole process, from its first proof on.

/// Only the GNU library needs this.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "the allocator has only a C interface")]
    {
        /// The longest block that the library can be told to take from a heap. A thread's heap is twice as long.
        const LONGEST: i32 = 1 << 25;
        static ONCE: std::sync::Once = std::sync::Once::new();
        let settings =
            [(libc::M_MMAP_THRESHOLD, LONGEST), (libc::M_TOP_PAD, 2 * LONGEST), (libc::M_TRIM_THRESHOLD, i32::MAX)];
        // SAFETY: the call takes only integers, and the allocator's own lock. A value that it refuses changes nothing.
        ONCE.call_once(|| settings.into_iter().for_each(|(name, value)| _ = unsafe { libc::mallopt(name, value) }));
    }
}
