//! Decision trees.

use serde::{Deserialize, Serialize};

use crate::{Error, Range, require};

/// One tree of an ensemble. Each leaf adds to the same run of the ensemble's outputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    /// The first output of that run.
    pub first_output: usize,
    /// Its length.
    pub width: usize,
    /// The root, and then each node after its parent.
    pub nodes: Vec<TreeNode>,
    /// A row of `width` values for each leaf.
    pub leaves: Vec<i32>,
}

/// A node of a [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TreeNode {
    /// Goes on to node `below` if the feature is below the threshold, and else to the node after that one.
    Split {
        /// The position of the value that is compared.
        feature: u32,
        /// The least value that does not go to `below`.
        threshold: i64,
        /// The first of its two children.
        below: u32,
    },
    /// Ends with this row of the leaves.
    Leaf(u32),
}

impl Tree {
    /// The values of the leaf that `features` reach.
    pub fn leaf(&self, features: &[i64]) -> &[i32] {
        let mut node = 0;
        loop {
            match self.nodes[node] {
                TreeNode::Split { feature, threshold, below } => {
                    node = below as usize + usize::from(features[feature as usize] >= threshold);
                }
                TreeNode::Leaf(row) => return &self.leaves[row as usize * self.width..][..self.width],
            }
        }
    }

    /// The most splits on the way to a leaf.
    pub fn depth(&self) -> usize {
        let mut depths = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let TreeNode::Split { below, .. } = *node {
                depths[index] = 1 + usize::max(depths[below as usize], depths[below as usize + 1]);
            }
        }
        depths[0]
    }

    pub(super) fn check(&self, features: usize, outputs: usize) -> Result<(), Error> {
        let fits = self.width > 0 && self.first_output.checked_add(self.width).is_some_and(|end| end <= outputs);
        require!(fits, "a tree adds to other outputs than the ensemble's {outputs}");
        require!(!self.nodes.is_empty() && self.leaves.len().is_multiple_of(self.width), "a tree is incomplete");
        for (index, node) in self.nodes.iter().enumerate() {
            let sound = match *node {
                TreeNode::Split { feature, below, .. } => {
                    (feature as usize) < features && (index + 1..self.nodes.len() - 1).contains(&(below as usize))
                }
                TreeNode::Leaf(row) => (row as usize) < self.leaves.len() / self.width,
            };
            require!(sound, "node {index} of a tree names a feature, a child or a leaf that it cannot have");
        }
        Ok(())
    }

    /// The range of what it adds to the output at `offset` in its run.
    pub(super) fn range(&self, offset: usize) -> Range {
        Range::of(self.leaves.iter().skip(offset).step_by(self.width).map(|&value| value.into()))
    }
}
