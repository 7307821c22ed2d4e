//! Trees as a file lists them, and their conversion to a forest.

use std::collections::BTreeMap;

use itertools::Itertools;
use phaze_net::graph::{Size, Tree, TreeNode};

use crate::float::{Cut, Forest};
use crate::{Result, fail};

/// The greatest leaf has this many bits, which is more than a float32 has.
const LEAF_BITS: i32 = 30;

/// The nodes of all trees, as the file has them. Several branches may lead to one node.
#[derive(Default)]
pub struct Ensemble {
    pub nodes: Vec<Node>,
    pub roots: Vec<usize>,
}

pub enum Node {
    Split {
        feature: usize,
        cut: Cut,
        below: usize,
        above: usize,
    },
    /// What it adds to each output.
    Leaf(Vec<(usize, f64)>),
}

impl Ensemble {
    /// The split for a test of `feature` against `values`. A test for equality adds further splits.
    pub fn branch(&mut self, mode: &str, feature: usize, values: &[f64], [yes, no]: [usize; 2]) -> Result<Node> {
        let split = |value, strict, below, above| Node::Split { feature, cut: Cut { value, strict }, below, above };
        let mut add = |node: Node| {
            self.nodes.push(node);
            self.nodes.len() - 1
        };
        Ok(match (mode, values) {
            ("BRANCH_LEQ", &[value]) => split(value, true, yes, no),
            ("BRANCH_LT", &[value]) => split(value, false, yes, no),
            ("BRANCH_GTE", &[value]) => split(value, false, no, yes),
            ("BRANCH_GT", &[value]) => split(value, true, no, yes),
            ("BRANCH_NEQ", &[value]) => split(value, false, yes, add(split(value, true, no, yes))),
            ("BRANCH_EQ" | "BRANCH_MEMBER", &[first, ref rest @ ..]) => {
                let no = rest.iter().fold(no, |no, &value| {
                    let above = add(split(value, true, yes, no));
                    add(split(value, false, no, above))
                });
                split(first, false, no, add(split(first, true, yes, no)))
            }
            _ => fail!("a branch's mode {mode:?} is not supported"),
        })
    }

    pub fn weights(&self) -> impl Iterator<Item = &(usize, f64)> {
        self.nodes.iter().flat_map(|node| if let Node::Leaf(weights) = node { &weights[..] } else { &[] })
    }

    /// The nodes that `root` leads to, each before all that it leads to.
    fn ordered(&self, root: usize, owners: &mut [Option<(usize, bool)>], tree: usize) -> Result<Vec<usize>> {
        let (mut order, mut stack) = (Vec::new(), vec![(root, false)]);
        while let Some((at, leaving)) = stack.pop() {
            match (owners[at].filter(|&(owner, _)| owner == tree), leaving) {
                (_, true) => order.push(at),
                (Some((_, true)), _) => continue,
                (Some(_), _) => fail!("a tree leads in a circle; export the model again"),
                (None, _) => {
                    stack.push((at, true));
                    if let Node::Split { below, above, .. } = self.nodes[at] {
                        stack.extend([(below, false), (above, false)]);
                    }
                }
            }
            owners[at] = Some((tree, leaving));
        }
        order.reverse();
        Ok(order)
    }

    pub fn forest(&self, features: usize, outputs: usize) -> Result<Forest> {
        if self.roots.is_empty() || !self.weights().all(|&(output, weight)| output < outputs && weight.is_finite()) {
            fail!("it has no tree, or a leaf is NaN or adds to none of its {outputs} outputs");
        }
        let peak = self.weights().fold(f64::from(f32::MIN_POSITIVE), |peak, &(_, weight)| weight.abs().max(peak));
        let mut forest = Forest {
            trees: Vec::new(),
            cuts: Vec::new(),
            step: libm::ldexp(1.0, libm::frexp(peak).1 - LEAF_BITS),
            outputs,
        };
        let (mut owners, mut size) = (vec![None; self.nodes.len()], Size::default());
        for (index, &root) in self.roots.iter().enumerate() {
            let order = self.ordered(root, &mut owners, index)?;
            let leaves = order
                .iter()
                .filter_map(|&at| if let Node::Leaf(weights) = &self.nodes[at] { Some(weights) } else { None });
            let (first, last) = leaves.clone().flatten().map(|leaf| leaf.0).minmax().into_option().unwrap_or((0, 0));
            let width = last - first + 1;
            size = size.plus(Size {
                tree_nodes: leaves.count().saturating_mul(width).saturating_add(order.len()),
                ..Size::default()
            })?;
            // Each split's children lie side by side, so a node that two splits share is listed twice.
            let mut tree = Tree { first_output: first, width, nodes: Vec::new(), leaves: Vec::new() };
            let (mut made, mut listed) = (BTreeMap::new(), vec![root]);
            for &at in &order {
                let node = match self.nodes[at] {
                    Node::Split { feature, .. } if feature >= features => {
                        fail!("a tree reads feature {feature} of {features}")
                    }
                    Node::Split { feature, cut, below, above } => {
                        forest.cuts.push(cut);
                        listed.extend([below, above]);
                        TreeNode::Split {
                            feature: feature as u32,
                            threshold: forest.cuts.len() as i64 - 1,
                            below: listed.len() as u32 - 2,
                        }
                    }
                    Node::Leaf(ref weights) => {
                        let mut row = vec![0.0; width];
                        weights.iter().for_each(|&(output, weight)| row[output - first] += weight);
                        tree.leaves.extend(row.into_iter().map(|sum: f64| (sum / forest.step).round() as i32));
                        TreeNode::Leaf((tree.leaves.len() / width - 1) as u32)
                    }
                };
                made.insert(at, node);
            }
            tree.nodes = listed.iter().map(|at| made[at]).collect();
            forest.trees.push(tree);
        }
        Ok(forest)
    }
}
