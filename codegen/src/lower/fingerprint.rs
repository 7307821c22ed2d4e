//! The fingerprint engines. The two for Goldilocks give the same value, bit for bit.

use ark_ff::Field as _;
use phaze_map::{Field, Goldilocks, Rabin};

use super::field::LinearForm;
use crate::{
    Engine,
    netlist::{Bit, Builder, Gate, Signal},
};

/// The 64 bits of the remainder of the packed `code`. Those of a code that is its own remainder are wires.
pub fn rabin(builder: &mut Builder, constants: &Rabin, code: &[Bit]) -> Vec<Bit> {
    let coefficient = |power: usize| {
        builder.label(format_args!("bit{power}"));
        let reaching = code.iter().zip(constants.columns()).filter(|(_, column)| (*column >> power) & 1 == 1);
        builder.gate(Gate::Xor, reaching.map(|(&bit, _)| bit))
    };
    (0..Rabin::DEGREE).map(coefficient).collect()
}

/// The 64 bits of the polynomial through `code`.
pub fn goldilocks(builder: &mut Builder, engine: Engine, constants: &Goldilocks, code: &[Signal]) -> Vec<Bit> {
    let form = match engine {
        Engine::Estrin if code.len() > 1 => estrin(builder, constants, code),
        _ => barycentric(constants, code),
    };
    form.reduced(builder)
}

/// With r fixed, P(r) is linear in the code's bits.
fn barycentric(constants: &Goldilocks, code: &[Signal]) -> LinearForm {
    let mut form = LinearForm::new(constants.constant());
    code.iter().zip(constants.weights()).for_each(|(value, &weight)| form.add_product(value, weight));
    form
}

/// Estrin's tree on P's values. A level maps (P(w), P(-w)) to their sum plus r / w times their
/// difference, then squares r and w. Each level owes a factor of a half; the first pays them all.
fn estrin(builder: &mut Builder, constants: &Goldilocks, code: &[Signal]) -> LinearForm {
    let nodes = constants.nodes();
    let mut ratios: Vec<Field> = nodes[..nodes.len() / 2].iter().map(|node| constants.point() / node).collect();
    let (scale, offset) =
        (constants.scale() / Field::from(nodes.len() as u64), constants.offset() / Field::from(nodes.len() as u64));

    // The first level works on the small code values, and takes them into the field as it goes.
    builder.label("level1");
    let zero = Signal::constant(0);
    let first = ratios.iter().enumerate().map(|(index, &ratio)| {
        let opposite = code.get(index + ratios.len());
        let (sum, difference) = butterfly(builder, &code[index], opposite.unwrap_or(&zero));
        // A padding node holds zero, not t.
        let mut form = LinearForm::new(offset * if opposite.is_some() { Field::from(2) } else { Field::ONE + ratio });
        form.add_product(&sum, scale);
        form.add_product(&difference, scale * ratio);
        form
    });
    let mut forms: Vec<LinearForm> = first.collect();
    for level in 2..=nodes.len().ilog2() {
        let values: Vec<Signal> = forms.into_iter().map(|form| form.unreduced(builder)).collect();
        builder.label(format_args!("level{level}"));
        ratios = ratios[..values.len() / 2].iter().map(Field::square).collect();
        let next = ratios.iter().enumerate().map(|(index, &ratio)| {
            let (sum, difference) = butterfly(builder, &values[index], &values[index + ratios.len()]);
            let mut form = LinearForm::default();
            form.add(sum);
            form.add_product(&difference, ratio);
            form
        });
        forms = next.collect();
    }
    forms.swap_remove(0)
}

fn butterfly(builder: &mut Builder, a: &Signal, b: &Signal) -> (Signal, Signal) {
    (builder.sum([(a, 1), (b, 1)], 0), builder.sum([(a, 1), (b, -1)], 0))
}
