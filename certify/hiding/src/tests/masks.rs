//! What linear algebra can learn from the columns and rows that a proof shows.

use std::{iter::zip, rc::Rc};

use p3_field::{Field, PrimeCharacteristicRing, TwoAdicField};
use phaze_net::{Graph, random};
use rand::Rng;

use super::{CONTEXT, prover};
use crate::{
    algebra::{E, F, Stream, centre, lift},
    channel::{Role, Transcript},
    cheat::{self, Change, Cheat, Column},
    commit::{Grid, Layout, Masked, Opening, QUERIES, open},
};

/// A linear space, as vectors that each have a one where all later ones have a zero.
#[derive(Default)]
struct Span(Vec<(usize, Vec<F>)>);

impl Span {
    /// That of `vectors`. One that is new only beyond its first `places` is left out.
    fn of(vectors: impl IntoIterator<Item = Vec<F>>, places: usize) -> Self {
        let mut span = Self::default();
        for vector in vectors {
            let rest = span.rest(vector);
            if let Some(place) = rest.iter().take(places).position(|value| !value.is_zero()) {
                let scale = rest[place].inverse();
                span.0.push((place, rest.into_iter().map(|value| value * scale).collect()));
            }
        }
        span
    }

    /// What remains of `vector` when its part in the space is taken off.
    fn rest(&self, mut vector: Vec<F>) -> Vec<F> {
        for (place, basis) in &self.0 {
            let factor = vector[*place];
            zip(&mut vector, basis).skip(*place).for_each(|(value, &own)| *value -= factor * own);
        }
        vector
    }

    fn contains(&self, vector: Vec<F>) -> bool {
        self.rest(vector).iter().all(F::is_zero)
    }
}

fn stream() -> Stream {
    Stream::new(&blake3::Hasher::new())
}

fn commit(grid: Grid, cells: Vec<i64>, random: &mut Stream) -> (Transcript<'static>, Masked) {
    let mut transcript = Transcript::new(Role::Prover(Vec::new()), &CONTEXT);
    let masked = Masked::commit(&mut transcript, grid, Some((cells, random))).unwrap();
    (transcript, masked)
}

/// A row's values at some positions are those of its cells plus a linear function of its mask. They are uniform, and
/// so hide the cells, exactly if that function has full rank.
#[test]
fn the_queried_columns_of_a_row_are_uniform_and_one_more_leaks() {
    let (grid, mut cells) = (Grid { rows: QUERIES + 8, width: 1 << 12 }, vec![0; 1 << 12]);
    cells[5] = 1;
    let (_, masked) = commit(grid, cells, &mut stream());
    let drawn = rand::seq::index::sample(&mut random::seeded(0), 1 << grid.position_bits(), QUERIES + 1).into_vec();
    // Neighbours in the tree are opposite points, and these are spread over both of its halves.
    let paired = (0..=QUERIES).map(|index| index / 2 * 72 + index % 2).collect();
    for positions in [drawn, paired] {
        for (count, hides) in [(QUERIES, true), (QUERIES + 1, false)] {
            let columns: Vec<Vec<F>> = positions[..count].iter().map(|&position| masked.column(position)).collect();
            let row = |row: usize| columns.iter().map(|column| column[row]).collect();
            // The first row has a cell, and the others have only masks.
            let masks = Span::of((1..grid.rows).map(row), count);
            assert_eq!((masks.0.len(), masks.contains(row(0))), (QUERIES, hides));
        }
    }
}

