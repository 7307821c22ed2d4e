//! Columns of polynomials, evaluated on the proof's domain.
//!
//! The domain has twice as many points as the trace has rows. Point `i` is `GENERATOR * w^i`, so the
//! even and the odd points are each a coset of the trace's domain.

use rayon::prelude::*;
use winter_air::proof::Queries;
use winter_crypto::{Hasher, VectorCommitment};
use winter_math::{
    FieldElement, StarkField,
    fft::{get_inv_twiddles, get_twiddles},
};

use super::{BLOWUP, Blake3, Hash, fft, merkle::Tree};
use crate::field::{Cell, Dot, F, Q};

/// Columns that are stored and transformed together: one cache line.
const LANES: usize = 8;

type Block = Vec<[F; LANES]>;

pub struct Matrix {
    width: usize,
    /// For each group of columns, its values on each coset.
    blocks: Vec<[Block; BLOWUP]>,
}

impl Matrix {
    /// The polynomials that take the value `cell(row, column)` on the trace's domain.
    pub fn from_values(rows: usize, width: usize, cell: impl Fn(usize, usize) -> F + Sync) -> Self {
        let (twiddles, scale) = (get_inv_twiddles::<F>(rows), F::new(rows as u64).inv());
        Self::evaluate(rows, width, |first| {
            let mut block = gather(rows, first..width, &|row, column| scale * cell(row, column));
            fft::evaluate(&mut block, &twiddles, F::ONE);
            block
        })
    }

    /// The polynomials with the coefficients `cell(power, column)`.
    pub fn from_coefficients(rows: usize, width: usize, cell: impl Fn(usize, usize) -> F + Sync) -> Self {
        Self::evaluate(rows, width, |first| gather(rows, first..width, &cell))
    }

    fn evaluate(rows: usize, width: usize, coefficients: impl Fn(usize) -> Block + Sync) -> Self {
        let twiddles = get_twiddles::<F>(rows);
        let on_coset = |mut block: Block, offset: F| {
            fft::evaluate(&mut block, &twiddles, offset);
            block
        };
        let odd_offset = F::GENERATOR * F::get_root_of_unity((BLOWUP * rows).ilog2());
        let blocks = (0..width).into_par_iter().step_by(LANES).map(|first| {
            let block = coefficients(first);
            [on_coset(block.clone(), F::GENERATOR), on_coset(block, odd_offset)]
        });
        Self { width, blocks: blocks.collect() }
    }

    fn rows(&self) -> usize {
        self.blocks[0][0].len()
    }

    /// Every column's value at `point`, gathered in `buffer`.
    #[inline]
    pub fn read<'a>(&self, point: usize, buffer: &'a mut Block) -> &'a [F] {
        buffer.clear();
        buffer.extend(self.blocks.iter().map(|cosets| cosets[point % BLOWUP][point / BLOWUP]));
        &buffer.as_flattened()[..self.width]
    }

    /// The first two columns at `point`, as one element.
    #[inline]
    pub fn first_pair(&self, point: usize) -> Q {
        let lanes = &self.blocks[0][point % BLOWUP][point / BLOWUP];
        Q::new(lanes[0], lanes[1])
    }

    /// Each column's sum over the even points, with one of the `weights` for each.
    pub fn sum_rows(&self, weights: &[Q]) -> Vec<Q> {
        let sums = self.blocks.par_iter().flat_map_iter(|[even, _]| {
            let mut sums = [Dot::default(); LANES];
            // A run stays in the cache while each lane is summed in registers.
            for (weights, run) in weights.chunks(256).zip(even.chunks(256)) {
                for (lane, stored) in sums.iter_mut().enumerate() {
                    let mut sum = *stored;
                    weights.iter().zip(run).for_each(|(&weight, lanes)| sum.add(weight, lanes[lane]));
                    *stored = sum;
                }
            }
            sums.map(Dot::total)
        });
        let mut sums: Vec<Q> = sums.collect();
        sums.truncate(self.width);
        sums
    }

    /// Adds the columns, with one of the `weights` for each, to the `sums` of the even points.
    pub fn sum_columns(&self, weights: &[Q], sums: &mut [Q]) {
        sums.par_iter_mut().enumerate().for_each_init(Vec::new, |buffer, (row, sum)| {
            *sum += F::dot(weights, self.read(BLOWUP * row, buffer).iter().copied());
        });
    }

    /// Builds the Merkle tree over the points.
    pub fn seal(self) -> Sealed {
        // These are the bytes that winterfell hashes, but in one call rather than one for each cell.
        let leaf = |(buffer, bytes): &mut (Block, Vec<[u8; 8]>), point| {
            bytes.clear();
            bytes.extend(self.read(point, buffer).iter().map(|cell| cell.as_int().to_le_bytes()));
            Blake3::hash(bytes.as_flattened())
        };
        let leaves = (0..BLOWUP * self.rows()).into_par_iter().map_init(Default::default, leaf).collect();
        Sealed { tree: Tree::new(leaves).expect("the domain is a power of two"), matrix: self }
    }
}

/// The first of the `columns`, padded with zeros.
fn gather(rows: usize, columns: std::ops::Range<usize>, cell: &impl Fn(usize, usize) -> F) -> Block {
    let lane = |row, lane| if lane < columns.len() { cell(row, columns.start + lane) } else { F::ZERO };
    (0..rows).map(|row| std::array::from_fn(|index| lane(row, index))).collect()
}

/// A matrix with its Merkle tree.
pub struct Sealed {
    pub matrix: Matrix,
    pub tree: Tree,
}

impl Sealed {
    pub fn root(&self) -> Hash {
        self.tree.commitment()
    }

    pub fn open(&self, points: &[usize]) -> Queries {
        let (_, paths) = self.tree.open_many(points).expect("the points are distinct and in the domain");
        let rows = points.iter().map(|&point| self.matrix.read(point, &mut Vec::new()).to_vec());
        Queries::new::<Blake3, F, Tree>(paths, rows.collect())
    }
}
