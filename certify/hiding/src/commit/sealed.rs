//! Commitments that are opened without limit. A query shows only the salted digest of a column, and the proof then
//! reasons about that column in hiding.

use std::collections::BTreeMap;

use p3_field::{PackedValue, PrimeCharacteristicRing};
use phaze_net::Digest;
use rayon::prelude::*;

use super::{
    code::{Codeword, Grid, QUERIES},
    layout::Layout,
    merkle::{Hash, Tree, authenticate},
    sponge::{self, DIGEST, RATE, S_BOXES},
};
use crate::{
    algebra::{F, Fs, LANES, Stream, to_bytes},
    channel::Transcript,
    error::Result,
    key::Key,
};

/// What everyone knows of a sealed commitment.
pub struct Seal {
    pub layout: Layout,
    pub grid: Grid,
    root: Hash,
}

/// What a query of a sealed commitment shows.
pub struct Shown {
    pub positions: Vec<usize>,
    /// The digest of the column at each.
    pub digests: Vec<F>,
    /// For the prover: all that was hashed into each.
    pub inputs: Option<Vec<F>>,
}

impl Seal {
    /// The elements of salt before each column.
    pub const SALT: usize = 4;

    /// For tensors of these `shapes`. Its grid adds the fewest cells to a proof.
    pub fn new<'a>(shapes: impl IntoIterator<Item = &'a [usize]>, root: &Digest) -> Self {
        let layout = Layout::new(shapes, usize::MAX);
        let added = |grid: Grid| 2 * grid.width + QUERIES * Self::blocks_of(grid) * (RATE + 2 * S_BOXES);
        Self { grid: Grid::cheapest(layout.cells, added), layout, root: root.0 }
    }

    fn blocks_of(grid: Grid) -> usize {
        (Self::SALT + grid.rows).div_ceil(RATE)
    }

    /// The blocks that a salted column fills, with zeros after it.
    pub fn blocks(&self) -> usize {
        Self::blocks_of(self.grid)
    }

    /// Shows the digests of the columns at `positions`.
    pub fn query(&self, transcript: &mut Transcript, secret: Option<&Sealed>, positions: Vec<usize>) -> Result<Shown> {
        let mut leaves: BTreeMap<usize, Hash> = positions.iter().map(|&position| (position, [0; 32])).collect();
        let mut digests = BTreeMap::new();
        for (&position, leaf) in &mut leaves {
            let known = secret.map(|secret| secret.tree.leaves()[position].as_chunks().0.to_vec());
            let known = known.map(|words| words.into_iter().map(|word| F::new(u64::from_le_bytes(word))).collect());
            let digest = transcript.scalars(DIGEST, known)?;
            leaf.copy_from_slice(&to_bytes(digest.clone()));
            digests.insert(position, digest);
        }
        authenticate(transcript, secret.map(|secret| &secret.tree), (self.root, self.grid.position_bits()), leaves)?;
        let inputs = secret.map(|secret| {
            let input = |&position: &usize| (0..self.blocks() * RATE).map(move |at| secret.columns.input(position, at));
            positions.iter().flat_map(input).collect()
        });
        let digests = positions.iter().flat_map(|position| digests[position].clone()).collect();
        Ok(Shown { positions, digests, inputs })
    }
}

struct Columns {
    salts: Vec<F>,
    codeword: Codeword,
    rows: usize,
}

impl Columns {
    /// Element `index` of what is hashed for the column at `position`.
    #[inline]
    fn input(&self, position: usize, index: usize) -> F {
        match index.checked_sub(Seal::SALT) {
            None => self.salts[position * Seal::SALT + index],
            Some(row) if row < self.rows => self.codeword.get(row, position),
            Some(_) => F::ZERO,
        }
    }

    fn leaves(&self, seal: &Seal) -> Vec<Hash> {
        let mut leaves = vec![[0; 32]; 1 << seal.grid.position_bits()];
        leaves.par_chunks_mut(LANES).enumerate().for_each(|(pack, leaves)| {
            let digests = sponge::hash(seal.blocks(), |at| Fs::from_fn(|lane| self.input(pack * LANES + lane, at)));
            for (lane, leaf) in leaves.iter_mut().enumerate() {
                leaf.copy_from_slice(&to_bytes(digests.iter().map(|digests| digests.as_slice()[lane])));
            }
        });
        leaves
    }
}

/// What the prover knows of a sealed commitment.
pub struct Sealed {
    pub seal: Seal,
    pub cells: Vec<i64>,
    columns: Columns,
    tree: Tree,
    /// Has absorbed the key, the purpose and the content.
    hasher: blake3::Hasher,
}

impl Sealed {
    /// Seals `tensors`, each a shape with its values. The salts follow from the key, the `purpose` and the tensors, so
    /// the root is the same in every process. The columns are not hashed if `saved` is what [`Sealed::saved`] gave.
    pub fn new(key: &Key, purpose: &Digest, tensors: &[(&[usize], &[i64])], saved: &[u8]) -> Self {
        // Every prover seals something first.
        crate::heap::keep_freed_memory();
        let (shapes, values): (Vec<_>, Vec<_>) = tensors.iter().copied().unzip();
        let mut seal = Seal::new(shapes.iter().copied(), &Digest([0; 32]));
        let (grid, cells) = (seal.grid, seal.layout.gather(&values));
        let mut hasher = key.hasher(&Digest::of("phaze hiding seal 1", &(purpose, shapes)));
        for chunk in cells.chunks(1 << 13) {
            hasher.update(chunk.iter().map(|cell| cell.to_le_bytes()).collect::<Vec<_>>().as_flattened());
        }
        let salts = Stream::new(hasher.clone().update(b"salts")).scalars(Seal::SALT << grid.position_bits());
        let rows: Vec<_> = (0..grid.rows).map(|row| [grid.row(&cells, row), &[]]).collect();
        let columns = Columns { salts, codeword: Codeword::new(grid, &rows), rows: grid.rows };
        let tree = Tree::new(match saved.split_first_chunk() {
            Some((&given, leaves)) if tag(&hasher, leaves) == given => leaves.as_chunks().0.to_vec(),
            _ => columns.leaves(&seal),
        });
        seal.root = tree.root();
        Self { seal, cells, columns, tree, hasher }
    }

    pub fn root(&self) -> Digest {
        Digest(self.seal.root)
    }

    /// The leaves, after a tag that ties them to the key and the content.
    pub fn saved(&self) -> Vec<u8> {
        let leaves = self.tree.leaves().as_flattened();
        [&tag(&self.hasher, leaves)[..], leaves].concat()
    }

    /// Puts the leaves of `other` under its root, at the positions that it `takes`.
    #[cfg(test)]
    pub fn take_leaves(&mut self, other: &Self, takes: fn(usize) -> bool) {
        let leaves = self.tree.leaves().iter().zip(other.tree.leaves()).enumerate();
        self.tree =
            Tree::new(leaves.map(|(position, (&own, &other))| if takes(position) { other } else { own }).collect());
        self.seal.root = self.tree.root();
    }
}

fn tag(hasher: &blake3::Hasher, leaves: &[u8]) -> Hash {
    hasher.clone().update(b"leaves").update(leaves).finalize().into()
}
