//! How much of the training is done.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Counts the steps of all the networks of a job.
pub(crate) struct Meter<'a> {
    done: AtomicUsize,
    total: usize,
    progress: &'a (dyn Fn(f64) + Sync),
}

impl<'a> Meter<'a> {
    /// Tells `progress` what share of the `total` is done.
    pub fn new(total: usize, progress: &'a (dyn Fn(f64) + Sync)) -> Self {
        Self { done: AtomicUsize::new(0), total, progress }
    }

    pub fn advance(&self, steps: usize) {
        let done = self.done.fetch_add(steps, Ordering::Relaxed) + steps;
        (self.progress)((done as f64 / self.total as f64).min(1.0));
    }
}
