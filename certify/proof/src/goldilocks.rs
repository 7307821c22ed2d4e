//! winterfell's Goldilocks element, without its faulty doubling.
//!
//! Its sums are right only for Montgomery words below the prime p. Its `double` turns a word between p/2
//! and 2^63 into one above p, and its extension products use that `double`. [`F`] has only operations
//! that keep words below p. winterfell is generic over the field, so its verifier computes with [`F`] too.

use std::{
    fmt, hint,
    ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign},
    slice,
};

use winter_math::{ExtensibleField, FieldElement, StarkField, fields::f64::BaseElement};
use winter_utils::{AsBytes, ByteReader, ByteWriter, Deserializable, DeserializationError, Randomizable, Serializable};

/// The field of the traces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct F(BaseElement);

impl F {
    /// `value` modulo the prime.
    #[inline(always)]
    pub const fn new(value: u64) -> Self {
        Self(BaseElement::new(value))
    }

    /// The element with this Montgomery `word`, which must be below the prime.
    #[inline(always)]
    pub const fn from_mont(word: u64) -> Self {
        Self(BaseElement::from_mont(word))
    }

    /// The Montgomery word.
    #[inline(always)]
    pub const fn inner(self) -> u64 {
        self.0.inner()
    }

    /// Subtracts a `word` of at most the prime. Without the hint, the compiler branches on a coin toss.
    #[inline(always)]
    fn minus_word(self, word: u64) -> Self {
        let (difference, borrow) = self.inner().overflowing_sub(word);
        Self::from_mont(hint::select_unpredictable(borrow, difference.wrapping_add(Self::MODULUS), difference))
    }
}

/// `double` is left to the trait, which adds.
impl FieldElement for F {
    type PositiveInteger = u64;
    type BaseField = Self;

    const ZERO: Self = Self::new(0);
    const ONE: Self = Self::new(1);
    const EXTENSION_DEGREE: usize = 1;
    const ELEMENT_BYTES: usize = BaseElement::ELEMENT_BYTES;
    const IS_CANONICAL: bool = BaseElement::IS_CANONICAL;

    fn inv(self) -> Self {
        Self(self.0.inv())
    }

    fn conjugate(&self) -> Self {
        *self
    }

    fn base_element(&self, index: usize) -> Self {
        Self(self.0.base_element(index))
    }

    fn slice_as_base_elements(all: &[Self]) -> &[Self] {
        all
    }

    fn slice_from_base_elements(all: &[Self]) -> &[Self] {
        all
    }

    #[allow(unsafe_code)]
    fn elements_as_bytes(all: &[Self]) -> &[u8] {
        // SAFETY: `F` is a transparent wrapper of `BaseElement`.
        BaseElement::elements_as_bytes(unsafe { slice::from_raw_parts(all.as_ptr().cast(), all.len()) })
    }

    #[allow(unsafe_code)]
    unsafe fn bytes_as_elements(_: &[u8]) -> Result<&[Self], DeserializationError> {
        Err(DeserializationError::InvalidValue("raw words may lie above the prime".into()))
    }
}

impl StarkField for F {
    const MODULUS: u64 = BaseElement::MODULUS;
    const MODULUS_BITS: u32 = BaseElement::MODULUS_BITS;
    const GENERATOR: Self = Self(BaseElement::GENERATOR);
    const TWO_ADICITY: u32 = BaseElement::TWO_ADICITY;
    const TWO_ADIC_ROOT_OF_UNITY: Self = Self(BaseElement::TWO_ADIC_ROOT_OF_UNITY);

    fn get_modulus_le_bytes() -> Vec<u8> {
        BaseElement::get_modulus_le_bytes()
    }

    #[inline(always)]
    fn as_int(&self) -> u64 {
        self.0.as_int()
    }
}

/// Adjoins a root `phi` of `x^2 - x + 2`, whose other root is `1 - phi`.
impl ExtensibleField<2> for F {
    #[inline(always)]
    fn mul([a, b]: [Self; 2], [c, d]: [Self; 2]) -> [Self; 2] {
        let (low, high) = (a * c, b * d);
        [low - high - high, (a + b) * (c + d) - low]
    }

    #[inline(always)]
    fn mul_base([a, b]: [Self; 2], factor: Self) -> [Self; 2] {
        [a * factor, b * factor]
    }

    #[inline(always)]
    fn frobenius([a, b]: [Self; 2]) -> [Self; 2] {
        [a + b, -b]
    }
}

/// winterfell's `Air` demands this trait, but its verifier asks `is_supported` before any use.
impl ExtensibleField<3> for F {
    fn is_supported() -> bool {
        false
    }

    fn mul(_: [Self; 3], _: [Self; 3]) -> [Self; 3] {
        unreachable!("there is no cubic extension")
    }

    fn mul_base(_: [Self; 3], _: Self) -> [Self; 3] {
        unreachable!("there is no cubic extension")
    }

