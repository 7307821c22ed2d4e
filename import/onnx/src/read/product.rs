//! Matrix products.

use itertools::Itertools;

use super::call::{Call, Family, Value};
use crate::float::{Term, size};
use crate::{Result, fail};

pub const FAMILY: Family = Family { operators: &["Einsum equation", "Gemm alpha beta transA transB", "MatMul"], read };

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    call.gives(match call.operator() {
        "MatMul" => call.input(0)?.matmul(call.input(1)?)?,
        "Gemm" => gemm(call, call.input(0)?, call.input(1)?, call.input_or(2, 0.0))?,
        _ => einsum(call)?,
    })
}

pub fn gemm<'a>(call: &Call, a: Term<'a>, b: Term<'a>, bias: Term<'a>) -> Result<Term<'a>> {
    let turned = |term: Term<'a>, flag| if call.flag(flag) { term.transposed() } else { Ok(term) };
    let product = turned(a, "transA")?.matmul(turned(b, "transB")?)?;
    product.times(call.float("alpha", 1.0))?.plus(bias.times(call.float("beta", 1.0))?)
}

/// A tensor with a letter for each axis.
#[derive(Clone)]
struct Labelled<'a>(Term<'a>, Vec<char>);

impl<'a> Labelled<'a> {
    fn lengths(&self, labels: &[char]) -> Vec<usize> {
        self.axes(labels).into_iter().map(|axis| self.0.shape()[axis]).collect()
    }

    fn axes(&self, labels: &[char]) -> Vec<usize> {
        labels.iter().filter_map(|label| self.1.iter().position(|own| own == label)).collect()
    }

    /// With these axes in this order, and summed over all others.
    fn arranged(&self, labels: &[char]) -> Result<Term<'a>> {
        let others = (0..self.1.len()).filter(|&axis| !labels.contains(&self.1[axis])).collect_vec();
        self.0.sum(&others)?.transpose(&[self.axes(labels), others].concat())?.reshape(&self.lengths(labels))
    }

    /// The product with `other`, summed over the axes that are not `kept`.
    fn times(&self, other: &Self, kept: &[char]) -> Result<Self> {
        let of = |own: &Self, with: &Self, shared: bool, keep: bool| {
            own.1
                .iter()
                .copied()
                .filter(|label| with.1.contains(label) == shared && kept.contains(label) == keep)
                .collect_vec()
        };
        let (outer, inner) = (of(self, other, true, true), of(self, other, true, false));
        let (rows, columns) = (of(self, other, false, true), of(other, self, false, true));
        let matrices = |term: &Self, rows: &[char], columns: &[char]| {
            let shape = [term.lengths(&outer), vec![size(&term.lengths(rows)), size(&term.lengths(columns))]].concat();
            term.arranged(&[&outer[..], rows, columns].concat())?.reshape(&shape)
        };
        let product = matrices(self, &rows, &inner)?.matmul(matrices(other, &inner, &columns)?)?;
        let shape = [&product.shape()[..outer.len()], &self.lengths(&rows), &other.lengths(&columns)].concat();
        Ok(Self(product.reshape(&shape)?, [outer, rows, columns].concat()))
    }
}

fn einsum<'a>(call: &Call<'a>) -> Result<Term<'a>> {
    let (equation, terms) = (call.text("equation", "").replace(' ', ""), call.all());
    let (given, wanted) =
        equation.split_once("->").map_or((&equation[..], None), |(given, wanted)| (given, Some(wanted)));
    // The axes that an ellipsis stands for are named by digits, which count down to the last.
    let labels = |text: &str, spare: usize| text.replace("...", &(0..spare).rev().join("")).chars().collect_vec();
    let spare = |(text, term): (&str, &Term)| (term.rank() + 3).saturating_sub(text.len());
    let operands =
        given.split(',').zip(&terms).map(|pair| Labelled(*pair.1, labels(pair.0, spare(pair)))).collect_vec();
    let all = operands.iter().flat_map(|operand| operand.1.clone()).collect_vec();
    let once =
        all.iter().filter(|label| label.is_alphabetic() && all.iter().filter(|other| other == label).count() == 1);
    let ellipsis = all.iter().filter(|label| label.is_ascii_digit()).unique().count();
    let result = labels(&wanted.map_or_else(|| format!("...{}", once.sorted().join("")), str::to_owned), ellipsis);
    let sound = |Labelled(term, labels): &Labelled| labels.len() == term.rank() && labels.iter().all_unique();
    let whole = given.split(',').count() == terms.len() && result.iter().all_unique();
    if !whole || !operands.iter().all(sound) || !result.iter().all(|label| all.contains(label)) {
        return call.refuse("equation");
    }
    let Some((first, rest)) = operands.split_first() else { fail!("it has no input") };
    let multiply = |product: Labelled<'a>, (index, next): (usize, &Labelled<'a>)| {
        let later = rest[index + 1..].iter().flat_map(|operand| &operand.1);
        product.times(next, &later.chain(&result).copied().collect_vec())
    };
    rest.iter().enumerate().try_fold(first.clone(), multiply)?.arranged(&result)
}
