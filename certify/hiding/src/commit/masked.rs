//! Commitments that are opened once, and then show nothing but one linear sum.
//!
//! Each row gets as many random higher coefficients as columns are queried, so those columns are uniform. A wholly
//! random row, the *blind*, hides the combination of rows that the prover writes.

use std::collections::{BTreeMap, BTreeSet};

use p3_field::PrimeCharacteristicRing;
use rayon::prelude::*;

use super::{
    code::{Codeword, Grid, QUERIES, evaluate},
    merkle::{Hash, Tree, authenticate},
};
use crate::{
    algebra::{E, F, Stream, X, centre, dot, to_bytes},
    channel::Transcript,
    error::Result,
};

pub struct Masked {
    pub grid: Grid,
    root: Hash,
    secret: Option<Secret>,
}

struct Secret {
    cells: Vec<i64>,
    /// The higher coefficients of each row.
    masks: Vec<i64>,
    /// Its two coordinates, each with its higher coefficients. They are the last two rows of the codeword.
    blind: Vec<i64>,
    salts: Vec<Hash>,
    codeword: Codeword,
    tree: Tree,
}

fn leaf(salt: &Hash, column: Vec<F>) -> Hash {
    blake3::keyed_hash(salt, &to_bytes(column)).into()
}

impl Masked {
    /// The grid for so many `cells` that gives nearly the shortest proof. It leans toward long columns, which hash
    /// faster.
    pub fn grid(cells: usize) -> Grid {
        Grid::cheapest(cells, |grid| 8 * grid.width + QUERIES * grid.rows)
    }

    /// Writes the root. The prover gives the cells, and randomness that no other proof has had.
    pub fn commit(transcript: &mut Transcript, grid: Grid, known: Option<(Vec<i64>, &mut Stream)>) -> Result<Self> {
        let secret = known.map(|(cells, random)| {
            let salts = random.bytes(32 << grid.position_bits()).as_chunks().0.to_vec();
            let mut uniform = |count: usize| random.scalars(count).into_iter().map(centre).collect::<Vec<_>>();
            let (masks, blind) = (uniform(grid.rows * QUERIES), uniform(2 * (grid.width + QUERIES)));
            #[cfg(test)]
            let masks = crate::cheat::choose_always("masks", masks);
            let rows = masks.chunks(QUERIES).enumerate().map(|(row, masks)| [grid.row(&cells, row), masks]);
            let blinds = blind.chunks(grid.width + QUERIES).map(|row| row.split_at(grid.width).into());
            let codeword = Codeword::new(grid, &rows.chain(blinds).collect::<Vec<_>>());
            let leaves = salts.par_iter().enumerate().map(|(position, salt)| leaf(salt, codeword.column(position)));
            Secret { tree: Tree::new(leaves.collect()), cells, masks, blind, salts, codeword }
        });
        Ok(Self { grid, root: transcript.array(secret.as_ref().map(|secret| secret.tree.root()))?, secret })
    }

    pub fn cells(&self) -> Option<&[i64]> {
        self.secret.as_ref().map(|secret| &secret.cells[..])
    }

    #[cfg(test)]
    pub fn column(&self, position: usize) -> Vec<F> {
        self.secret.as_ref().expect("it is the prover's").codeword.column(position)
    }
}

/// A weighted sum of a commitment's cells.
pub struct Opening {
    pub commitment: Masked,
    /// A weight for each row. They are random, so that their *fold* also tests that each row is near a codeword.
    pub rows: Vec<E>,
    /// A weight for each cell of the fold.
    pub columns: Vec<E>,
}

impl Opening {
    /// The blind and the fold, with their higher coefficients.
    fn secrets(&self) -> Option<[Vec<E>; 2]> {
        let (Secret { cells, masks, blind, .. }, grid) = (self.commitment.secret.as_ref()?, self.commitment.grid);
        let fold = [grid.fold(cells, &self.rows), Grid { width: QUERIES, ..grid }.fold(masks, &self.rows)].concat();
        Some([Grid { rows: 2, width: grid.width + QUERIES }.fold(blind, &[E::ONE, X]), fold])
    }

    /// Checks at random columns that `row` is the blind plus `zeta` times the fold.
    fn query(&self, transcript: &mut Transcript, row: Vec<E>, zeta: E, positions: Vec<usize>) -> Result<()> {
        let (Masked { grid, root, secret }, mut leaves) = (&self.commitment, BTreeMap::new());
        let (secret, encoded) = (secret.as_ref(), evaluate(row, grid.position_bits()));
        let weights: Vec<E> = self.rows.iter().map(|&weight| weight * zeta).chain([E::ONE, X]).collect();
        for position in BTreeSet::from_iter(positions) {
            let salt = transcript.array(secret.map(|secret| secret.salts[position]))?;
            let column = transcript.scalars(grid.rows + 2, secret.map(|secret| secret.codeword.column(position)))?;
            #[cfg(test)]
            crate::cheat::overhear(*root, position, &column);
            let combined: E = weights.iter().zip(&column).map(|(&weight, &value)| weight * value).sum();
            transcript.check(combined == encoded[position], "a combination of rows does not match its columns")?;
            leaves.insert(position, leaf(&salt, column));
        }
        authenticate(transcript, secret.map(|secret| &secret.tree), (*root, grid.position_bits()), leaves)
    }
}

/// Shows that the sums of the `openings` add up to `target`. If they do not, the prover stops before it has written
/// anything that would show by how much.
pub fn open(transcript: &mut Transcript, openings: &[Opening], target: E) -> Result<()> {
    const FALSE: &str = "the values do not keep the graph's equations";
    let secrets: Option<Vec<[Vec<E>; 2]>> = openings.iter().map(Opening::secrets).collect();
    let sum = |part: usize| {
        let secrets = openings.iter().zip(secrets.as_ref()?);
        Some(secrets.map(|(opening, rows)| dot(&opening.columns, &rows[part])).sum::<E>())
    };
    let (offset, error) = (sum(0), sum(1).map_or(E::ZERO, |sum| sum - target));
    #[cfg(test)]
    let (offset, error) = crate::cheat::offset(offset, error);
    transcript.check(error == E::ZERO, FALSE)?;
    let (offset, zeta) = (transcript.element(offset)?, transcript.challenge());
    #[cfg(test)]
    crate::cheat::notice(zeta);

    let mut rows = Vec::new();
    for (index, opening) in openings.iter().enumerate() {
        let blinded = |[blind, fold]: &[Vec<E>; 2]| blind.iter().zip(fold).map(|(&m, &f)| m + zeta * f).collect();
        let known = secrets.as_ref().map(|secrets| blinded(&secrets[index]));
        rows.push(transcript.elements(opening.commitment.grid.width + QUERIES, known)?);
    }
    let sum: E = openings.iter().zip(&rows).map(|(opening, row)| dot(&opening.columns, row)).sum();
    transcript.check(transcript.proves() || sum == offset + zeta * target, FALSE)?;

    transcript.grind()?;
    let mut draws = transcript.draw();
    openings.iter().zip(rows).try_for_each(|(opening, row)| {
        opening.query(transcript, row, zeta, draws.indices(QUERIES, opening.commitment.grid.position_bits()))
    })
}
