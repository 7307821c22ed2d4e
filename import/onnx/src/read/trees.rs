//! Tree ensembles, as XGBoost, LightGBM and scikit-learn are exported.
//!
//! No event holds a NaN, so the branches for missing values are never taken.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::{Itertools, izip};
use phaze_net::graph::Size;

use super::{
    call::{Call, Family, Value},
    classical,
    ensemble::{Ensemble, Node},
    tensor::Element,
};
use crate::float::{Op, Term};
use crate::{Error, Result, fail};

/// A branch's tests, in the order of their numbers in the newest operator.
const MODES: [&str; 7] =
    ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"];

pub const FAMILY: Family = Family {
    operators: &[
        "TreeEnsembleClassifier base_values class_ids class_nodeids class_treeids class_weights classlabels_int64s \
         classlabels_strings nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true \
         nodes_modes nodes_nodeids nodes_treeids nodes_truenodeids nodes_values post_transform",
        "TreeEnsembleRegressor aggregate_function base_values n_targets nodes_falsenodeids nodes_featureids \
         nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids nodes_truenodeids \
         nodes_values post_transform target_ids target_nodeids target_treeids target_weights",
        "TreeEnsemble aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs \
         nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_splits \
         nodes_trueleafs nodes_truenodeids post_transform tree_roots",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let classifies = call.operator() == "TreeEnsembleClassifier";
    let ensemble = match call.operator() {
        "TreeEnsemble" => of_branches_and_leaves(call)?,
        _ => of_nodes(call, if classifies { "class" } else { "target" })?,
    };
    let (x, mut bases) = (call.input(0)?.with_rank(2)?.joined_from(1)?, call.numbers_or("base_values", 0.0)?);
    let outputs = if classifies { classical::note_classes(call).len() } else { call.int("n_targets", 1) as usize };
    let forest = Arc::new(ensemble.forest(x.shape()[1], outputs)?);
    let row = |row: usize| x.slice(0, row..row + 1)?.flat()?.then(Op::Trees(forest.clone()), &[])?.with_rank(2);
    let sums = Term::concatenate(&(0..x.shape()[0]).map(row).collect::<Result<Vec<_>>>()?, 0)?;
    if !classifies {
        let sums = match (call.text("aggregate_function", "").as_str(), call.int("aggregate_function", 1)) {
            ("SUM", _) | ("", 1) => sums,
            ("AVERAGE", _) | ("", 0) => sums.over(forest.trees.len() as f64)?,
            _ => return call.refuse("aggregate_function"),
        };
        return Ok(vec![Value::new(classical::transformed(call, sums.plus(bases)?)?, Element::FLOAT)]);
    }
    let (2, Ok(used)) = (outputs, ensemble.weights().map(|&(output, _)| output).all_equal_value()) else {
        return classical::classify(call, sums.plus(bases)?);
    };
    // A binary classifier may store only the second class's score, or its probability.
    bases = bases.flat()?.slice(0, bases.size() - 1..bases.size())?;
    let score = sums.slice(1, used..used + 1)?.plus(bases)?;
    if call.text("post_transform", "NONE") == "NONE" && ensemble.weights().all(|&(_, weight)| weight >= 0.0) {
        return classical::classify(call, Term::concatenate(&[score.complement()?, score], 1)?);
    }
    classical::classify(call, classical::opposed(score)?)
}

/// The lists with these `names`, which must be equally long.
fn lists<const N: usize>(call: &Call, names: [&str; N]) -> Result<[Vec<f64>; N]> {
    let lists: Vec<Vec<f64>> = names.iter().map(|name| call.numbers(name)).try_collect()?;
    if !lists.iter().map(Vec::len).all_equal() {
        fail!("its lists {names:?} differ in length; export the model again");
    }
    Size::default().plus(Size { tree_nodes: lists[0].len(), ..Size::default() })?;
    Ok(lists.try_into().expect("there is a list for each name"))
}

/// From one list of nodes, with weights whose names begin with `prefix`.
fn of_nodes(call: &Call, prefix: &str) -> Result<Ensemble> {
    let names = [
        "nodes_treeids",
        "nodes_nodeids",
        "nodes_featureids",
        "nodes_values",
        "nodes_truenodeids",
        "nodes_falsenodeids",
    ];
    let ([trees, ids, features, values, yes, no], modes) = (lists(call, names)?, call.texts("nodes_modes"));
    let places: HashMap<_, _> =
        izip!(&trees, &ids, 0..).map(|(&tree, &id, at)| ((tree as i64, id as i64), at)).collect();
    let place = |tree: f64, id: f64| {
        let missing = || Error(format!("tree {tree} has no node {id}; export the model again"));
        places.get(&(tree as i64, id as i64)).copied().ok_or_else(missing)
    };
    let mut ensemble = Ensemble { nodes: trees.iter().map(|_| Node::Leaf(Vec::new())).collect(), roots: Vec::new() };
    let mut is_root = vec![true; trees.len()];
    for (at, mode) in (0..trees.len()).zip(&modes).filter(|(_, mode)| *mode != "LEAF") {
        let children = [place(trees[at], yes[at])?, place(trees[at], no[at])?];
        children.iter().for_each(|&child: &usize| is_root[child] = false);
        ensemble.nodes[at] = ensemble.branch(mode, features[at] as usize, &[values[at]], children)?;
    }
    // Nodes that no branch leads to may follow a tree's root.
    ensemble.roots = (0..trees.len()).filter(|&at| is_root[at]).unique_by(|&at| trees[at] as i64).collect();
    let names = ["treeids", "nodeids", "ids", "weights"].map(|name| format!("{prefix}_{name}"));
    let [trees, ids, outputs, weights] = lists(call, names.each_ref().map(String::as_str))?;
    for (tree, id, output, weight) in izip!(trees, ids, outputs, weights) {
        if let Node::Leaf(weights) = &mut ensemble.nodes[place(tree, id)?] {
            weights.push((output as usize, weight));
        }
    }
    Ok(ensemble)
}

fn of_branches_and_leaves(call: &Call) -> Result<Ensemble> {
    let [modes, features, values] = lists(call, ["nodes_modes", "nodes_featureids", "nodes_splits"])?;
    let names = ["nodes_truenodeids", "nodes_trueleafs", "nodes_falsenodeids", "nodes_falseleafs", "nodes_modes"];
    let ([yes, yes_is_leaf, no, no_is_leaf, _], members) = (lists(call, names)?, call.numbers("membership_values")?);
    let [outputs, weights] = lists(call, ["leaf_targetids", "leaf_weights"])?;
    let leaves = izip!(outputs, weights).map(|(output, weight)| Node::Leaf(vec![(output as usize, weight)]));
    let nodes = modes.iter().map(|_| Node::Leaf(Vec::new())).chain(leaves).collect_vec();
    let (count, mut sets) = (nodes.len(), members.split(|value| value.is_nan()));
    let place = |id: f64, is_leaf: f64| match (id + is_leaf * modes.len() as f64) as usize {
        place if place < count => Ok(place),
        _ => fail!("it has no node {id}; export the model again"),
    };
    let roots = call.numbers("tree_roots")?.into_iter().map(|root| place(root, 0.0)).try_collect()?;
    let mut ensemble = Ensemble { nodes, roots };
    for (at, &mode) in modes.iter().enumerate() {
        let mode = MODES.get(mode as usize).unwrap_or(&"of an unknown number");
        let values = if *mode == "BRANCH_MEMBER" { sets.next().unwrap_or_default() } else { &values[at..=at] };
        let children = [place(yes[at], yes_is_leaf[at])?, place(no[at], no_is_leaf[at])?];
        ensemble.nodes[at] = ensemble.branch(mode, features[at] as usize, values, children)?;
    }
    Ok(ensemble)
}
