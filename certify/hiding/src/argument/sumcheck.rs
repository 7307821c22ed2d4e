//! Sumchecks whose messages are hidden.

use p3_field::{Field, PrimeCharacteristicRing};

use crate::{
    algebra::{E, Es, F, Vector, inverse, total},
    channel::{Channel, Hidden},
    error::Result,
};

/// A sum, and the claim at one point that it was reduced to.
pub struct Reduced<const N: usize> {
    pub sum: Hidden,
    pub point: Vec<E>,
    /// The product of the factors at that point.
    pub product: Hidden,
    /// For the prover, each of them.
    pub factors: Option<[E; N]>,
}

/// Binds the first `variables` of a sum over the hypercube of the product of `N` multilinear polynomials, where `N` is 2
/// or 3. It sends that sum, unless it is `claimed` already.
///
/// Each round sends its polynomial at 0, 2 and so on. The running claim gives its value at 1.
pub fn sum_of_products<const N: usize>(
    channel: &mut Channel,
    claimed: Option<Hidden>,
    variables: usize,
    mut factors: Option<[Vector; N]>,
) -> Result<Reduced<N>> {
    let ends = |factors: &Option<[Vector; N]>| factors.as_ref().map(|all| all.each_ref().map(|factor| factor.get(0)));
    let mut message = factors.as_mut().filter(|_| variables > 0).map(round::<N, true>);
    let whole = message.map(|at| at[0] + at[1]).or_else(|| Some(ends(&factors)?.into_iter().product()));
    let sum = claimed.map_or_else(|| channel.send(whole), Ok)?;
    let (mut claim, mut point, basis_at) = (sum.clone(), Vec::new(), lagrange(N));
    for index in 0..variables {
        if index > 0 {
            message = factors.as_mut().map(round::<N, false>);
        }
        let sent = (0..=N).filter(|&node| node != 1).map(|node| Ok((node, channel.send(message.map(|at| at[node]))?)));
        let (sent, x) = (sent.collect::<Result<Vec<_>>>()?, channel.challenge());
        let basis = basis_at(x);
        claim = sent.into_iter().fold(claim * basis[1], |claim, (node, value)| {
            claim + value * if node == 0 { basis[0] - basis[1] } else { basis[node] }
        });
        factors.iter_mut().flatten().for_each(|factor| factor.bind(x));
        point.push(x);
    }
    Ok(Reduced { sum, point, product: claim, factors: ends(&factors) })
}

/// The weights by which a polynomial's values at 0 to `degree` give its value at `x`.
fn lagrange(degree: usize) -> impl Fn(E) -> Vec<E> {
    let others = move |node: usize| (0..=degree).filter(move |&other| other != node).map(F::from_usize);
    let scale = |node: usize| others(node).map(|other| F::from_usize(node) - other).product::<F>().inverse();
    let scales: Vec<F> = (0..=degree).map(scale).collect();
    move |x| (0..=degree).map(|node| others(node).map(|other| x - other).product::<E>() * scales[node]).collect()
}

/// The round's polynomial at 0 to `N`. Its value at 1 is computed only in the `FIRST` round.
fn round<const N: usize, const FIRST: bool>(factors: &mut [Vector; N]) -> [E; 4] {
    let (halves, mut sums) = (factors.each_mut().map(Vector::halves), [Es::ZERO; 4]);
    let product = |values: &[Es; N]| values[1..].iter().fold(values[0], |product, &value| product * value);
    for index in 0..halves.iter().map(|(low, _)| low.len()).min().unwrap_or(0) {
        let low: [Es; N] = std::array::from_fn(|factor| halves[factor].0[index]);
        let mut at: [Es; N] = std::array::from_fn(|factor| halves[factor].1.get(index).copied().unwrap_or(Es::ZERO));
        let steps: [Es; N] = std::array::from_fn(|factor| at[factor] - low[factor]);
        sums[0] += product(&low);
        if FIRST {
            sums[1] += product(&at);
        }
        for sum in &mut sums[2..=N] {
            at = std::array::from_fn(|factor| at[factor] + steps[factor]);
            *sum += product(&at);
        }
    }
    sums.map(total)
}

/// The polynomial `offset` + f0·f1, or `offset` + f0·f1 + f2·f3.
pub struct Quadratic {
    pub factors: Vec<Vector>,
    pub offset: E,
}

/// Reduces the `claim` that the multilinear extension of a quadratic polynomial has this value at `point`. Gives a new
/// point, and the polynomial's own value there. The prover's factors end up bound to it.
///
/// The weights of the extension are left out of each round's polynomial h, which is then of degree two. The round sends
/// h(0) and the leading coefficient, and the claim is (1 - r)·h(0) + r·h(1).
pub fn extension_at(
    channel: &mut Channel,
    point: &[E],
    mut claim: Hidden,
    mut known: Option<&mut Quadratic>,
) -> Result<(Vec<E>, Hidden)> {
    let mut weights = known.as_ref().map(|_| Vector::eq(point.get(1..).unwrap_or_default()));
    let mut next = Vec::new();
    for &r in point {
        let message = known.as_mut().zip(weights.as_ref()).map(|(known, weights)| {
            let [low, leading] = match &mut known.factors[..] {
                [a, b] => weighted_round([a, b], weights),
                [a, b, c, d] => weighted_round([a, b, c, d], weights),
                _ => unreachable!("there are one or two products"),
            };
            [low + known.offset, leading]
        });
        let (low, leading) = (channel.send(message.map(|it| it[0]))?, channel.send(message.map(|it| it[1]))?);
        let x = channel.challenge();
        let ratio = x * inverse(r);
        claim = claim * ratio + low * (E::ONE - ratio) + leading * (x * (x - E::ONE));
        known.iter_mut().flat_map(|known| &mut known.factors).for_each(|factor| factor.bind(x));
        if let Some(weights) = weights.as_mut().filter(|weights| weights.variables() > 0) {
            weights.halve(|low, high| low + high);
        }
        next.push(x);
    }
    Ok((next, claim))
}

fn weighted_round<const N: usize>(factors: [&mut Vector; N], weights: &Vector) -> [E; 2] {
    let (halves, mut sums) = (factors.map(Vector::halves), [Es::ZERO; 2]);
    for (index, &weight) in weights.packs.iter().enumerate() {
        let low: [Es; N] = std::array::from_fn(|factor| halves[factor].0[index]);
        sums[0] += weight * quadratic(low);
        sums[1] += weight * quadratic::<N>(std::array::from_fn(|factor| halves[factor].1[index] - low[factor]));
    }
    sums.map(total)
}

#[inline(always)]
fn quadratic<const N: usize>(at: [Es; N]) -> Es {
    if N == 2 { at[0] * at[1] } else { at[0] * at[1] + at[N - 2] * at[N - 1] }
}
