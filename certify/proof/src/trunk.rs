//! How a hiding proof shows that the layers which the early exit shares are the model's own.
//!
//! The verifier computes the trunk. The proven graph lacks it, and takes its outputs as inputs, after the features.

use phaze_net::{
    Chain, Events, Graph, Range,
    graph::{Builder, Op, Value, View},
};

use crate::{Checked, frame::Frame};

/// The ranges of the proven graph's inputs.
pub fn inputs(frame: &Frame) -> Vec<Range> {
    let outputs = frame.trunk.as_ref().map_or(&[][..], |trunk| trunk.graph().outputs());
    [frame.early_exit.graph.inputs(), outputs].concat()
}

/// Those inputs for `events`, which must lie in their ranges. The ranges of the trunk's outputs must fit 32 bits.
pub fn extend(frame: &Frame, events: Events) -> Events {
    if frame.trunk.is_none() {
        return events;
    }
    let (outputs, width) = (frame.trunk_outputs(events.values()), frame.inputs().len());
    let rows = events.rows().zip(outputs.chunks(width));
    let values = rows.flat_map(|(event, outputs)| event.iter().copied().chain(outputs.iter().map(|&it| it as i32)));
    Events::new(events.width() + width, values.collect())
}

/// The proven graph of a `model`.
pub fn rest(frame: &Frame, model: &Graph) -> Checked<Graph> {
    let Some(trunk) = &frame.trunk else { return Ok(model.clone()) };
    // A trunk is cut from the chain, whose layers carry any skip connections.
    let model = Chain::of(model).map_or_else(|_| model.clone(), Graph::from);
    let is_trunk = |&end: &Value| {
        model.up_to(end).and_then(|start| Chain::of(&start)).is_ok_and(|start| start.layers() == trunk.layers())
    };
    // A layer has two nodes at most.
    let mut ends = (1..model.nodes().len()).take(2 * trunk.layers().len()).rev().map(Value);
    let end = ends.find(is_trunk).ok_or_else(|| frame.foreign_trunk())?;
    replace(frame, &model, end).map_err(|error| error.to_string())
}

/// `model`, with inputs in place of the value `end`.
fn replace(frame: &Frame, model: &Graph, end: Value) -> Result<Graph, phaze_net::Error> {
    let (mut builder, features) = (Builder::new(inputs(frame))?, frame.features.len());
    let slice = |columns: std::ops::Range<usize>| {
        Op::View(View::Slice { axis: 0, indices: columns.collect() }, vec![Value::INPUT])
    };
    let mut places = vec![builder.push("features", slice(0..features))?];
    for (index, node) in model.nodes().iter().enumerate().skip(1) {
        let mut op = node.op.clone();
        op.operands_mut().into_iter().for_each(|operand| *operand = places[operand.0]);
        let op = if Value(index) == end { slice(features..features + frame.inputs().len()) } else { op };
        places.push(builder.push(&node.name, op)?);
    }
    let output = builder.last();
    builder.finish_with(output)
}