    fn frobenius(_: [Self; 3]) -> [Self; 3] {
        unreachable!("there is no cubic extension")
    }
}

/// Implements an operator and its assigning form.
macro_rules! operator {
    ($operator:ident::$method:ident, $assigning:ident::$assign:ident, |$a:ident, $b:ident| $result:expr) => {
        impl $operator for F {
            type Output = Self;

            #[inline(always)]
            #[allow(clippy::suspicious_arithmetic_impl)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $result
            }
        }

        impl $assigning for F {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = $operator::$method(*self, other);
            }
        }
    };
}
operator!(Add::add, AddAssign::add_assign, |a, b| a.minus_word(F::MODULUS - b.inner()));
operator!(Sub::sub, SubAssign::sub_assign, |a, b| a.minus_word(b.inner()));
operator!(Mul::mul, MulAssign::mul_assign, |a, b| F(a.0 * b.0));
operator!(Div::div, DivAssign::div_assign, |a, b| F(a.0 / b.0));

impl Neg for F {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

macro_rules! forward_conversions {
    (from $($small:ty),+; try from $($large:ty),+) => {
        $(impl From<$small> for F {
            #[inline]
            fn from(value: $small) -> Self {
                Self(value.into())
            }
        })+

        $(impl TryFrom<$large> for F {
            type Error = ();

            fn try_from(value: $large) -> Result<Self, ()> {
                BaseElement::try_from(value).map(Self).map_err(drop)
            }
        })+
    };
}
forward_conversions!(from u8, u16, u32; try from u64, u128, &[u8]);

impl fmt::Display for F {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl AsBytes for F {
    fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl Randomizable for F {
    const VALUE_SIZE: usize = BaseElement::VALUE_SIZE;

    fn from_random_bytes(bytes: &[u8]) -> Option<Self> {
        BaseElement::from_random_bytes(bytes).map(Self)
    }
}

impl Serializable for F {
    #[inline]
    fn write_into<W: ByteWriter>(&self, target: &mut W) {
        self.0.write_into(target);
    }
}

impl Deserializable for F {
    fn read_from<R: ByteReader>(source: &mut R) -> Result<Self, DeserializationError> {
        source.read().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use winter_math::fields::QuadExtension;

    use super::*;
    use crate::field::{PHI, Q};

    const P: u64 = F::MODULUS;

    /// Elements whose Montgomery words lie where a carry or a reduction begins, and small numbers.
    fn edges() -> Vec<F> {
        let words = [0, 1, 1 << 32, P / 2, P / 2 + 1, P / 2 + 9, (1 << 63) - 1, 1 << 63, P - (1 << 32), P - 1];
        words.map(F::from_mont).into_iter().chain([F::ONE, -F::ONE, F::new(u64::MAX)]).collect()
    }

    /// The element for a `value`, by plain division. Equality compares words, so it also shows a word above p.
    fn reduced(value: u128) -> F {
        F::from_mont((((value % u128::from(P)) << 64) % u128::from(P)) as u64)
    }

    fn wide(element: F) -> u128 {
        element.as_int().into()
    }

    #[test]
    fn the_field_agrees_with_integers_on_the_edges() {
        for a in edges() {
            assert_eq!((a.double(), -a), (reduced(2 * wide(a)), reduced(u128::from(P) - wide(a))));
            assert!(a == F::ZERO || a * a.inv() == F::ONE);
            for b in edges() {
                assert_eq!(a + b, reduced(wide(a) + wide(b)));
                assert_eq!(a - b, reduced(wide(a) + u128::from(P) - wide(b)));
                assert_eq!(a * b, reduced(wide(a) * wide(b)));
            }
        }
    }

    #[test]
    fn the_extension_agrees_with_integers_on_the_edges() {
        let pairs: Vec<_> = edges().into_iter().flat_map(|a| edges().into_iter().map(move |b| (a, b))).collect();
        let times = |a: F, b: F| wide(a) * wide(b) % u128::from(P);
        for &(a, b) in &pairs {
            let x = Q::new(a, b);
            for &(c, d) in &pairs {
                let plain = times(a, c) + 2 * (u128::from(P) - times(b, d));
                assert_eq!(x * Q::new(c, d), Q::new(reduced(plain), reduced(times(a, d) + times(b, c) + times(b, d))));
            }
            assert_eq!((x.square(), x.double(), x.conjugate()), (x * x, x + x, x.exp(P)));
            assert!(x == Q::ZERO || x * x.inv() == Q::ONE);
        }
    }

    #[test]
    fn winterfells_own_product_is_one_too_large() {
        let word = F::from_mont((1 << 63) - 1);
        let [zero, one] = [BaseElement::ZERO, BaseElement::ONE];
        let theirs = QuadExtension::new(zero, one) * QuadExtension::new(zero, word.0);
        let ours = PHI * Q::new(F::ZERO, word);
        assert_eq!(theirs.base_element(0).as_int(), (ours + Q::ONE).base_element(0).as_int());
    }
}
