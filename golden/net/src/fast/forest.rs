//! A tree ensemble on several events at once.

use super::lanes::{LANES, Lanes};
use crate::graph::{Tree, TreeNode};

/// Trees in which a leaf leads to itself, so that all lanes take the same steps, and none branches.
#[derive(Clone, Debug)]
pub(super) struct Forest(Vec<Walk>);

#[derive(Clone, Debug)]
struct Walk {
    steps: Vec<Step>,
    depth: usize,
    /// The place of each node's values among the leaves, if it is a leaf.
    rows: Vec<u32>,
    leaves: Vec<i32>,
    outputs: std::ops::Range<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    threshold: f64,
    feature: u32,
    below: u32,
}

impl Forest {
    pub fn new(trees: &[Tree]) -> Self {
        let walk = |tree: &Tree| {
            // A threshold that `f64` must round lies beyond every value, and still does.
            let step = |(index, node): (u32, &TreeNode)| match *node {
                TreeNode::Split { feature, threshold, below } => {
                    (Step { threshold: threshold as f64, feature, below }, 0)
                }
                TreeNode::Leaf(row) => {
                    (Step { threshold: f64::INFINITY, feature: 0, below: index }, row * tree.width as u32)
                }
            };
            let (steps, rows) = (0..).zip(&tree.nodes).map(step).unzip();
            let outputs = tree.first_output..tree.first_output + tree.width;
            Walk { steps, depth: tree.depth(), rows, leaves: tree.leaves.clone(), outputs }
        };
        Self(trees.iter().map(walk).collect())
    }

    /// Computes `output` from `input`, each of which holds `tiles` tensors.
    pub fn apply(&self, input: &[Lanes], tiles: usize, output: &mut [Lanes]) {
        let (features, sums) = (input.len() / tiles, output.len() / tiles);
        output.fill(Lanes::default());
        for walk in &self.0 {
            for (input, output) in input.chunks_exact(features).zip(output.chunks_exact_mut(sums)) {
                let mut nodes = [0; LANES];
                for _ in 0..walk.depth {
                    for (lane, node) in nodes.iter_mut().enumerate() {
                        let Step { threshold, feature, below } = walk.steps[*node];
                        *node = below as usize + usize::from(input[feature as usize].0[lane] >= threshold);
                    }
                }
                for (offset, sum) in output[walk.outputs.clone()].iter_mut().enumerate() {
                    let leaves = nodes.map(|node| f64::from(walk.leaves[walk.rows[node] as usize + offset]));
                    *sum = sum.zip(&Lanes(leaves), |sum, leaf| sum + leaf);
                }
            }
        }
    }
}
