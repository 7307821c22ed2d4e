//! How large a certificate's parts may be. The prover keeps the same limits as the verifier.

use crate::{Checked, ensure};

/// The most that there may be of something, and what that is.
#[derive(Clone, Copy)]
pub struct Limit(pub usize, pub &'static str);

impl Limit {
    pub fn check(self, count: usize) -> Checked<()> {
        let Self(most, what) = self;
        ensure!(count <= most, "there are {count} {what}; the limit is {most}");
        Ok(())
    }
}

pub const FEATURES: Limit = Limit(phaze_net::MAX_FAN_IN, "features");
pub const LOGITS: Limit = Limit(1 << 15, "logits");
pub const LAYERS: Limit = Limit(1 << 12, "layers in one network");
pub const NEURONS: Limit = Limit(1 << 21, "neurons in the committed layers");
pub const MODEL_BYTES: Limit = Limit(16 << 20, "bytes in the model's graph, without its weights");
pub const SEGMENTS: Limit = Limit(1 << 16, "segments");

pub const CODE: Limit = Limit(1 << 12, "values in the early exit's code");
pub const EXIT_NEURONS: Limit = Limit(1 << 15, "neurons in the early exit");
/// Twice a dense layer that narrows the longest code.
pub const EXIT_WEIGHTS: Limit = Limit(1 << 25, "weights in the early exit, zeros included");
pub const EXIT_BYTES: Limit = Limit(8 << 20, "bytes in the early exit's graph");
pub const EXIT_PRODUCTS: Limit = Limit(1 << 18, "non-zero weights in the early exit");

/// The features, trunk outputs, code values and logits of a batch.
pub const BATCH_VALUES: usize = 1 << 25;
/// The early exit's products and neurons, over all the events of a batch. Its trunk runs before the
/// batch's proofs can be checked.
pub const BATCH_WORK: usize = 1 << 33;

/// A map is built by trying every code, if there are at most this many.
pub const SWEPT_CODES: u64 = 1 << 24;
/// Only a code that is mostly constants can pass this.
pub const SWEPT_VALUES: Limit = Limit(1 << 30, "values in all the early exit's possible codes, mostly constants");

/// The code values that the votes may keep, once the batches have held this many feature values and logits.
pub fn kept_values(stored: usize) -> Limit {
    Limit((1 << 24) + 16 * stored, "code values in the map's entries, which needs a shorter code")
}
