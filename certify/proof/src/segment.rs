//! One link in the chain of a certificate.

use phaze_net::Digest;
use serde::{Deserialize, Serialize};

/// Which batch of which certificate a proof is for.
#[derive(Clone, Copy, Serialize)]
pub struct Place {
    /// The segment's digest, which covers the commitment and every earlier segment.
    pub segment: Digest,
    pub index: usize,
    pub events: usize,
}

/// Events that were added together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    /// The commitment to the model.
    pub commitment: Digest,
    /// The digest of the certificate that this segment extends, unless it is the first.
    pub parent: Option<Digest>,
    /// The events' [`Events::digest`](phaze_net::Events::digest).
    pub events: Digest,
    /// How many events there are.
    pub count: usize,
    /// How many each batch holds; the last holds the rest.
    pub batch_size: usize,
}

impl Segment {
    /// Identifies the certificate that ends with this segment. Every proof of the segment hashes it.
    pub fn digest(&self) -> Digest {
        Digest::of("phaze segment 1", self)
    }

    /// The number of batches.
    pub fn batches(&self) -> usize {
        self.count.div_ceil(self.batch_size)
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = Place> + use<> {
        let (segment, Self { count, batch_size, .. }) = (self.digest(), *self);
        (0..self.batches()).map(move |index| Place {
            segment,
            index,
            events: batch_size.min(count - index * batch_size),
        })
    }
}
