//! Runs an ONNX graph on one symbolic event.

mod activation;
mod arithmetic;
mod chain;
mod cost;
mod head;
mod linear;
mod plumbing;
mod quant;
mod shape;
mod support;
mod tensor;
mod value;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use itertools::Itertools;
use ndarray::ArrayD;
use phaze_net::MAX_FAN_IN;

use self::chain::Chain;
use self::linear::Linear;
use self::value::{Call, Head, Value};
use crate::proto::{Graph, Model, Node, ValueInfo};
use crate::{Error, Imported, MAX_WEIGHTS, Result, fail};

/// The way out for a model that cannot be imported.
pub const OTHER_MODELS: &str =
    "For any other model, save its outputs on the events and use `build --scores FILE` in place of --model";
const MAX_NODES: usize = 1 << 16;

struct Interpreter<'a> {
    path: &'a Path,
    chain: Chain,
    /// The values that are still needed. They are ordered so that carried ones are, too.
    values: BTreeMap<&'a str, Value>,
    /// The shapes of all values so far: a Shape node keeps no value alive.
    shapes: HashMap<&'a str, Vec<usize>>,
    /// How often each value will still be read.
    uses: HashMap<&'a str, usize>,
    classes: Option<Vec<String>>,
    opset: i64,
    batch: i64,
}

/// Folds `model`, which was read from `path`.
pub fn interpret(model: Model, path: &Path) -> Result<Imported> {
    let graph = model.graph.as_ref().expect("a model without a graph is refused when read");
    let stored = graph.node.iter().flat_map(|node| &node.attribute).filter_map(|attribute| attribute.t.as_ref());
    let stored = stored.chain(&graph.initializer).map(tensor::count).fold(0, usize::saturating_add);
    if stored > MAX_WEIGHTS || graph.node.len() > MAX_NODES {
        fail!("it exceeds the limit of {MAX_WEIGHTS} weights and {MAX_NODES} nodes. {OTHER_MODELS}");
    }
    let nodes = support::needed(graph);
    let constants: HashMap<&str, _> = graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor)).collect();
    let inputs = graph.input.iter().filter(|input| !constants.contains_key(input.name.as_str())).collect_vec();
    support::check(&nodes, inputs.iter().map(|input| input.name.clone()))?;

    let read = nodes.iter().filter(|node| node.op_type != "Shape").flat_map(|node| &node.input);
    let uses = read.chain(graph.output.iter().map(|output| &output.name)).map(String::as_str).counts();
    let opset = model.opset_import.iter().find(|opset| ["", "ai.onnx"].contains(&opset.domain.as_str()));
    let opset = opset.map_or(13, |opset| opset.version);
    let (features, width, batch) = features(&inputs)?;
    let (chain, values, shapes) = (Chain::new(width, stored), BTreeMap::new(), HashMap::new());
    let mut interpreter = Interpreter { path, chain, values, shapes, uses, classes: None, opset, batch };
    inputs.iter().zip(features).for_each(|(input, value)| interpreter.store(&input.name, value));
    for node in &nodes {
        for name in &node.input {
            if let Some(tensor) =
                constants.get(name.as_str()).filter(|_| !interpreter.shapes.contains_key(name.as_str()))
            {
                interpreter.store(name, tensor::load(tensor, path)?);
            }
        }
        let place = |error| Error(format!("{} node {}: {error}", node.op_type, support::title(node)));
        interpreter.step(node).map_err(place)?;
    }

    let logits = interpreter.logits(graph)?;
    let classes = interpreter.classes.filter(|classes| classes.len() == logits.len().max(2));
    let notes = notes(&model, opset, &nodes, interpreter.chain.carried);
    let trained_quantisers = nodes.iter().any(|node| quant::OPERATORS.contains(&node.op_type.as_str()));
    let (network, declared_macs) = (interpreter.chain.finish(&logits)?, cost::declared_macs(graph));
    Ok(Imported { network, classes, declared_macs, trained_quantisers, notes })
}

/// The symbols of each input, the number of features in all, and the declared batch size.
fn features(inputs: &[&ValueInfo]) -> Result<(Vec<Value>, usize, i64)> {
    let (mut values, mut width, mut batch) = (Vec::new(), 0usize, 1);
    for input in inputs {
        let dims = input.kind.as_ref().and_then(|kind| kind.tensor_type.as_ref()?.shape.as_ref());
        let dims = dims.iter().flat_map(|shape| &shape.dim).map(|dim| dim.dim_value.filter(|&length| length > 0));
        let mut dims = dims.collect_vec();
        if dims.len() > 1 || dims == [None] {
            batch = dims[0].replace(1).unwrap_or(1);
        }
        let shape: Option<Vec<usize>> = dims.into_iter().map(|length| Some(length? as usize)).collect();
        let Some(shape) = shape.filter(|shape| (1..=8).contains(&shape.len())) else {
            fail!("input {:?} has no fixed number of features; export it with a shape such as [batch, 16]", input.name);
        };
        let end = shape.iter().fold(1usize, |count, &length| count.saturating_mul(length)).saturating_add(width);
        if end > MAX_FAN_IN {
            fail!("it takes {end} features; the limit is {MAX_FAN_IN}");
        }
        values.push(Value::live(ArrayD::from_shape_vec(shape, (width..end).map(Linear::unit).collect())?));
        width = end;
    }
    if width == 0 {
        fail!("it has no input; export the model again");
    }
    Ok((values, width, batch))
}

