//! QONNX's quantisers, as the `qonnx` package defines them.
//!
//! The integer layer rounds down or half to even. Every other mode is `sign * floor(sign * x + shift)`
//! on either side of zero, so a signed quantiser whose sides differ takes two neurons.

use itertools::Itertools;
use ndarray::ArrayD;
use phaze_net::{Range, Rounding};

use super::arithmetic::{binary, scalar, zip};
use super::chain::Chain;
use super::linear::Linear;
use super::value::{Call, Value};
use crate::float::round;
use crate::{Result, fail};

pub const OPERATORS: &[&str] = &["BipolarQuant", "IntQuant", "Quant"];

/// `sign * clamp(round(sign * x + shift), range)`.
struct Piece {
    sign: f64,
    shift: f64,
    range: Range,
}

/// The integer for `x` is `gain * (the sum of the pieces) + offset`.
struct Levels {
    pieces: Vec<Piece>,
    rounding: Rounding,
    gain: f64,
    offset: f64,
}

impl Levels {
    fn of(call: &Call) -> Result<Self> {
        let (signed, narrow) = (call.int("signed", 1) != 0, call.int("narrow", 1) != 0);
        let bits = call.scalar(3)?.unwrap_or(0.0);
        if call.operator() == "BipolarQuant" || bits == 1.0 && signed {
            let pieces = vec![Piece { sign: 1.0, shift: 1.0, range: Range::new(0, 1) }];
            return Ok(Self { pieces, rounding: Rounding::Floor, gain: 2.0, offset: -1.0 });
        }
        if bits.fract() != 0.0 || !(1.0..=31.0 + f64::from(signed)).contains(&bits) {
            fail!("its width is {bits} bits; expected a whole number from 1 to 32");
        }
        let full = Range::of_bits(bits as u32, signed);
        let (lo, hi) = (full.lo + i64::from(narrow && signed), full.hi - i64::from(narrow && !signed));
        let piece = |sign: f64, shift, lo: i64, hi: i64| Piece {
            sign,
            shift,
            range: if sign > 0.0 { Range::new(lo, hi) } else { Range::new(-hi, -lo) },
        };
        let sides = |sign: f64, shift| {
            [piece(sign, shift, 0, hi)].into_iter().chain((lo < 0).then(|| piece(-sign, shift, lo, 0))).collect()
        };
        let (pieces, rounding) = match call.text("rounding_mode").as_deref().unwrap_or("ROUND") {
            "ROUND" | "HALF_EVEN" => (vec![piece(1.0, 0.0, lo, hi)], Rounding::HalfEven),
            "FLOOR" => (vec![piece(1.0, 0.0, lo, hi)], Rounding::Floor),
            "CEIL" => (vec![piece(-1.0, 0.0, lo, hi)], Rounding::Floor),
            "DOWN" | "ROUND_TO_ZERO" => (sides(1.0, 0.0), Rounding::Floor),
            "UP" => (sides(-1.0, 0.0), Rounding::Floor),
            "HALF_UP" => (sides(1.0, 0.5), Rounding::Floor),
            "HALF_DOWN" => (sides(-1.0, 0.5), Rounding::Floor),
            other => fail!("the rounding mode {other:?} is not one of QONNX's"),
        };
        Ok(Self { pieces, rounding, gain: 1.0, offset: 0.0 })
    }

    fn integer(&self, x: f64) -> f64 {
        if self.offset != 0.0 {
            // Adding the shift would lose the sign of a tiny weight.
            return if x >= 0.0 { 1.0 } else { -1.0 };
        }
        let level = |piece: &Piece| piece.range.clamp_value(round(piece.sign * x + piece.shift, self.rounding));
        if x.is_nan() { x } else { self.pieces.iter().map(|piece| piece.sign * level(piece) as f64).sum() }
    }
}

pub fn run(call: &Call, chain: &mut Chain, live: Vec<&mut Linear>) -> Result<Value> {
    let (levels, input) = (Levels::of(call)?, call.input(0)?);
    let scale = Value::real(call.input(1)?.known()?.clone());
    let zero = call.optional(2).cloned().unwrap_or(scalar(0.0));
    let divisor = if call.operator() == "BipolarQuant" { scalar(1.0) } else { scale.clone() };
    let integers = if let Value::Known { values, .. } = input {
        // Weights are rounded from float32 quotients, as in training.
        let units = zip(values, divisor.known()?, chain, |&value, &scale| f64::from(value as f32 / scale as f32))?;
        Value::real(zip(&units, zero.known()?, chain, |&units, &zero| {
            levels.integer((units as f32 + zero as f32).into())
        })?)
    } else {
        let units = binary("Add", &binary("Div", input, &divisor, chain)?, &zero, chain)?.symbols()?;
        let neurons = units.iter().cartesian_product(&levels.pieces);
        let neurons = neurons.map(|(unit, piece)| (unit.affine(piece.sign, piece.shift), piece.range)).unzip();
        let outputs = chain.quantise(neurons, levels.rounding, live)?;
        let gains = levels.pieces.iter().map(|piece| piece.sign * levels.gain).collect_vec();
        let integers =
            outputs.chunks(gains.len()).map(|pieces| Linear::new(pieces[0].start, &gains[..], levels.offset));
        Value::live(ArrayD::from_shape_vec(units.shape(), integers.collect())?)
    };
    binary("Mul", &binary("Sub", &integers, &zero, chain)?, &scale, chain)
}
