//! A tree ensemble on float features.

use phaze_net::graph::{Tree, TreeNode};
use phaze_net::lanes::{LANES, Lanes};

/// The test `x >= value`, or `x > value` if it is strict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub value: f64,
    pub strict: bool,
}

/// Trees whose splits are not yet on the integers.
#[derive(Clone, Debug, PartialEq)]
pub struct Forest {
    /// A split's threshold is the position of its cut.
    pub trees: Vec<Tree>,
    pub cuts: Vec<Cut>,
    /// The value of one unit of a leaf.
    pub step: f64,
    pub outputs: usize,
}

impl Forest {
    /// The nodes and leaf values of all trees.
    pub fn size(&self) -> usize {
        self.trees.iter().map(|tree| tree.nodes.len() + tree.leaves.len()).sum()
    }

    /// The sums for one tensor of features. ONNX's trees see them in float32.
    pub fn apply(&self, features: &[Lanes], sums: &mut [Lanes]) {
        sums.fill(Lanes::default());
        for tree in &self.trees {
            // The lanes take turns, so that their loads overlap.
            let (mut nodes, mut moved) = ([0; LANES], true);
            while std::mem::take(&mut moved) {
                for (lane, node) in nodes.iter_mut().enumerate() {
                    if let TreeNode::Split { feature, threshold, below } = tree.nodes[*node] {
                        let x = f64::from(features[feature as usize].0[lane] as f32);
                        let Cut { value, strict } = self.cuts[threshold as usize];
                        (*node, moved) = (below as usize + usize::from((x > value) | (x == value) & !strict), true);
                    }
                }
            }
            for (lane, node) in nodes.into_iter().enumerate() {
                let TreeNode::Leaf(row) = tree.nodes[node] else { unreachable!("every lane has stopped") };
                let leaf = &tree.leaves[row as usize * tree.width..][..tree.width];
                for (sum, &value) in sums[tree.first_output..].iter_mut().zip(leaf) {
                    sum.0[lane] += self.step * f64::from(value);
                }
            }
        }
    }
}
