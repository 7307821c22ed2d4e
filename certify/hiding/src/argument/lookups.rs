//! The lookups, by LogUp-GKR.
//!
//! A row with address x and entry y in table n stands for the denominator α - x - βy - β²n. Each lookup adds one over
//! that, and each row of a table takes off its count over it. At random α and β, the sum is zero only if every lookup
//! is a row. It is added up in binary trees, whose layers the verifier descends by sumchecks.

use std::{iter::zip, ops::Range};

use p3_field::PrimeCharacteristicRing;

use super::{
    claims::Claims,
    sumcheck::{Quadratic, extension_at},
};
use crate::{
    algebra::{E, Es, Vector, Weight, bits_for, eq, eq_run, inverse, lift},
    channel::{Channel, Hidden},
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

/// A layer of fractions, as the two children of each parent.
struct Layer {
    /// None if they are all one.
    numerators: Option<[Vector; 2]>,
    denominators: [Vector; 2],
}

pub fn look_up(claims: &mut Claims, fractions: &[Fractions]) -> Result<()> {
    let count = fractions.iter().map(|fractions| fractions.addresses.size()).sum();
    let bits = bits_for(count).saturating_sub(FOREST_BITS).clamp(*TREE_BITS.start(), *TREE_BITS.end());
    let layout = Layout::new(fractions.iter().map(|fractions| &fractions.addresses.shape[..]), bits);
    claims.channel.transcript.grind()?;
    let lookups = Lookups { fractions, layout, alpha: claims.channel.challenge(), beta: claims.channel.challenge() };
    let mut sum = Hidden::default();
    for start in (0..count).step_by(1 << bits) {
        let part = start..start + (count - start).next_power_of_two().min(1 << bits);
        let leaves = claims.channel.proves().then(|| lookups.leaves(&part));
        let (quotient, point, fraction) = descend(&mut claims.channel, bits_for(part.len()), leaves)?;
        lookups.claim(claims, &part, &point, fraction)?;
        sum = sum + quotient;
    }
    claims.channel.assert_zero(sum);
    Ok(())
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
    fn claim(&self, claims: &mut Claims, part: &Range<usize>, point: &[E], [p, q]: [Hidden; 2]) -> Result<()> {
        let (for_p, for_q) = (claims.channel.challenge(), claims.channel.challenge());
        claims.owe(p * for_p + (q - E::ONE.into()) * for_q);
        for pieces in self.layout.pieces_in(part).chunk_by(|a, b| a.bits == b.bits) {
            let (slow, fast) = point.split_at(point.len() - pieces[0].bits);
            let fast = eq(fast);
            for piece in pieces {
                let (fractions, rows) = (&self.fractions[piece.tensor], piece.rows_in(part));
                let run = eq_run(slow, (piece.place(rows.start) - part.start) >> piece.bits, rows.len());
                let (mut by_row, mut by_column) = (vec![E::ZERO; piece.rows], vec![E::ZERO; piece.stride]);
                by_row[rows].copy_from_slice(&run);
                by_column[piece.source(0)].copy_from_slice(&fast);
                let (weight, share) = (Weight::new(E::ONE, [by_row, by_column]), run.into_iter().sum::<E>());
                claims.owe((share * for_q * (E::ONE - self.constant(fractions))).into());
                claims.weigh(&fractions.addresses.expr, weight.times(-for_q))?;
                if let Some(entries) = &fractions.entries {
                    claims.weigh(&entries.expr, weight.times(-for_q * self.beta))?;
                }
                match &fractions.counts {
                    Some(counts) => claims.weigh(&counts.expr, weight.times(-for_p))?,
                    None => claims.owe((-share * for_p).into()),
                }
            }
        }
        Ok(())
    }
}

/// The layers of the tree over these leaves, from the lowest up, and the numerator and the denominator of its root.
fn grow((mut numerators, mut denominators): (Option<Vector>, Vector)) -> (Vec<Layer>, [E; 2]) {
    let mut layers = Vec::new();
    while denominators.variables() > 0 {
        let layer = Layer { numerators: numerators.map(Vector::split), denominators: denominators.split() };
        let ([q0, q1], variables) = (&layer.denominators, layer.denominators[0].variables());
        let pairs = || zip(&q0.packs, &q1.packs);
        numerators = Some(match &layer.numerators {
            None => Vector::new(pairs().map(|(&q0, &q1)| q0 + q1), variables),
            Some([p0, p1]) => {
                let fractions = zip(&p0.packs, &p1.packs).zip(pairs());
                Vector::new(fractions.map(|((&p0, &p1), (&q0, &q1))| p0 * q1 + p1 * q0), variables)
            }
        });
        denominators = Vector::new(pairs().map(|(&q0, &q1)| q0 * q1), variables);
        layers.push(layer);
    }
    (layers, [numerators.map_or(E::ONE, |root| root.get(0)), denominators.get(0)])
}

impl Layer {
    /// The parents' numerator plus λ times their denominator: (p0 + λ·q0)·q1 + p1·q0. Where the numerators are one,
    /// that is (1 + λ·q0)·(q1 + 1/λ) - 1/λ.
    fn parents(self, lambda: E) -> Quadratic {
        let ([mut q0, mut q1], gain) = (self.denominators, Es::from(lambda));
        let Some([mut p0, p1]) = self.numerators else {
            let shift = inverse(lambda);
            q0.packs.iter_mut().for_each(|q0| *q0 = *q0 * gain + Es::ONE);
            q1.packs.iter_mut().for_each(|q1| *q1 += shift);
            return Quadratic { factors: vec![q0, q1], offset: -shift };
        };
        zip(&mut p0.packs, &q0.packs).for_each(|(p0, &q0)| *p0 += q0 * gain);
        Quadratic { factors: vec![p0, q1, p1, q0], offset: E::ZERO }
    }
}

/// p0, p1, q0 and q1 from the bound factors of [`Layer::parents`].
fn children(parents: &Quadratic, lambda: E) -> [E; 4] {
    match parents.factors.iter().map(|factor| factor.get(0)).collect::<Vec<_>>()[..] {
        [left, q1, p1, q0] => [left - lambda * q0, p1, q0, q1],
        [left, right] => [E::ONE, E::ONE, (left - E::ONE) * inverse(lambda), right + parents.offset],
        _ => unreachable!("there are one or two products"),
    }
}

/// Sends the sum of a tree's fractions. Gives it, and a point with the leaves' numerator and denominator there.
fn descend(
    channel: &mut Channel,
    depth: usize,
    leaves: Option<(Option<Vector>, Vector)>,
) -> Result<(Hidden, Vec<E>, [Hidden; 2])> {
    let (mut layers, root) = leaves.map(grow).unzip();
    let (mut p, mut q) = (channel.send(root.map(|[p, _]| p))?, channel.send(root.map(|[_, q]| q))?);
    let quotient = channel.send(root.map(|[p, q]| p * inverse(q)))?;
    channel.assert_product(quotient.clone(), q.clone(), p.clone());
    let mut point = Vec::new();
    for _ in 0..depth {
        let lambda = channel.challenge();
        let mut parents = layers.as_mut().and_then(Vec::pop).map(|layer| layer.parents(lambda));
        let (below, value) = extension_at(channel, &point, p + q * lambda, parents.as_mut())?;
        let known = parents.map(|parents| children(&parents, lambda));
        let mut child = |index: usize| channel.send(known.map(|children| children[index]));
        let [p0, p1, q0, q1] = [child(0)?, child(1)?, child(2)?, child(3)?];
        let cross = channel.send(known.map(|[_, p1, q0, _]| p1 * q0))?;
        channel.assert_product(p1.clone(), q0.clone(), cross.clone());
        channel.assert_product(p0.clone() + q0.clone() * lambda, q1.clone(), value - cross);
        let side = channel.challenge();
        (p, q) = (p0 * (E::ONE - side) + p1 * side, q0 * (E::ONE - side) + q1 * side);
        point = [vec![side], below].concat();
    }
    Ok((quotient, point, [p, q]))
}