impl<'a> Interpreter<'a> {
    fn store(&mut self, name: &'a str, value: Value) {
        self.shapes.insert(name, value.shape().to_vec());
        if self.uses.get(name).is_some_and(|&uses| uses > 0) && !name.is_empty() {
            self.values.insert(name, value);
        }
    }

    /// Reads a value, and forgets it if nothing else needs it.
    fn take(&mut self, name: &'a str) -> Result<Value> {
        let left = self.uses.entry(name).or_insert(1);
        *left -= 1;
        let value = if *left == 0 { self.values.remove(name) } else { self.values.get(name).cloned() };
        value.ok_or_else(|| Error(format!("nothing computes {name:?} before it is read; export the model again")))
    }

    fn step(&mut self, node: &'a Node) -> Result<()> {
        let read = node.input.iter().filter(|_| node.op_type != "Shape");
        let inputs = read.map(|name| (!name.is_empty()).then(|| self.take(name)).transpose()).try_collect()?;
        let call = Call { node, inputs, opset: self.opset, batch: self.batch };
        let operator = call.operator();
        let live = self.values.values_mut().filter_map(|value| match value {
            Value::Live(symbols, _) => Some(symbols.iter_mut()),
            _ => None,
        });
        let outputs = match call.optional(0) {
            // A label's shape and type do not matter.
            Some(label @ Value::Live(_, Head::Label))
                if ["Cast", "Flatten", "Reshape", "Squeeze"].contains(&operator) =>
            {
                vec![label.clone()]
            }
            _ if activation::OPERATORS.contains(&operator) => {
                vec![activation::run(&call, &mut self.chain, live.flatten().collect())?]
            }
            _ if quant::OPERATORS.contains(&operator) => {
                vec![quant::run(&call, &mut self.chain, live.flatten().collect())?]
            }
            _ if shape::OPERATORS.contains(&operator) => shape::run(&call, &self.chain)?,
            _ if head::OPERATORS.contains(&operator) => head::run(&call, &self.chain, &mut self.classes)?,
            _ if plumbing::OPERATORS.contains(&operator) || operator == "ConstantOfShape" => {
                vec![plumbing::run(&call, &self.chain, &self.shapes, self.path)?]
            }
            _ => vec![arithmetic::run(&call, &self.chain)?],
        };
        node.output.iter().zip(outputs).for_each(|(name, value)| self.store(name, value));
        Ok(())
    }

    /// The logits behind the graph's outputs, which must all stem from the same ones.
    fn logits(&mut self, graph: &'a Graph) -> Result<Vec<Linear>> {
        let mut found = Vec::new();
        for output in &graph.output {
            let Value::Live(symbols, head) = self.take(&output.name)? else { continue };
            let mut logits = symbols.iter().cloned().collect_vec();
            // A binary classifier that gives 1 - p and p has one logit.
            if head != Head::None && logits.len() == 2 && logits[0] == logits[1].affine(-1.0, 0.0) {
                logits.remove(0);
            }
            found.push(logits);
        }
        match found.into_iter().all_equal_value() {
            Ok(logits) => Ok(logits),
            Err(None) => fail!("none of its outputs depends on the event; export the model again"),
            Err(_) => fail!(
                "its outputs {:?} stem from different logits; export it with the classifier's output alone",
                graph.output.iter().map(|output| &output.name).collect_vec()
            ),
        }
    }
}

fn notes(model: &Model, opset: i64, nodes: &[&Node], carried: usize) -> Vec<String> {
    let producer = Some(model.producer_name.as_str()).filter(|name| !name.is_empty()).unwrap_or("an unnamed exporter");
    let mut notes = vec![format!("written by {}, opset {opset}", producer.escape_debug())];
    let folded = [arithmetic::OPERATORS, arithmetic::CONSTANT_OPERATORS].concat();
    let groups = [
        ("folded into the layers' weights and biases", &folded[..]),
        ("kept as ReLUs", activation::OPERATORS),
        ("kept as trained quantisers", quant::OPERATORS),
        ("resolved as plumbing", &[plumbing::OPERATORS, shape::OPERATORS].concat()),
        ("dropped, as decisions are made on logits", head::OPERATORS),
    ];
    for (fate, operators) in groups {
        let counts = nodes.iter().map(|node| node.op_type.as_str()).filter(|name| operators.contains(name)).counts();
        let list = counts.into_iter().sorted().map(|(operator, count)| format!("{count} {operator}")).join(", ");
        notes.extend((!list.is_empty()).then(|| format!("{fate}: {list}")));
    }
    notes.extend((carried > 0).then(|| format!("skip connections carry {carried} values through layers")));
    notes
}
