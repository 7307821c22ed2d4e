//! A stranger's architecture of a few bytes meets a limit before it costs much time or memory.

use std::iter::repeat_n;

use phaze_net::{
    Digest, Events, Range, Rounding,
    graph::{Binary, Op, Reduction, Scale, Tree, Value, View, Window},
};

use super::CONTEXT;
use crate::{
    Architecture, Public, Result,
    cheat::Cheat,
    model::{Declared, Description, Detail, Part, Step},
};

/// The greatest tensor of one event, and the step that holds it in [`on_constant`].
const SQUARE: [usize; 2] = [1 << 11; 2];
const CONSTANT: Value = Value(1);

fn step(op: Op, sealed: std::ops::Range<usize>) -> Step {
    let detail = if matches!(op, Op::Requantise { .. }) { Detail::Saturates([false; 2]) } else { Detail::None };
    Step { op, parts: sealed.map(Part::Sealed).collect(), detail }
}

fn same(input: Value) -> Op {
    Op::Requantise { input, scales: vec![Scale::IDENTITY], rounding: Rounding::Floor }
}

fn reshape(value: Value, shape: &[usize]) -> Op {
    Op::View(View::Reshape(shape.to_vec()), vec![value])
}

/// Two bits as inputs and then these `steps`, on `sealed` tensors of these shapes and widths.
fn architecture(sealed: &[(&[usize], u32)], steps: impl IntoIterator<Item = Step>) -> Result<Architecture> {
    let steps = [step(Op::Input(vec![Range::new(0, 1); 2]), 0..0)].into_iter().chain(steps).collect();
    let sealed = sealed.iter().map(|&(shape, bits)| Declared { shape: shape.to_vec(), bits }).collect();
    Description { steps, sealed, public: Vec::new() }.try_into()
}

/// A sealed constant of this `shape` and width, which is stored in rows of two, and then `ops`. Its outputs are its
/// inputs.
fn on_constant(shape: &[usize], bits: u32, ops: impl IntoIterator<Item = Op>) -> Result<Architecture> {
    let constant = step(Op::Constant { shape: shape.to_vec(), values: Vec::new() }, 0..1);
    let others = ops.into_iter().chain([reshape(Value::INPUT, &[2])]).map(|op| step(op, 0..0));
    architecture(&[(&[shape.iter().product::<usize>() / 2, 2], bits)], [constant].into_iter().chain(others))
}

/// So many slices of the step `source`, which must be the last so far, and then their concatenation. A claim on that
/// is a claim on the source for each slice.
fn slices(source: usize, count: usize) -> impl Iterator<Item = Op> {
    let slice = Op::View(View::Slice { axis: 0, indices: vec![0] }, vec![Value(source)]);
    repeat_n(slice, count).chain([Op::View(View::Concatenate(0), (source + 1..).take(count).map(Value).collect())])
}

