//! Merkle trees of Blake3 hashes. The verifier knows each tree's depth, so a leaf cannot pass for a parent.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::{channel::Transcript, error::Result};

pub type Hash = [u8; 32];

fn parent(children: &[Hash]) -> Hash {
    blake3::hash(children.as_flattened()).into()
}

/// Its levels, from the leaves to the root.
pub struct Tree(Vec<Vec<Hash>>);

impl Tree {
    /// The number of `leaves` is a power of two.
    pub fn new(leaves: Vec<Hash>) -> Self {
        let above = |level: &Vec<Hash>| (level.len() > 1).then(|| level.par_chunks(2).map(parent).collect());
        Self(std::iter::successors(Some(leaves), above).collect())
    }

    pub fn leaves(&self) -> &[Hash] {
        &self.0[0]
    }

    pub fn root(&self) -> Hash {
        self.0[self.0.len() - 1][0]
    }
}

/// Shows that these `leaves` lie under `root`, by the hashes beside their paths. Each is written once.
pub fn authenticate(
    transcript: &mut Transcript,
    tree: Option<&Tree>,
    (root, depth): (Hash, usize),
    leaves: BTreeMap<usize, Hash>,
) -> Result<()> {
    let mut known = leaves;
    for level in 0..depth {
        let mut above = BTreeMap::new();
        while let Some((index, hash)) = known.pop_first() {
            let sibling = match known.remove(&(index ^ 1)) {
                Some(sibling) => sibling,
                None => transcript.array(tree.map(|tree| tree.0[level][index ^ 1]))?,
            };
            above.insert(index / 2, parent(&if index % 2 == 0 { [hash, sibling] } else { [sibling, hash] }));
        }
        known = above;
    }
    transcript.check(known.get(&0) == Some(&root), "a column is not the committed one")
}
