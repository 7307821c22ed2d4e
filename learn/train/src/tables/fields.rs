//! The tables' words, and the nodes that add their fields up.

use ndarray::{Array2, ArrayView2, Axis};
use phaze_net::{
    Error,
    graph::{Builder, Op, Reduction, Value, View},
};

use super::bank::Addresses;
use crate::part::Part;

/// The bits of a block RAM's word, but for its parity.
pub(super) const WORD_BITS: u32 = 35;

/// One field of every table, in integers that are not negative.
pub(super) struct Field {
    /// For each table, the value of each entry.
    pub values: Array2<i32>,
    /// What is left to be added to their sum.
    pub rest: i64,
}

impl Field {
    /// The field of at most so many `bits` whose sum stands for `scale` times that of `curves`, plus `constant`.
    /// The tables carry that constant, up to a rest that is a multiple of `unit`. None if they have no room.
    pub fn new(curves: ArrayView2<f32>, scale: f32, constant: f32, unit: i64, bits: u32) -> Option<Self> {
        let floors = curves.fold_axis(Axis(1), f32::MAX, |floor, &value| floor.min(value));
        let mut values = (&curves - &floors.view().insert_axis(Axis(1))).mapv(|value| (value * scale).round() as i32);
        let exact = (floors.sum() * scale + constant).round() as i64;
        let mut owed = exact.rem_euclid(unit);
        for mut table in values.outer_iter_mut() {
            let room = (1 << bits) - 1 - i64::from(table.fold(0, |top, &value| top.max(value)));
            if room < 0 {
                return None;
            }
            // A field that is all zeros costs no adder, and must stay so.
            let paid = if room == (1 << bits) - 1 { 0 } else { room.min(owed) };
            table += paid as i32;
            owed -= paid;
        }
        (owed == 0).then_some(Self { values, rest: exact - exact.rem_euclid(unit) })
    }
}

/// Adds tables of these `fields`, and the nodes that add each up. The parts are named by `names`.
pub(super) fn push_sums(
    builder: &mut Builder,
    &Addresses { value: input, first, .. }: &Addresses,
    fields: &[Field],
    names: [&str; 2],
    columns: &[String],
) -> Result<Value, Error> {
    let (tables, entries) = fields[0].values.dim();
    let places = itertools::iproduct!(0..tables, 0..entries, fields);
    let values = places.map(|(table, entry, field)| field.values[(table, entry)]).collect();
    let table = Op::Table { input, first, entries, fields: fields.len(), values };
    let words = Part::new(builder, names[0]).push(table, if fields.len() > 1 { columns } else { &[] })?;
    let mut part = Part::new(builder, names[1]);
    let sums = part.push(Op::Reduce(Reduction::Sum, words, 0), columns)?;
    part.push(Op::View(View::Reshape(vec![fields.len()]), vec![sums]), columns)
}
