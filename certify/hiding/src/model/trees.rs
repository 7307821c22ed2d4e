//! Ensembles of trees. The proof walks each tree through sealed tables of all nodes, so it costs the depth and not the
//! number of leaves. Every walk takes as many steps as the deepest tree needs, and a leaf leads back to itself.

use phaze_net::{
    Range,
    graph::{Tree, TreeNode},
};

use super::description::Parameter;
use crate::circuit::{Circuit, Tensor};

/// The root of each tree and then, for each node, its feature, threshold, first child and values. The features lie in
/// `range`. The tables are filled to a power of two, which hides their length.
pub fn tables(trees: &[Tree], range: Range) -> Vec<Parameter> {
    let Some(width) = trees.iter().map(|tree| tree.width).max() else { return Vec::new() };
    let count = trees.iter().map(|tree| tree.nodes.len()).sum::<usize>().next_power_of_two();
    let (mut roots, mut leaves, mut root) = (Vec::new(), vec![0; count * width], 0);
    let [mut features, mut thresholds, mut children] = [(); 3].map(|()| vec![0; count]);
    for tree in trees {
        for (place, node) in (root..).zip(&tree.nodes) {
            (features[place], thresholds[place], children[place]) = match *node {
                TreeNode::Split { feature, threshold, below } => {
                    (feature.into(), threshold.clamp(range.lo, range.hi + 1), root as i64 + i64::from(below))
                }
                TreeNode::Leaf(row) => {
                    let values = &tree.leaves[row as usize * tree.width..][..tree.width];
                    leaves[place * width..][..tree.width].copy_from_slice(values);
                    (0, range.lo, place as i64 - 1)
                }
            };
        }
        roots.push(root as i64);
        root += tree.nodes.len();
    }
    let lists = [roots, features, thresholds, children].map(Parameter::list);
    lists.into_iter().chain([Parameter::matrix(&leaves, width)]).collect()
}

/// The values of the leaf that each event of `x` reaches in each tree, in so many steps.
pub fn walk(circuit: &mut Circuit, x: &Tensor, tables: &[Tensor; 5], depth: usize) -> Tensor {
    let [roots, features, thresholds, children, leaves] = tables;
    let (events, columns, count, width) = (x.shape[0], x.shape[1] as i64, leaves.shape[0] as i64, leaves.shape[1]);
    // A feature beyond the event's would be another event's.
    let features = circuit.narrow("feature", features, &[Range::new(0, columns - 1)]);
    let [roots, children] = [roots, children].map(|nodes| circuit.narrow("node", nodes, &[Range::new(-1, count - 1)]));
    let tables = [x, &features, thresholds, &children, leaves].map(|entries| circuit.table(entries));
    let ([values, features, thresholds, children, leaves], shape) = (tables, [events, roots.size()]);
    let starts = circuit.indices(vec![events, 1]).broadcast(&shape);
    let mut nodes = roots.reshaped(vec![1, shape[1]]).broadcast(&shape);
    for _ in 0..depth {
        let [feature, threshold, child] = [features, thresholds, children].map(|table| circuit.fetch(table, &nodes, 0));
        let value = circuit.fetch(values, &feature.plus(columns, &starts), 0);
        nodes = child.plus(1, &circuit.at_least(&value, &threshold));
    }
    circuit.fetch_rows(leaves, &nodes, width)
}