/// Checks a proof of zeros, as far as the verifier goes when it asks for no work.
fn verify(architecture: Result<Architecture>) -> Result<()> {
    let public = Public { architecture: architecture.unwrap(), root: Digest([0; 32]) };
    let (events, outputs) = (Events::new(2, vec![0; 2]), vec![0; public.architecture.outputs()]);
    let idle = Cheat { omitted: "work", ..Cheat::default() };
    idle.during(|| public.verify_public(&CONTEXT, &events, &outputs, &vec![0; 1 << 20]))
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, expected: &str) {
    let error = outcome.map(drop).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn too_many_secret_values_are_refused() {
    let declare = |sealed: &[(&[usize], u32)]| architecture(sealed, []);
    declare(&[(&[1 << 24, 14], 16), (&[1 << 24, 2], 56)]).unwrap();
    assert_refused(declare(&[(&[1 << 24, 16], 16), (&[1], 4)]), "268435457 weights");
    assert_refused(declare(&[(&[1 << 24, 2], 17), (&[1], 17)]), "33554433 weights have over 16 bits");
    assert_refused(declare(&[(&[(1 << 24) + 1], 4)]), "impossible shape or width");
    assert_refused(declare(&[(&[1], 57)]), "impossible shape or width");
}

#[test]
fn too_large_an_event_is_refused() {
    assert_refused(on_constant(&[1 << 11, 1 << 12], 4, []), "no tensor can have the shape");
    assert_refused(on_constant(&SQUARE, 4, repeat_n(same(CONSTANT), 64)), "more than 268435456 values");
    assert_refused(on_constant(&SQUARE, 40, repeat_n(Op::SquareRoot(CONSTANT), 10)), "cells; the limit is 134217728");
}

#[test]
fn a_circuit_that_would_fill_the_memory_is_refused() {
    const POSITIONS: &str = "over 33554432 positions";
    assert_refused(on_constant(&[1 << 22], 4, repeat_n(Op::Reduce(Reduction::Sum, CONSTANT, 0), 8)), POSITIONS);

    let windows = vec![Window { outputs: 1 << 14, taps: 1 << 13, stride: 1, dilation: 1, padding: 0 }];
    let convolution = Op::Convolution { input: Value(1), windows, groups: 1, weights: vec![], biases: vec![] };
    let steps = [step(reshape(Value::INPUT, &[2, 1]), 0..0), step(convolution, 0..2)];
    assert_refused(architecture(&[(&[1, 1 << 13], 4), (&[1], 4)], steps), POSITIONS);

    let trees = vec![Tree { first_output: 0, width: 1, nodes: vec![], leaves: vec![] }];
    let trees = step(Op::Trees { input: Value::INPUT, outputs: 1, trees }, 0..5);
    let tables: [(&[usize], u32); 5] = [(&[1], 4), (&[1], 4), (&[1], 4), (&[1], 4), (&[1, 1], 4)];
    assert_refused(architecture(&tables, [Step { detail: Detail::Depth(100_000), ..trees }]), POSITIONS);

    let squares = repeat_n(Op::Binary(Binary::Multiply, CONSTANT, CONSTANT), 100_000);
    assert_refused(on_constant(&[2], 56, squares), "over 1048576 relations");
}

#[test]
fn events_values_and_cells_each_bound_a_batch() {
    let tiny = architecture(&[], []).unwrap();
    assert_eq!((tiny.max_batch(), tiny.batch_size()), (1 << 18, 1 << 14));
    assert_eq!(on_constant(&SQUARE, 4, []).unwrap().max_batch(), (1 << 26) / (1 << 22));
    assert_eq!(on_constant(&SQUARE, 4, repeat_n(same(CONSTANT), 40)).unwrap().max_batch(), (1 << 30) / (41 << 22));

    let ops = [Op::Binary(Binary::Add, CONSTANT, Value::INPUT), Op::SquareRoot(Value(2))];
    let roots = on_constant(&[1 << 12, 2], 55, [ops.to_vec(), vec![Op::SquareRoot(Value(2)); 9]].concat()).unwrap();
    let (most, usual) = (roots.max_batch() * roots.cells(), roots.batch_size() * roots.cells());
    assert!((15 << 23..=1 << 27).contains(&most) && (1 << 24..=1 << 25).contains(&usual), "{most}, {usual}");
}

#[test]
fn claims_that_would_take_too_long_are_refused() {
    // Each claim has a weight for every value, and passes through 55 steps.
    let chain = || (1..56).map(|input| same(Value(input))).chain([reshape(Value(56), &[1 << 20])]);
    let sliced = |count| verify(on_constant(&[1 << 10; 2], 4, chain().chain(slices(57, count))));
    assert_refused(sliced(2), "a column is not the committed one");
    assert_refused(sliced(12), "too long to check");
    // Each claim is short, but meets every row that the constant is stored in.
    assert_refused(verify(on_constant(&SQUARE, 4, slices(1, 1 << 11))), "too long to check");
}

#[test]
fn claims_that_would_fill_the_memory_are_refused_before_they_are_made() {
    assert_refused(verify(on_constant(&[1 << 11, 1 << 10, 2], 4, slices(1, 40))), "too much memory to check");
    // The reshape joins the two rows that are looked up, so a claim has a weight for each value of the table.
    let table = Op::Table { input: Value::INPUT, first: 0, entries: 1 << 24, fields: 16, values: vec![] };
    let steps = [step(table, 0..1), step(reshape(Value(1), &[32]), 0..0)];
    assert_refused(verify(architecture(&[(&[1 << 24, 16], 4)], steps)), "a claim has 268435456 elements");
}
