//! Recurrent layers, unrolled over a sequence of fixed length.

use itertools::Itertools;

use super::call::{Call, Family, Value};
use crate::float::{Function, Term};
use crate::{OTHER_MODELS, Result, fail};

pub const FAMILY: Family = Family {
    operators: &[
        "GRU activations direction hidden_size layout linear_before_reset",
        "LSTM activations direction hidden_size input_forget layout",
        "RNN activations direction hidden_size layout",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    if let Some(flag) = ["input_forget", "layout"].into_iter().find(|flag| call.flag(flag)) {
        return call.refuse(flag);
    }
    let [steps, _, _] = call.input(0)?.shape()[..] else { fail!("its input needs three axes") };
    let whole = |lengths: Term| lengths.number() == Some(steps as f64);
    if !call.optional(4).is_none_or(whole) || call.optional(7).is_some() {
        fail!("peepholes and sequences of several lengths are not supported. {OTHER_MODELS}");
    }
    let backwards: &[bool] = match call.text("direction", "forward").as_str() {
        "forward" => &[false],
        "reverse" => &[true],
        "bidirectional" => &[false, true],
        _ => return call.refuse("direction"),
    };
    let passes: Vec<_> = backwards.iter().enumerate().map(|(pass, &back)| unroll(call, pass, back)).try_collect()?;
    let joined = |(output, axis): (usize, usize)| {
        let parts = passes.iter().map(|outputs| outputs[output]).collect_vec();
        Ok(Value::new(Term::concatenate(&parts, axis)?, call.value(0)?.element))
    };
    [1, 0, 0].into_iter().enumerate().map(joined).collect()
}

/// The states of one direction at every step, then its last state and its last cell.
fn unroll<'a>(call: &Call<'a>, pass: usize, backwards: bool) -> Result<[Term<'a>; 3]> {
    let (x, operator) = (call.input(0)?, call.operator());
    let own = |index: usize| call.optional(index).map(|term| term.slice(0, pass..pass + 1)).transpose();
    let (Some(weights), Some(feedback)) = (own(1)?, own(2)?) else { fail!("it has no weights") };
    let [_, gates, width] = feedback.shape()[..] else { fail!("its weights need three axes") };
    let zeros = |shape: &[usize]| x.builder.tabulate(shape, |_| 0.0);
    let biases = own(3)?.map_or_else(|| zeros(&[2 * gates]), Term::flat)?;
    let driven = x.matmul(weights.transposed()?)?.plus(biases.slice(0, 0..gates)?)?;
    let (feedback, feedback_bias) = (feedback.transposed()?, biases.slice(0, gates..2 * gates)?);
    let gate = |term: Term<'a>, index: usize| term.slice(term.rank() - 1, index * width..(index + 1) * width);

    let defaults: &[&str] = match operator {
        "RNN" => &["Tanh"],
        "GRU" => &["Sigmoid", "Tanh"],
        _ => &["Sigmoid", "Tanh", "Tanh"],
    };
    let names = call.texts("activations");
    let activate = |index: usize, sums: Term<'a>| match names
        .get(pass * defaults.len() + index)
        .map_or(defaults[index], String::as_str)
        .to_lowercase()
        .as_str()
    {
        "sigmoid" => sums.apply(Function::Sigmoid),
        "tanh" => sums.apply(Function::Tanh),
        "relu" => sums.max(0.0),
        _ => call.refuse("activations"),
    };

    let start = |index: usize| own(index)?.map_or_else(|| zeros(&[1, x.shape()[1], width]), Ok);
    let (mut state, mut cell, mut states, steps) = (start(5)?, start(6)?, Vec::new(), x.shape()[0]);
    for step in (0..steps).map(|step| if backwards { steps - 1 - step } else { step }) {
        let (driven, fed) = (driven.slice(0, step..step + 1)?, state.matmul(feedback)?.plus(feedback_bias)?);
        let sums = driven.plus(fed)?;
        let opening = |index: usize| activate(0, gate(sums, index)?);
        state = match operator {
            "RNN" => activate(0, sums)?,
            "GRU" => {
                let recalled = match call.flag("linear_before_reset") {
                    true => opening(1)?.times(gate(fed, 2)?)?,
                    false => opening(1)?.times(state)?.matmul(gate(feedback, 2)?)?.plus(gate(feedback_bias, 2)?)?,
                };
                let fresh = activate(1, gate(driven, 2)?.plus(recalled)?)?;
                opening(0)?.times(state.minus(fresh)?)?.plus(fresh)?
            }
            _ => {
                cell = opening(2)?.times(cell)?.plus(opening(0)?.times(activate(1, gate(sums, 3)?)?)?)?;
                opening(1)?.times(activate(2, cell)?)?
            }
        };
        states.push(state.with_rank(4)?);
    }
    if backwards {
        states.reverse();
    }
    Ok([Term::concatenate(&states, 0)?, state, cell])
}
