//! The hash of a sealed column: a sponge on Poseidon2, which takes few equations to prove.

use std::sync::LazyLock;

use p3_field::PrimeCharacteristicRing;
use p3_goldilocks::{
    GOLDILOCKS_POSEIDON2_RC_16_EXTERNAL_FINAL as FINAL, GOLDILOCKS_POSEIDON2_RC_16_EXTERNAL_INITIAL as INITIAL,
    GOLDILOCKS_POSEIDON2_RC_16_INTERNAL as INTERNAL, GenericPoseidon2LinearLayersGoldilocks as Layers,
    Poseidon2Goldilocks, default_goldilocks_poseidon2_16,
};
use p3_poseidon2::GenericPoseidon2LinearLayers;
use p3_symmetric::Permutation;

use crate::algebra::{F, Fs};

/// The elements of the state. Each block of input overwrites the first [`RATE`] of them.
pub const WIDTH: usize = 16;
pub const RATE: usize = 12;
/// The digest is the first elements of the last state.
pub const DIGEST: usize = 4;
/// The seventh powers in one permutation.
pub const S_BOXES: usize = WIDTH * (INITIAL.len() + FINAL.len()) + INTERNAL.len();

static PERMUTATION: LazyLock<Poseidon2Goldilocks<WIDTH>> = LazyLock::new(default_goldilocks_poseidon2_16);

/// The digest of so many `blocks` of input, in each lane.
pub fn hash(blocks: usize, input: impl Fn(usize) -> Fs) -> [Fs; DIGEST] {
    let mut state = [Fs::ZERO; WIDTH];
    for block in 0..blocks {
        state[..RATE].iter_mut().zip(block * RATE..).for_each(|(element, index)| *element = input(index));
        PERMUTATION.permute_mut(&mut state);
    }
    std::array::from_fn(|index| state[index])
}

/// The permutation, with `s_box` in place of each seventh power.
pub fn permute_with(state: &mut [F; WIDTH], mut s_box: impl FnMut(F) -> F) {
    fn full(state: &mut [F; WIDTH], constants: &[F; WIDTH], s_box: &mut impl FnMut(F) -> F) {
        state.iter_mut().zip(constants).for_each(|(element, &constant)| *element = s_box(*element + constant));
        Layers::external_linear_layer(state);
    }
    Layers::external_linear_layer(state);
    INITIAL.iter().for_each(|constants| full(state, constants, &mut s_box));
    for constant in INTERNAL {
        state[0] = s_box(state[0] + constant);
        Layers::internal_linear_layer(state);
    }
    FINAL.iter().for_each(|constants| full(state, constants, &mut s_box));
}
