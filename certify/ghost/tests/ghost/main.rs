//! The constructions keep a model's outputs, and the audit undoes them and others like them.

mod dense;
mod transformer;
mod witness;

use phaze_ghost::hollow::{Disguise, Plan};

/// Each attack, and all together, bare, in each disguise and in all of them.
fn plans() -> Vec<Plan> {
    let disguises = Disguise::ALL.map(|one| vec![one]).into_iter().chain([vec![], Disguise::ALL.into()]);
    let sizes = [(2, 1, 1), (1, 3, 1), (1, 1, 2), (3, 2, 3)];
    let plans = disguises
        .flat_map(|all| sizes.map(|(depth, pad, width)| Plan { depth, pad, width, disguises: all.clone(), seed: 7 }));
    plans.collect()
}
