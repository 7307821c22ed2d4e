//! A limit on folding, which keeps a small file from taking much memory.

use std::cell::Cell;

use crate::{MAX_WEIGHTS, Result, fail};

/// How many more numbers may be computed.
pub struct Budget(Cell<usize>);

impl Budget {
    /// That of a file which stores so many numbers.
    pub fn new(stored: usize) -> Self {
        Self(Cell::new((1 << 25) + 32 * stored.min(MAX_WEIGHTS / 4)))
    }

    /// Accounts for a tensor of `shape` before it is made.
    pub fn spend(&self, shape: &[usize]) -> Result<()> {
        let count = shape.iter().fold(1usize, |count, &length| count.saturating_mul(length.max(1)));
        match self.0.get().checked_sub(count) {
            Some(left) => self.0.set(left),
            None => fail!("folding it needs far more numbers than the file stores, which exceeds the limit"),
        }
        Ok(())
    }
}
