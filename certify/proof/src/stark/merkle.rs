//! winterfell's Merkle tree, with openings that are safe to decode and have no spare parts.
//!
//! Its own openings allocate whatever a length prefix asks for, and ignore extra nodes and leaves.

use winter_crypto::{BatchMerkleProof, MerkleTree, MerkleTreeError, VectorCommitment};
use winter_utils::{ByteReader, ByteWriter, Deserializable, DeserializationError, Serializable};

use super::{BLOWUP, Blake3, Hash, MAX_ROWS};

type Inner = MerkleTree<Blake3>;

pub struct Tree(Inner);

/// The nodes that lead from up to 255 leaves to the root. Every length is stored in one byte.
pub struct Paths(pub BatchMerkleProof<Blake3>);

impl Serializable for Paths {
    fn write_into<W: ByteWriter>(&self, target: &mut W) {
        target.write_u8(self.0.depth);
        target.write_u8(self.0.nodes.len() as u8);
        for path in &self.0.nodes {
            target.write_u8(path.len() as u8);
            target.write_many(path);
        }
    }
}

impl Deserializable for Paths {
    fn read_from<R: ByteReader>(source: &mut R) -> Result<Self, DeserializationError> {
        let depth = source.read_u8()?;
        if u32::from(depth) > (BLOWUP * MAX_ROWS).ilog2() {
            return Err(DeserializationError::InvalidValue(format!("a Merkle tree is {depth} levels deep")));
        }
        let paths = (0..source.read_u8()?).map(|_| source.read_u8().and_then(|nodes| source.read_many(nodes.into())));
        Ok(Self(BatchMerkleProof { nodes: paths.collect::<Result<_, _>>()?, depth }))
    }
}

/// How many nodes an opening of these distinct `leaves` needs: every sibling that it cannot compute.
fn nodes_needed(leaves: &[usize], depth: u8) -> usize {
    let mut known = leaves.to_vec();
    known.sort_unstable();
    let climb = |_| {
        let children = known.len();
        known.iter_mut().for_each(|node| *node /= 2);
        known.dedup();
        (2 * known.len()).saturating_sub(children)
    };
    (0..depth).map(climb).sum()
}

impl VectorCommitment<Blake3> for Tree {
    type Options = ();
    type Proof = Vec<Hash>;
    type MultiProof = Paths;
    type Error = MerkleTreeError;

    fn with_options(leaves: Vec<Hash>, (): ()) -> Result<Self, Self::Error> {
        Inner::new(leaves).map(Self)
    }

    fn commitment(&self) -> Hash {
        self.0.commitment()
    }

    fn domain_len(&self) -> usize {
        self.0.domain_len()
    }

    fn get_proof_domain_len(path: &Vec<Hash>) -> usize {
        Inner::get_proof_domain_len(path)
    }

    fn get_multiproof_domain_len(paths: &Paths) -> usize {
        Inner::get_multiproof_domain_len(&paths.0)
    }

    fn open(&self, index: usize) -> Result<(Hash, Vec<Hash>), Self::Error> {
        self.0.open(index)
    }

    fn open_many(&self, indexes: &[usize]) -> Result<(Vec<Hash>, Paths), Self::Error> {
        self.0.open_many(indexes).map(|(leaves, paths)| (leaves, Paths(paths)))
    }

    fn verify(root: Hash, index: usize, leaf: Hash, path: &Vec<Hash>) -> Result<(), Self::Error> {
        Inner::verify(root, index, leaf, path)
    }

    fn verify_many(root: Hash, indexes: &[usize], leaves: &[Hash], Paths(paths): &Paths) -> Result<(), Self::Error> {
        let nodes: usize = paths.nodes.iter().map(Vec::len).sum();
        if leaves.len() != indexes.len() || nodes != nodes_needed(indexes, paths.depth) {
            return Err(MerkleTreeError::InvalidProof);
        }
        Inner::verify_many(root, indexes, leaves, paths)
    }
}
