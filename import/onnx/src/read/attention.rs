//! Attention as one node. Most exporters spell it out instead.

use super::{
    call::{Call, Family, Value},
    tensor::Element,
};
use crate::float::{Function, Op, Term};
use crate::{OTHER_MODELS, Result, fail};

pub const FAMILY: Family = Family {
    operators: &["Attention is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    if call.inputs.iter().skip(4).any(Option::is_some) {
        fail!("a cache of past keys and values is not supported. {OTHER_MODELS}");
    }
    let (queries, keys) = (by_head(call, 0, "q_num_heads")?, by_head(call, 1, "kv_num_heads")?);
    let ([events, heads, rows, width], columns) = (dimensions(queries)?, dimensions(keys)?[2]);
    // Several heads of queries may share one of keys and values.
    let shared = |term: Term<'a>| term.slice(1, (0..heads).map(|head| head * term.shape()[1] / heads));
    let scale = call.attribute("scale").map_or((width as f64).sqrt().recip(), |scale| scale.f.into());
    let mut scores = queries.matmul(shared(keys)?.transposed()?)?.times(scale)?;
    if let cap @ f64::MIN_POSITIVE.. = call.float("softcap", 0.0) {
        scores = scores.over(cap)?.apply(Function::Tanh)?.times(cap)?;
    }
    if let Ok(Value { term: mask, element, .. }) = call.value(3) {
        scores = scores.plus(if *element == Element::BOOL { mask.select(0.0, f64::NEG_INFINITY)? } else { *mask })?;
    }
    if call.flag("is_causal") {
        let later = |at: &ndarray::IxDyn| if at[1] > at[0] { f64::NEG_INFINITY } else { 0.0 };
        scores = scores.plus(call.context.builder.tabulate(&[rows, columns], later)?)?;
    }
    let mixed = scores.then(Op::Softmax(3), &[])?.matmul(shared(by_head(call, 2, "kv_num_heads")?)?)?;
    let joined = || mixed.move_axis(1, 2)?.reshape(&[events, rows, mixed.size() / (events * rows).max(1)]);
    call.gives(if call.input(0)?.rank() == 3 { joined()? } else { mixed })
}

/// Input `index` by event, head, token and feature. The attribute `count` says how many heads it joins.
fn by_head<'a>(call: &Call<'a>, index: usize, count: &str) -> Result<Term<'a>> {
    let (term, heads) = (call.input(index)?, call.int(count, 1).max(1) as usize);
    match term.shape()[..] {
        [events, tokens, width] => term.reshape(&[events, tokens, heads, width / heads])?.move_axis(2, 1),
        _ => dimensions(term).map(|_| term),
    }
}

fn dimensions(term: Term) -> Result<[usize; 4]> {
    let Ok(dimensions) = term.shape().try_into() else {
        fail!("an input has the shape {:?}; expected 3 or 4 axes", term.shape())
    };
    Ok(dimensions)
}
