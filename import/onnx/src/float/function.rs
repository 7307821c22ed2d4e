//! Functions of one value.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Sigmoid,
    Tanh,
    Erf,
    Gelu,
    /// GELU's usual approximation.
    GeluTanh,
    /// With the depth of its negative side.
    Elu(f64),
    Softplus,
    Mish,
    Asin,
    /// The arctangent of the number whose softsign this is. Unlike the arctangent, it has a bounded domain.
    AtanOfSoftsign,
    Sin,
    Exp,
    Log,
    Sqrt,
    Floor,
    /// To the nearest integer, and to the even one on a tie.
    Round,
    Truncate,
    IsNan,
    IsInfinite,
}

impl Function {
    /// Every platform gives the same result.
    #[inline]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Sigmoid => 1.0 / (1.0 + libm::exp(-x)),
            Self::Tanh => libm::tanh(x),
            Self::Erf => libm::erf(x),
            Self::Gelu => x / 2.0 * (1.0 + libm::erf(x * FRAC_1_SQRT_2)),
            Self::GeluTanh => x / 2.0 * (1.0 + libm::tanh(FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x))),
            Self::Elu(depth) if x < 0.0 => depth * (libm::exp(x) - 1.0),
            Self::Elu(_) => x,
            Self::Softplus => x.max(0.0) + libm::log1p(libm::exp(-x.abs())),
            Self::Mish => x * libm::tanh(Self::Softplus.apply(x)),
            Self::Asin => libm::asin(x),
            Self::AtanOfSoftsign => libm::atan2(x, 1.0 - x.abs()),
            Self::Sin => libm::sin(x),
            Self::Exp => libm::exp(x),
            Self::Log => libm::log(x),
            Self::Sqrt => x.sqrt(),
            Self::Floor => x.floor(),
            Self::Round => x.round_ties_even(),
            Self::Truncate => x.trunc(),
            Self::IsNan => x.is_nan().into(),
            Self::IsInfinite => x.is_infinite().into(),
        }
    }
}
