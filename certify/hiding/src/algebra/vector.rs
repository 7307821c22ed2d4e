//! The prover's long vectors, held as the vector units want them.

use p3_field::{Algebra, PackedFieldExtension, PackedValue, PrimeCharacteristicRing};

use super::field::{E, Es, F, Fs, LANES, eq, kronecker, lift, total};

/// The values of a multilinear polynomial. Those past its packs are zero.
pub struct Vector {
    pub packs: Vec<Es>,
    variables: usize,
}

#[inline(always)]
fn pack(value: impl Fn(usize) -> E) -> Es {
    <Es as PackedFieldExtension<F, E>>::from_ext_fn(value)
}

#[inline(always)]
fn lane(pack: &Es, lane: usize) -> E {
    PackedFieldExtension::<F, E>::extract(pack, lane)
}

/// `values` in packs, of which the last is filled with zeros.
pub fn packed(values: &[E]) -> Vec<Es> {
    values.chunks(LANES).map(|chunk| pack(|lane| chunk.get(lane).copied().unwrap_or(E::ZERO))).collect()
}

/// The same for integers.
#[inline(always)]
fn lifted(values: &[i64]) -> impl Iterator<Item = Fs> {
    let (whole, rest) = values.as_chunks::<LANES>();
    let last = (!rest.is_empty()).then(|| Fs::from_fn(|lane| lift(rest.get(lane).copied().unwrap_or(0))));
    whole.iter().map(|chunk| Fs::from_fn(|lane| lift(chunk[lane]))).chain(last)
}

impl Vector {
    /// Zeros, of which the first `length` can be changed.
    pub fn zeros(length: usize, variables: usize) -> Self {
        Self::new(std::iter::repeat_n(Es::ZERO, length.div_ceil(LANES)), variables)
    }

    #[inline(always)]
    pub fn new(values: impl ExactSizeIterator<Item = Es>, variables: usize) -> Self {
        Self { packs: values.collect(), variables }
    }

    /// The Kronecker product of `factors`, whose lengths are powers of two.
    pub fn product(mut factors: Vec<Vec<E>>) -> Self {
        let mut fast = vec![E::ONE];
        while let Some(factor) = factors.pop_if(|_| fast.len() < LANES) {
            fast = kronecker(&factor, &fast);
        }
        let slow = factors.iter().fold(vec![E::ONE], |slow, factor| kronecker(&slow, factor));
        let (variables, fast) = ((slow.len() * fast.len()).ilog2() as usize, packed(&fast));
        let mut packs = Vec::with_capacity(slow.len() * fast.len());
        slow.iter().for_each(|&slow| packs.extend(fast.iter().map(|&fast| fast * slow)));
        Self { packs, variables }
    }

    /// The [`eq`] of `point`.
    pub fn eq(point: &[E]) -> Self {
        let (slow, fast) = point.split_at(point.len() / 2);
        Self::product(vec![eq(slow), eq(fast)])
    }

    pub fn variables(&self) -> usize {
        self.variables
    }

    /// The value at `index`, before any variable is bound or after all are.
    pub fn get(&self, index: usize) -> E {
        lane(&self.packs[index / LANES], index % LANES)
    }

    pub fn add_at(&mut self, index: usize, value: E) {
        PackedFieldExtension::<F, E>::add_assign_lane(&mut self.packs[index / LANES], index % LANES, value);
    }

    /// Adds a `function` of each of `values`, from position `start` on.
    #[inline(always)]
    pub fn add(&mut self, start: usize, values: &[i64], function: impl Fn(Fs) -> Es) {
        let whole = if start.is_multiple_of(LANES) { values.len() / LANES * LANES } else { 0 };
        for (pack, chunk) in self.packs[start / LANES..].iter_mut().zip(values[..whole].as_chunks::<LANES>().0) {
            *pack += function(Fs::from_fn(|lane| lift(chunk[lane])));
        }
        for (pack, first) in lifted(&values[whole..]).map(function).zip((whole..).step_by(LANES)) {
            (first..values.len().min(first + LANES)).for_each(|at| self.add_at(start + at, lane(&pack, at - first)));
        }
    }

    /// Adds multiples of `values`, whose length is a power of two, each at a position that this length divides.
    pub fn add_multiples(&mut self, values: &[E], multiples: impl Iterator<Item = (usize, E)>) {
        let packs = packed(values);
        for (start, factor) in multiples {
            if values.len() < LANES {
                (start..).zip(values).for_each(|(index, &value)| self.add_at(index, value * factor));
            } else {
                self.packs[start / LANES..].iter_mut().zip(&packs).for_each(|(sum, &pack)| *sum += pack * factor);
            }
        }
    }

    /// The packs in which the first variable is zero, and those in which it is one.
    pub fn halves(&mut self) -> (&mut [Es], &[Es]) {
        let (half, length) = (1 << (self.variables - 1), self.packs.len());
        if half < LANES && length == 1 {
            let whole = self.packs[0];
            let part = |first: usize| pack(|at| if at < half { lane(&whole, first + at) } else { E::ZERO });
            self.packs = vec![part(0), part(half)];
        }
        let middle = half.div_ceil(LANES).min(self.packs.len());
        let (low, high) = self.packs.split_at_mut(middle);
        (low, high)
    }

    /// Drops the first variable. `join` makes one pack of the two that differed in it.
    #[inline(always)]
    pub fn halve(&mut self, join: impl Fn(Es, Es) -> Es) {
        let (low, high) = self.halves();
        for (index, low) in low.iter_mut().enumerate() {
            *low = join(*low, high.get(index).copied().unwrap_or(Es::ZERO));
        }
        let half = low.len();
        self.packs.truncate(half);
        self.variables -= 1;
    }

    /// Sets the first variable to `value`.
    pub fn bind(&mut self, value: E) {
        let value = Es::from(value);
        self.halve(|low, high| low + (high - low) * value);
    }

    /// The two polynomials that the first variable chooses between.
    pub fn split(mut self) -> [Self; 2] {
        let (half, variables) = (self.halves().0.len(), self.variables - 1);
        let high = Self::new(self.packs[half..].iter().copied(), variables);
        self.packs.truncate(half);
        self.variables = variables;
        [self, high]
    }

    /// Its inner product with each of `others`. It goes block by block, so that it is read from memory once.
    pub fn dots(&self, others: &[&[i64]]) -> Vec<E> {
        const BLOCK: usize = 1 << 10;
        let mut sums = vec![Es::ZERO; others.len()];
        for (index, packs) in self.packs.chunks(BLOCK / LANES).enumerate() {
            for (sum, other) in sums.iter_mut().zip(others) {
                *sum += packed_dot(packs, other.get(index * BLOCK..).unwrap_or_default());
            }
        }
        sums.into_iter().map(total).collect()
    }
}

/// The inner product in each lane, as far as the shorter goes.
#[inline(always)]
pub fn packed_dot(packs: &[Es], values: &[i64]) -> Es {
    /// So many products share one reduction.
    const RUN: usize = 4;
    let (mut sum, mut done) = (Es::ZERO, 0);
    for (packs, values) in packs.as_chunks::<RUN>().0.iter().zip(values.as_chunks::<{ RUN * LANES }>().0) {
        let values: [Fs; RUN] = std::array::from_fn(|at| Fs::from_fn(|lane| lift(values[at * LANES + lane])));
        sum += <Es as Algebra<Fs>>::mixed_dot_product(packs, &values);
        done += RUN;
    }
    packs[done..].iter().zip(lifted(&values[done * LANES..])).fold(sum, |sum, (&pack, values)| sum + pack * values)
}
