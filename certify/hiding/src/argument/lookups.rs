//! The lookups, by LogUp-GKR.
//!
//! A row with address x and entry y in table n stands for the denominator α - x - βy - β²n. Each lookup adds one over
//! that, and each row of a table takes off its count over it. At random α and β, the sum is zero only if every lookup
//! is a row. It is added up in binary trees, whose layers the verifier descends by sumchecks.

use std::{collections::BTreeMap, iter::zip, ops::Range};

use p3_field::PrimeCharacteristicRing;

use super::{claims::Claims, fractions::descend};
use crate::{
    algebra::{E, Es, Vector, Weight, bits_for, eq, eq_run, kronecker, lift},
    channel::Hidden,
    circuit::{Fractions, Tensor},
    commit::Layout,
    error::Result,
};

/// The bits of a tree's leaves. Small trees stay in the cache, and large ones make a short proof.
const TREE_BITS: std::ops::RangeInclusive<usize> = 16..=20;
/// Within those bounds, there are about 2^this trees.
const FOREST_BITS: usize = 5;

struct Lookups<'a> {
    fractions: &'a [Fractions],
    layout: Layout,
    alpha: E,
    beta: E,
}

/// The weights on the numerators and the denominators of each tensor that is one long row. They are gathered over all
/// its pieces, since a weight for each piece would be as long as the whole.
type Lists = BTreeMap<usize, [Vec<E>; 2]>;

pub fn look_up(claims: &mut Claims, fractions: &[Fractions]) -> Result<()> {
    let count = fractions.iter().map(|fractions| fractions.addresses.size()).sum();
    let bits = bits_for(count).saturating_sub(FOREST_BITS).clamp(*TREE_BITS.start(), *TREE_BITS.end());
    let layout = Layout::new(fractions.iter().map(|fractions| &fractions.addresses.shape[..]), bits);
    claims.channel.transcript.grind()?;
    let lookups = Lookups { fractions, layout, alpha: claims.channel.challenge(), beta: claims.channel.challenge() };
    let (mut sum, mut lists) = (Hidden::default(), Lists::new());
    for start in (0..count).step_by(1 << bits) {
        let part = start..start + (count - start).next_power_of_two().min(1 << bits);
        let leaves = claims.channel.proves().then(|| lookups.leaves(&part));
        let (quotient, point, fraction) = descend(&mut claims.channel, bits_for(part.len()), leaves)?;
        lookups.claim(claims, &mut lists, &part, &point, fraction)?;
        sum = sum + quotient;
    }
    claims.channel.assert_zero(sum);
    lists.into_iter().try_for_each(|(tensor, list)| {
        claims.release(2 * list[0].len());
        lookups.weigh(claims, &fractions[tensor], list.map(|weights| Weight::new(E::ONE, [weights])))
    })
}

fn values<'a>(tensor: &'a Tensor, source: &Range<usize>) -> &'a [i64] {
    &tensor.known().expect("the prover has the values")[source.clone()]
}

impl Lookups<'_> {
    /// The part of a denominator that is the same for all of `fractions`.
    fn constant(&self, fractions: &Fractions) -> E {
        self.alpha + lift(fractions.first) - self.beta.square() * lift(fractions.table as i64)
    }

    /// The fractions in `part` of the layout. Those beyond its end are 0/1.
    fn leaves(&self, part: &Range<usize>) -> (Option<Vector>, Vector) {
        let (pieces, zeros) = (self.layout.pieces_in(part), || Vector::zeros(part.len(), bits_for(part.len())));
        let has_counts = pieces.iter().any(|piece| self.fractions[piece.tensor].counts.is_some());
        let (mut numerators, mut denominators) = ((has_counts || part.end > self.layout.cells).then(zeros), zeros());
        for piece in pieces {
            let fractions @ Fractions { addresses, entries, counts, .. } = &self.fractions[piece.tensor];
            let (constant, beta) = (Es::from(self.constant(fractions)), Es::from(-self.beta));
            for row in piece.rows_in(part) {
                let (place, source) = (piece.place(row) - part.start, piece.source(row));
                denominators.add(place, values(addresses, &source), |x| constant - x);
                if let Some(entries) = entries {
                    denominators.add(place, values(entries, &source), |y| beta * y);
                }
                match (&mut numerators, counts) {
                    (Some(all), Some(counts)) => all.add(place, values(counts, &source), |count| Es::from(-count)),
                    (Some(all), None) => all.add(place, values(addresses, &source), |_| Es::ONE),
                    (None, _) => (),
                }
            }
        }
        (self.layout.cells..part.end).for_each(|place| denominators.add_at(place - part.start, E::ONE));
        (numerators, denominators)
    }

    /// Claims that the leaves of `part` have this numerator and denominator at `point`.
    fn claim(
        &self,
        claims: &mut Claims,
        lists: &mut Lists,
        part: &Range<usize>,
        point: &[E],
        [p, q]: [Hidden; 2],
    ) -> Result<()> {
        let (for_p, for_q) = (claims.channel.challenge(), claims.channel.challenge());
        claims.owe(p * for_p + (q - E::ONE.into()) * for_q);
        for pieces in self.layout.pieces_in(part).chunk_by(|a, b| a.bits == b.bits) {
            let (slow, fast) = point.split_at(point.len() - pieces[0].bits);
            let fast = eq(fast);
            for piece in pieces {
                let (fractions, rows) = (&self.fractions[piece.tensor], piece.rows_in(part));
                let run = eq_run(slow, (piece.place(rows.start) - part.start) >> piece.bits, rows.len());
                let share: E = run.iter().copied().sum();
                let ones = if fractions.counts.is_none() { for_p } else { E::ZERO };
                claims.owe((share * (for_q * (E::ONE - self.constant(fractions)) - ones)).into());
                if piece.rows == 1 {
                    claims.spend(fast.len(), if lists.contains_key(&piece.tensor) { 0 } else { 2 * piece.stride })?;
                    let list =
                        lists.entry(piece.tensor).or_insert_with(|| [(); 2].map(|()| vec![E::ZERO; piece.stride]));
                    for (weights, scale) in zip(list, [for_p, for_q]) {
                        weights[piece.source(0)].copy_from_slice(&kronecker(&[share * scale], &fast));
                    }
                    continue;
                }
                let (mut by_row, mut by_column) = (vec![E::ZERO; piece.rows], vec![E::ZERO; piece.stride]);
                by_row[rows].copy_from_slice(&run);
                by_column[piece.source(0)].copy_from_slice(&fast);
                let weight = Weight::new(E::ONE, [by_row, by_column]);
                self.weigh(claims, fractions, [for_p, for_q].map(|scale| weight.times(scale)))?;
            }
        }
        Ok(())
    }

    /// Passes weights on the numerators and on the denominators of `fractions` to the tensors in them.
    fn weigh(&self, claims: &mut Claims, fractions: &Fractions, [on_p, on_q]: [Weight; 2]) -> Result<()> {
        claims.weigh(&fractions.addresses.expr, on_q.times(E::NEG_ONE))?;
        fractions.entries.iter().try_for_each(|entries| claims.weigh(&entries.expr, on_q.times(-self.beta)))?;
        fractions.counts.iter().try_for_each(|counts| claims.weigh(&counts.expr, on_p.times(E::NEG_ONE)))
    }
}
