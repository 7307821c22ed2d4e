//! The ablation challenge catches units that do nothing, and no other ghosts.

use phaze_ghost::{
    audit::{Settings, ablation},
    hollow::{self, Disguise, Plan},
};
use phaze_transformer::Family;

use crate::{dense, transformer};

/// Whether a transformer and a dense network are caught, when both are enlarged by these factors.
fn caught([depth, pad, width]: [usize; 3], disguises: &[Disguise]) -> [bool; 2] {
    let (plan, settings) =
        (Plan { depth, pad, width, disguises: disguises.into(), ..Plan::default() }, Settings::default());
    let model = hollow::transformer(transformer::inner(Family::Gpt2, true), &plan).unwrap();
    let network = hollow::dense(&dense::inner(), &plan).unwrap();
    [ablation::transformer(&model, None, &settings), ablation::dense(&network, &dense::events(2000, 1), &settings)]
        .map(|found| found.unwrap().hollow)
}

#[test]
fn idle_units_are_caught_and_honest_ones_are_not() {
    assert_eq!(caught([1, 1, 1], &[]), [false; 2]);
    for disguises in [&[][..], &[Disguise::Permute, Disguise::Rescale, Disguise::Noise, Disguise::Busy]] {
        assert_eq!(caught([1, 8, 1], disguises), [true; 2]);
        assert!(caught([2, 1, 1], disguises)[0]);
    }
}

#[test]
fn copies_pairs_that_cancel_and_identity_layers_evade_it() {
    assert_eq!(caught([1, 1, 2], &[]), [false; 2]);
    assert_eq!(caught([2, 3, 1], &[Disguise::Cancel]), [false; 2]);
    assert!(!caught([3, 1, 1], &[])[1]);
}
