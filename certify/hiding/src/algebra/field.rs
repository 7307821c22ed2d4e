//! Goldilocks, which holds the values, and its quadratic extension, which holds the challenges.

use p3_field::{
    BasedVectorSpace, ExtensionField, Field, PackedFieldExtension, PackedValue, PrimeCharacteristicRing, PrimeField64,
    extension::BinomialExtensionField,
};
use p3_goldilocks::Goldilocks;

pub type F = Goldilocks;
pub type E = BinomialExtensionField<F, 2>;
/// [`LANES`] elements of [`F`] in a vector register.
pub type Fs = <F as Field>::Packing;
/// [`LANES`] elements of [`E`].
pub type Es = <E as ExtensionField<F>>::ExtensionPacking;
pub const LANES: usize = Fs::WIDTH;
/// With one, the basis of [`E`] over [`F`].
pub const X: E = E::new([F::ZERO, F::ONE]);

/// An integer as a field element.
#[inline(always)]
pub fn lift(value: i64) -> F {
    F::new((value as u64).wrapping_add((value >> 63) as u64 & F::ORDER_U64))
}

/// The integer of least magnitude that [`lift`]s to `value`.
pub fn centre(value: F) -> i64 {
    let value = value.as_canonical_u64();
    (if value > F::ORDER_U64 / 2 { value.wrapping_sub(F::ORDER_U64) } else { value }) as i64
}

/// The coordinates of `value` over [`F`].
pub fn parts(value: E) -> [F; 2] {
    let parts: &[F] = value.as_basis_coefficients_slice();
    [parts[0], parts[1]]
}

/// The one encoding of these elements.
pub fn to_bytes(values: impl IntoIterator<Item = F>) -> Vec<u8> {
    values.into_iter().map(|value| value.as_canonical_u64().to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

/// The inverse of a random element. Zero comes up with a chance of 2^-128, and then gives zero.
pub fn inverse(value: E) -> E {
    value.try_inverse().unwrap_or(E::ZERO)
}

/// The sum of the lanes.
pub fn total(pack: Es) -> E {
    (0..LANES).map(|lane| PackedFieldExtension::<F, E>::extract(&pack, lane)).sum()
}

/// The inner product, as far as the shorter goes.
pub fn dot(a: &[E], b: &[E]) -> E {
    a.iter().zip(b).map(|(&a, &b)| a * b).sum()
}

/// Every product of an element of `slow` and one of `fast`.
pub fn kronecker(slow: &[E], fast: &[E]) -> Vec<E> {
    let mut products = Vec::with_capacity(slow.len() * fast.len());
    slow.iter().for_each(|&a| products.extend(fast.iter().map(|&b| a * b)));
    products
}

/// The bits of an index below `length`.
pub fn bits_for(length: usize) -> usize {
    length.next_power_of_two().ilog2() as usize
}

/// The weights by which a multilinear polynomial's values give its value at `point`. The first coordinate belongs to
/// the highest bit of an index.
pub fn eq(point: &[E]) -> Vec<E> {
    eq_run(point, 0, 1 << point.len())
}

/// `count` of those weights, from index `start`.
pub fn eq_run(point: &[E], start: usize, count: usize) -> Vec<E> {
    let mut run = vec![E::ONE];
    for (&coordinate, shift) in point.iter().zip((0..point.len()).rev()) {
        let (first, last) = (start >> shift, (start + count - 1) >> shift);
        let children = |&parent: &E| {
            let high = parent * coordinate;
            [parent - high, high]
        };
        run = run.iter().map(children).collect::<Vec<_>>().into_flattened();
        run.drain(..first & 1);
        run.truncate(last + 1 - first);
    }
    run
}

/// Uniform values from Blake3's output.
pub struct Stream(blake3::OutputReader);

impl Stream {
    pub fn new(hasher: &blake3::Hasher) -> Self {
        Self(hasher.finalize_xof())
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.0.fill(&mut bytes);
        bytes
    }

    fn words(&mut self, count: usize) -> Vec<u64> {
        self.bytes(8 * count).as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect()
    }

    /// Words beyond the modulus are dropped, since a pad with any bias would leak.
    pub fn scalars(&mut self, count: usize) -> Vec<F> {
        let mut scalars = Vec::with_capacity(count);
        while scalars.len() < count {
            let words = self.words(count - scalars.len());
            scalars.extend(words.into_iter().filter(|&word| word < F::ORDER_U64).map(F::new));
        }
        scalars
    }

    pub fn elements(&mut self, count: usize) -> Vec<E> {
        self.scalars(2 * count).as_chunks().0.iter().map(|&parts| E::new(parts)).collect()
    }

    /// Numbers of so many `bits`.
    pub fn indices(&mut self, count: usize, bits: usize) -> Vec<usize> {
        self.words(count).into_iter().map(|word| (word & ((1 << bits) - 1)) as usize).collect()
    }
}
