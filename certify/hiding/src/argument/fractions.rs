//! A sum of fractions, added up in a binary tree. A sumcheck for each layer leads from the root to the leaves.

use std::iter::zip;

use p3_field::PrimeCharacteristicRing;

use super::sumcheck::{Quadratic, extension_at};
use crate::{
    algebra::{E, Es, Vector, inverse},
    channel::{Channel, Hidden},
    error::Result,
};

/// A layer of fractions, as the two children of each parent.
struct Layer {
    /// None if they are all one.
    numerators: Option<[Vector; 2]>,
    denominators: [Vector; 2],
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
pub fn descend(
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
