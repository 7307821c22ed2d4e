//! Events as integers.

use std::slice::ChunksExact;

use crate::{Digest, Error, Range, require};

/// Events in order, each one integer per feature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Events {
    width: usize,
    values: Vec<i32>,
}

impl Events {
    /// Wraps `values`, which hold whole events of `width` features one after another.
    ///
    /// # Panics
    /// If `width` is zero or does not divide the number of values.
    pub fn new(width: usize, values: Vec<i32>) -> Self {
        assert!(width > 0 && values.len().is_multiple_of(width), "events must be whole");
        Self { width, values }
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of events.
    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// Whether there are no events.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Every value, event after event.
    pub fn values(&self) -> &[i32] {
        &self.values
    }

    /// One event.
    pub fn row(&self, index: usize) -> &[i32] {
        &self.values[index * self.width..][..self.width]
    }

    /// Every event.
    pub fn rows(&self) -> ChunksExact<'_, i32> {
        self.values.chunks_exact(self.width)
    }

    /// A copy of the events at `indices`.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        Self::new(self.width, indices.into_iter().flat_map(|index| self.row(index)).copied().collect())
    }

    /// Identifies these events in this order.
    pub fn digest(&self) -> Digest {
        self.digest_of(0..self.len())
    }

    /// The [`Events::digest`] that the events at `part` would have alone.
    pub fn digest_of(&self, part: std::ops::Range<usize>) -> Digest {
        Digest::of("phaze events 1", &(self.width, &self.values[part.start * self.width..part.end * self.width]))
    }

    /// Checks that each feature lies in its range.
    pub fn check(&self, ranges: &[Range]) -> Result<(), Error> {
        require!(ranges.len() == self.width, "the events have {} features; expected {}", self.width, ranges.len());
        for (event, row) in self.rows().enumerate() {
            for (feature, (&value, range)) in row.iter().zip(ranges).enumerate() {
                require!(
                    range.contains(value.into()),
                    "event {event}, feature {feature}: {value} is outside {} to {}",
                    range.lo,
                    range.hi
                );
            }
        }
        Ok(())
    }
}
