//! The constructions keep a model's outputs, and the audit undoes them and others like them.

mod ablation;
mod dense;
mod drift;
mod rank;
mod transformer;
mod witness;

use phaze_ghost::hollow::{Disguise, Plan};

/// Each attack, and all together, bare, in each disguise and in all of them.
fn plans() -> Vec<Plan> {
    let disguises = Disguise::ALL.map(|one| vec![one]).into_iter().chain([vec![], Disguise::ALL.into()]);
    let sizes = [(2, 1, 1), (1, 3, 1), (1, 1, 2), (3, 2, 3)];
    let plan = |disguises, (depth, pad, width)| Plan { depth, pad, width, shares: 0.0, disguises, seed: 7 };
    disguises.flat_map(|all| sizes.map(|size| plan(all.clone(), size))).collect()
}