/// Under fixed challenges, all that an opening shows is linear in the cells and the randomness. Cells are hidden if
/// their part of it lies in the span of the randomness.
#[test]
fn an_opening_hides_everything_but_its_sum() {
    let (grid, mut random) = (Grid { rows: 2, width: 4 }, stream());
    let (rows, weights) = (random.elements(2), random.elements(3));
    let columns = vec![weights[0], -weights[0], weights[1], weights[2]];
    let mut view = |cells: [i64; 8]| -> Vec<F> {
        let target: E = (0..8).map(|cell| rows[cell / 4] * columns[cell % 4] * lift(cells[cell])).sum();
        let cheat = Cheat { omitted: "work", chooses_challenges: true, overheard: Some(vec![]), ..Cheat::default() };
        cheat.during(|| {
            let (mut transcript, commitment) = commit(grid, cells.into(), &mut random);
            let opening = Opening { commitment, rows: rows.clone(), columns: columns.clone() };
            open(&mut transcript, &[opening], target).unwrap();
            let Role::Prover(proof) = transcript.role else { unreachable!("a role does not change") };
            // The root is followed by the blind's sum and the written row.
            let mut reader = Transcript::new(Role::Verifier(&proof[32..]), &CONTEXT);
            let written = reader.scalars(2 * (1 + grid.width + QUERIES), None).unwrap();
            written.into_iter().chain(cheat::overheard().into_iter().flat_map(|column| column.values)).collect()
        })
    };
    let randomness = grid.rows * QUERIES + 2 * (grid.width + QUERIES);
    let zeros = Span::of((0..randomness).map(|_| view([0; 8])), usize::MAX);
    assert!(zeros.contains(view([0; 8])));
    assert!(zeros.contains(view([5, 5, 0, 0, -9, -9, 0, 0])), "it shows more than the sum");
    assert!(!zeros.contains(view([5, 4, 0, 0, -9, -9, 0, 0])), "it does not show the sum");
}

/// Solves for the first so many `cells` of the first row, from `columns` of its encoding. Any coefficients of a mask,
/// which these `masks` count, are unknowns too.
fn interpolate(columns: &[Column], cells: usize, masks: usize) -> Vec<i64> {
    let (grid, unknowns) = (Masked::grid(1), cells + masks);
    let equations = columns.iter().map(|Column { position, values, .. }| {
        let reversed = position.reverse_bits() >> (usize::BITS as usize - grid.position_bits());
        let x = F::two_adic_generator(grid.position_bits()).exp_u64(reversed as u64);
        let higher = x.shifted_powers(x.exp_u64(grid.width as u64)).take(masks);
        x.powers().take(cells).chain(higher).chain([values[0]]).collect()
    });
    let span = Span::of(equations, unknowns);
    assert_eq!(span.0.len(), unknowns, "there are too few columns");
    let unit = |cell: usize| (0..=unknowns).map(|place| F::from_bool(place == cell)).collect();
    (0..cells).map(|cell| centre(-span.rest(unit(cell))[unknowns])).collect()
}

/// The attack that takes this model out of a public registration, in `phaze-proof`'s `tests/proof/interpolation.rs`.
/// The weights fill one row, which is its own fold. So the commitment to the folds shows columns of their encoding.
#[test]
fn interpolation_recovers_every_weight_unless_each_proof_has_new_masks() {
    let rng = &mut random::seeded(2);
    let features = random::features(rng, 5);
    let graph = Graph::from(random::chain(rng, &features, &[7, 6, 3], 8, true));
    let (_, secrets) = crate::model::Description::of(&graph, Some(&crate::Constants::Sealed));
    let prover = prover(&graph);
    let tensors: Vec<&[i64]> = secrets.sealed.iter().map(|tensor| &tensor[..]).collect();
    let cells = Layout::new(prover.public().architecture.sealed_shapes(), usize::MAX).gather(&tensors);

    let shown = |masks: &Option<Change>| {
        let changes = masks.iter().map(|change| ("masks", change.clone())).collect();
        let proof = Cheat { changes, ..Cheat::default() }.during(|| prover.register().unwrap());
        let columns = Cheat { overheard: Some(vec![]), ..Cheat::default() }.during(|| {
            prover.public().verify_registration(&proof).unwrap();
            cheat::overheard()
        });
        let commitments: Vec<&[Column]> = columns.chunk_by(|a, b| a.root == b.root).collect();
        assert!(commitments.len() == 4 && commitments.iter().all(|columns| columns.len() <= QUERIES));
        commitments[1].to_vec()
    };
    // From one proof it takes the masks for zero, and from several it takes them for the same.
    let recovered = |masks: Option<Change>, proofs: usize| {
        let columns: Vec<Column> = (0..proofs).flat_map(|_| shown(&masks)).collect();
        let solved = interpolate(&columns, cells.len(), if proofs > 1 { QUERIES } else { 0 });
        zip(solved, &cells).filter(|(solved, cell)| solved == *cell).count()
    };
    assert!(cells.len() >= 5 * 7 + 7 * 6 + 6 * 3);
    assert_eq!(recovered(Some(Rc::new(|masks| masks.fill(0))), 1), cells.len());
    assert_eq!(recovered(Some(Rc::new(|masks| random::seeded(3).fill(masks))), 4), cells.len());
    assert_eq!((recovered(None, 1), recovered(None, 4)), (0, 0));
}
