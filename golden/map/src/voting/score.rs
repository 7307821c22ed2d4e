//! [`TriggerBit::score`] in integers.
//!
//! A difference of two outputs is exact. A sum of weights is the highest output plus `log(sum(exp(output - highest)))`,
//! from two tables, which is right to about a thousandth.

use phaze_net::{
    Range, Weight,
    graph::{Binary, Op, Reduction, Scale, Value, View},
};

use super::nodes::{Nodes, Scaled};
use crate::{Error, Pooling, TriggerBit};

/// The addresses of a table.
const UNSIGNED: Range = Range::of_bits(16, false);
const SIGNED: Range = Range::of_bits(16, true);
/// The coarsest unit of a logarithm, with which a table spans 16 nats or more.
const LOG_UNIT: f64 = 1.0 / 2048.0;
/// The differences of two logarithms that are told apart.
const LOG_ODDS: Range = Range::of_bits(28, true);
/// The bits of an exponential below its point.
const WEIGHT_BITS: u32 = 24;
/// The coarsest unit of the input of a sigmoid.
const SIGMOID_UNIT: f64 = 1.0 / 512.0;
/// The logarithm of a plain weight has a table for each of these powers of two as its unit.
const LINEAR_UNITS: [i32; 4] = [-30, -22, -14, -6];

/// The score of `bit` for these `outputs`.
pub(super) fn score(nodes: &mut Nodes, bit: &TriggerBit, outputs: Scaled) -> Result<Scaled, Error> {
    let logs = match bit.pooling {
        Pooling::Highest | Pooling::Sum(Weight::Exponential) => outputs,
        Pooling::Sum(Weight::Sigmoid) => {
            let address = nodes.rescale(outputs, SIGMOID_UNIT, SIGNED)?;
            nodes.table(address, SIGNED, LOG_UNIT, |output| Weight::Sigmoid.log(output))?
        }
        Pooling::Sum(Weight::Linear) => logarithms(nodes, outputs)?,
    };
    let (mut difference, mut excesses) = (None, Vec::new());
    for (classes, sign) in [(&bit.signal, Binary::Add), (&bit.against, Binary::Subtract)] {
        if classes.is_empty() {
            continue;
        }
        let own = nodes.slice(logs.value, classes.iter().copied())?;
        let top = if classes.len() > 1 { nodes.push(Op::Reduce(Reduction::Max, own, 0))? } else { own };
        if classes.len() > 1 && bit.pooling != Pooling::Highest {
            let gaps = Scaled { value: nodes.push(Op::Binary(Binary::Subtract, top, own))?, ..logs };
            excesses.push((sign, excess(nodes, gaps, classes.len())?));
        }
        difference = Some(match (difference, sign) {
            (None, Binary::Add) => top,
            (None, _) => nodes.scale(top, [Scale { multiplier: -1, ..Scale::IDENTITY }])?,
            (Some(signal), _) => nodes.push(Op::Binary(sign, signal, top))?,
        });
    }
    let mut score = Scaled { value: difference.expect("a checked bit has a class"), ..logs };
    if !excesses.is_empty() {
        score = nodes.rescale(score, LOG_UNIT, LOG_ODDS)?;
    }
    for (sign, excess) in excesses {
        score.value = nodes.push(Op::Binary(sign, score.value, excess))?;
    }
    Ok(score)
}

/// `log(sum(exp(-gap)))` of `count` gaps of which one is zero, in their unit once it is rescaled to [`LOG_UNIT`].
fn excess(nodes: &mut Nodes, gaps: Scaled, count: usize) -> Result<Value, Error> {
    let gaps = nodes.rescale(gaps, LOG_UNIT, UNSIGNED)?;
    let weights = nodes.table(gaps, UNSIGNED, 1.0 / f64::from(1 << WEIGHT_BITS), |gap| libm::exp(-gap))?;
    let sum = nodes.push(Op::Reduce(Reduction::Sum, weights.value, 0))?;
    let shift = WEIGHT_BITS + count.ilog2() + 1 - UNSIGNED.bits();
    let clamp = Range::new(((1 << WEIGHT_BITS) >> shift).max(1), ((count as i64) << WEIGHT_BITS >> shift).max(1));
    let value = nodes.scale(sum, [Scale { multiplier: 1, shift, clamp }])?;
    let sum = Scaled { value, unit: libm::ldexp(weights.unit, shift as i32) };
    Ok(nodes.table(sum, clamp, gaps.unit, libm::log)?.value)
}

/// The logarithm of each of `outputs`. Each table rounds down or clamps, so the greatest answer is the best.
fn logarithms(nodes: &mut Nodes, outputs: Scaled) -> Result<Scaled, Error> {
    let (count, mut answers) = (nodes.builder.tensor(outputs.value).size(), Vec::new());
    for exponent in LINEAR_UNITS {
        let address = nodes.rescale(outputs, libm::ldexp(1.0, exponent), UNSIGNED)?;
        answers.push(nodes.table(address, UNSIGNED, LOG_UNIT, |output| Weight::Linear.log(output))?.value);
    }
    let all = nodes.push(Op::View(View::Concatenate(0), answers))?;
    let rows = nodes.push(Op::View(View::Reshape(vec![LINEAR_UNITS.len(), count]), vec![all]))?;
    let best = nodes.push(Op::Reduce(Reduction::Max, rows, 0))?;
    Ok(Scaled { value: nodes.push(Op::View(View::Reshape(vec![count]), vec![best]))?, unit: LOG_UNIT })
}
