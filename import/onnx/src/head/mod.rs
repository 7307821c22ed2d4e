//! The end of a model: which tensor decisions are made on, and what it means.
//!
//! Exporters spell a sigmoid or a softmax in many ways. So the last nodes are not matched by name, but run on probes
//! and compared with each function that a [`Meaning`] can record.

mod meaning;
mod probes;
mod tail;

use itertools::Itertools;
use phaze_net::graph::View;
use phaze_net::{Link, Meaning, Weight};

use crate::float::{Function, Id, Op, Reduction, Term};
use crate::{Result, fail};
pub use meaning::{Outputs, decide};
pub use tail::Head;

/// The scores of which `term` names the highest, if it is a classifier's label.
pub fn scores_of_label(mut term: Term) -> Option<Term> {
    loop {
        match term.node().op {
            Op::View(View::Reshape(_)) | Op::Lookup | Op::Function(Function::Truncate) => term = term.input(0),
            Op::Reduce(Reduction::ArgMax, _) => return Some(term.input(0)),
            _ => return None,
        }
    }
}

/// The one head behind a model's named `outputs`, whose batch holds the event in so many `rows`.
pub fn find<'a>(outputs: &[(&str, Term<'a>)], rows: usize) -> Result<Head<'a>> {
    let (mut labels, mut others) = (Vec::new(), Vec::new());
    for &(_, term) in outputs {
        match scores_of_label(term).filter(|scores| term.size() == rows && scores.size() > rows) {
            Some(scores) => labels.push(tail::strip(tail::first_row(scores, rows)?, rows)?),
            None => others.push(tail::strip(tail::first_row(term, rows)?, rows)?),
        }
    }
    // A label and its probabilities may be computed apart, but only after the last layer.
    let same_layers = labels.iter().chain(&others).map(|head| layers(head.outputs)).all_equal();
    if !same_layers || !others.iter().map(|head| origin(head.outputs)).all_equal() {
        let names = outputs.iter().map(|output| output.0).collect_vec();
        fail!(
            "it has several heads, {names:?}; choose one with MODEL:OUTPUT, as in model.onnx:{}",
            names[0].escape_debug()
        );
    }
    let classes = |head: &Head| head.outputs.size().max(2);
    let agrees = |head: &&Head| labels.iter().all(|label| classes(label) == classes(head));
    let stated = others.iter().filter(agrees).find(|head| head.meaning.is_some());
    let Some(&head) = stated.or(labels.first()).or(others.first()) else {
        fail!("none of its outputs depends on the event; export the model again");
    };
    let (Head { outputs, meaning }, labelled) = (head, !labels.is_empty());
    if (labelled || meaning.is_some()) && outputs.size() == 2 && probes::always(outputs, |y| y[0] == -y[1]) {
        // A binary classifier has one logit. The softmax of -z and z has the log-odds 2z.
        let (gain, link) = match meaning {
            Some(Meaning::Classes(Weight::Exponential)) => (2.0, Link::Sigmoid),
            Some(Meaning::Labels(link)) => (1.0, link),
            _ => (1.0, Link::Sigmoid),
        };
        return Ok(Head { outputs: outputs.slice(0, 1..2)?.times(gain)?, meaning: Some(Meaning::Labels(link)) });
    }
    // A label makes the classes exclusive.
    let meaning = match meaning {
        Some(Meaning::Labels(link)) if labelled && outputs.size() > 1 => {
            (link == Link::Sigmoid).then_some(Meaning::Classes(Weight::Sigmoid))
        }
        _ => meaning,
    };
    Ok(Head { outputs, meaning })
}

fn layers(term: Term) -> Vec<Id> {
    let graph = term.builder.graph();
    graph.ancestors(Id::INPUT, term.id).into_iter().filter(|&id| graph[id].op.is_layer()).collect()
}

/// The node whose values `term` holds in another shape.
fn origin(mut term: Term) -> Id {
    while matches!(term.node().op, Op::View(View::Reshape(_))) {
        term = term.input(0);
    }
    term.id
}
