//! Runs through a model's nodes.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use phaze_net::graph::Size;

use super::{
    call::{Call, Context, Value},
    cost, support,
    tensor::{self, Element},
};
use crate::float::{self, Budget, Builder, Id, Term, size};
use crate::head::{self, Head};
use crate::proto::{Graph, Model, Node, ValueInfo};
use crate::{Error, MAX_WEIGHTS, OTHER_MODELS, Result, fail};

const MAX_NODES: usize = 1 << 16;

/// One of the tensors that a model takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// Its name in the file.
    pub name: String,
    /// Its shape for one event, without the batch axis.
    pub shape: Vec<usize>,
}

/// What a file holds.
pub struct Read {
    /// From the features to the outputs that decisions are made on.
    pub graph: float::Graph,
    /// What those mean, if the model's last nodes say so.
    pub meaning: Option<phaze_net::Meaning>,
    pub inputs: Vec<Input>,
    pub classes: Option<Vec<String>>,
    /// The numbers that the file stores.
    pub stored: usize,
    pub declared_macs: Option<usize>,
    pub trained_quantisers: bool,
    pub notes: Vec<String>,
}

/// An input as the file declares it.
struct Declared<'a> {
    input: Input,
    name: &'a str,
    element: Element,
    /// The length of its batch axis, if it has that axis. One stands for any length.
    batch: Option<usize>,
}

/// How a batch size that the file fixes becomes one event.
#[derive(Clone, Copy, PartialEq)]
enum Batch {
    /// Where a shape begins with that number, it counts as one.
    Shrunk,
    /// The number is hidden in other constants too, so every row of the batch is the same event.
    Repeated,
}

/// Reads the output `chosen` of `model`, which came from `path`.
pub fn read(model: &Model, path: &Path, chosen: Option<&str>) -> Result<Read> {
    let graph = model.graph.as_ref().expect("a model without a graph is refused when decoded");
    let stored = graph.node.iter().flat_map(|node| &node.attribute).filter_map(|attribute| attribute.t.as_ref());
    let stored = stored.chain(&graph.initializer).map(tensor::count).fold(0, usize::saturating_add);
    if stored > MAX_WEIGHTS || graph.node.len() > MAX_NODES {
        fail!("it exceeds the limit of {MAX_WEIGHTS} weights and {MAX_NODES} nodes. {OTHER_MODELS}");
    }
    let names = graph.output.iter().map(|output| output.name.as_str()).collect_vec();
    let outputs = match chosen {
        Some(name) if !names.contains(&name) => fail!("it has no output {name:?}; its outputs are {names:?}"),
        Some(name) => vec![name],
        None => names,
    };
    let nodes = support::needed(graph, &outputs);
    support::check(&nodes)?;
    let inputs = declared(graph)?;
    let batch = inputs.iter().filter_map(|input| input.batch).max().unwrap_or(1);
    let opset = model.opset_import.iter().find(|opset| ["", "ai.onnx"].contains(&opset.domain.as_str()));
    let opset = opset.map_or(13, |opset| opset.version);

    let attempt = |mode: Batch| -> Result<_> {
        let builder =
            &Builder::new(inputs.iter().map(|declared| size(&declared.input.shape)).sum(), Budget::new(stored));
        let (shrunk, rows) = if mode == Batch::Shrunk { (batch, 1) } else { (1, batch) };
        let context = &Context { builder, path, opset, batch: shrunk as i64, classes: None.into() };
        let mut reader = Reader { context, values: features(builder, &inputs, rows)? };
        reader.run(graph, &nodes)?;
        let mut heads = Vec::new();
        for &name in &outputs {
            let term = reader.get(graph, name)?.term;
            if shrunk > 1 && term.rank() > 1 && term.shape()[0] == shrunk {
                fail!("its output {name:?} mixes the events of a batch; export it with a batch of one");
            }
            heads.extend(term.known().is_none().then_some((name, term)));
        }
        let Head { outputs, meaning } = head::find(&heads, rows)?;
        Ok((builder.graph().between(Id::INPUT, outputs.flat()?.id), meaning, context.classes.take()))
    };
    let (float, meaning, classes) = match attempt(Batch::Shrunk) {
        Err(_) if batch > 1 => attempt(Batch::Repeated)?,
        result => result?,
    };
    let producer = Some(model.producer_name.as_str()).filter(|name| !name.is_empty()).unwrap_or("an unnamed exporter");
    let counts = nodes.iter().map(|node| node.op_type.as_str()).counts().into_iter().sorted();
    let notes = vec![
        format!("written by {}, opset {opset}", producer.escape_debug()),
        format!("nodes: {}", counts.map(|(operator, count)| format!("{count} {operator}")).join(", ")),
    ];
    Ok(Read {
        classes: classes.filter(|classes| classes.len() == float[float.output()].size().max(2)),
        trained_quantisers: nodes.iter().any(|node| support::is_quantiser(node)),
        inputs: inputs.into_iter().map(|declared| declared.input).collect(),
        declared_macs: cost::declared_macs(graph),
        graph: float,
        meaning,
        stored,
        notes,
    })
}

fn declared(graph: &Graph) -> Result<Vec<Declared<'_>>> {
    let constants: std::collections::HashSet<&String> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
    let inputs: Vec<_> =
        graph.input.iter().filter(|input| !constants.contains(&input.name)).map(declare).try_collect()?;
    let width = inputs.iter().map(|declared| size(&declared.input.shape)).fold(0, usize::saturating_add);
    match width {
        0 => fail!("it has no input; export the model again"),
        _ if width > Size::LIMIT.widest => fail!("it takes {width} features; the limit is {}", Size::LIMIT.widest),
        _ => Ok(inputs),
    }
}

fn declare(info: &ValueInfo) -> Result<Declared<'_>> {
    let (name, kind) = (&info.name, info.kind.as_ref().and_then(|kind| kind.tensor_type.as_ref()));
    let dims = kind.iter().flat_map(|kind| &kind.shape).flat_map(|shape| &shape.dim);
    let mut dims =
        dims.map(|dim| dim.dim_value.filter(|&length| length > 0).map(|length| length as usize)).collect_vec();
    let batch = (dims.len() > 1 || dims == [None]).then(|| dims.remove(0).unwrap_or(1));
    let shape: Option<Vec<usize>> = dims.into_iter().collect();
    let Some(shape) = shape.filter(|shape| batch.is_some() || !shape.is_empty()) else {
        fail!("input {name:?} has no fixed number of features; export it with a shape such as [batch, 16]");
    };
    let element = Element(kind.map_or(0, |kind| kind.elem_type.into()));
    if element == Element::STRING {
        fail!("input {name:?} is text; expected numbers");
    }
    Ok(Declared { input: Input { name: name.clone(), shape }, name, element, batch })
}

/// The value of each input, with so many `rows` in its batch.
fn features<'a>(builder: &'a Builder, inputs: &[Declared<'a>], rows: usize) -> Result<HashMap<&'a str, Value<'a>>> {
    let (mut values, mut start) = (HashMap::new(), 0);
    for Declared { input: Input { shape, .. }, name, element, batch } in inputs {
        builder.begin(*name, "");
        let part = builder.at(Id::INPUT).slice(0, start..start + size(shape))?;
        let with_batch = |rows: usize| batch.iter().map(|_| rows).chain(shape.iter().copied()).collect_vec();
        values.insert(*name, Value::new(part.reshape(&with_batch(1))?.expand(&with_batch(rows))?, *element));
        start += size(shape);
    }
    Ok(values)
}

struct Reader<'a> {
    context: &'a Context<'a>,
    values: HashMap<&'a str, Value<'a>>,
}

impl<'a> Reader<'a> {
    /// Reads `nodes`, which are those of `graph` that matter.
    fn run(&mut self, graph: &'a Graph, nodes: &[&'a Node]) -> Result<()> {
        let read: std::collections::HashSet<&String> = nodes.iter().flat_map(|node| support::read_by(node)).collect();
        for stored in graph.initializer.iter().filter(|stored| read.contains(&stored.name)) {
            self.values.insert(&stored.name, Value::load(self.context.builder, stored, self.context.path)?);
        }
        for node in nodes {
            let place = |error| Error(format!("{} node {}: {error}", node.op_type, support::title(node)));
            let outputs = self.step(graph, node).map_err(place)?;
            self.values.extend(node.output.iter().map(String::as_str).zip(outputs));
        }
        Ok(())
    }

    fn get(&self, graph: &Graph, name: &str) -> Result<Value<'a>> {
        match (self.values.get(name), graph.initializer.iter().filter(|stored| stored.name == name)) {
            (Some(value), _) => Ok(value.clone()),
            (None, mut stored) => match stored.next() {
                Some(stored) => Value::load(self.context.builder, stored, self.context.path),
                None => fail!("nothing that can be imported computes {name:?} before it is read"),
            },
        }
    }

    fn step(&mut self, graph: &'a Graph, node: &'a Node) -> Result<Vec<Value<'a>>> {
        let inputs = node.input.iter().map(|name| (!name.is_empty()).then(|| self.get(graph, name)).transpose());
        let call = Call { context: self.context, node, inputs: inputs.try_collect()? };
        self.context.builder.begin(node.output.first().map_or("", String::as_str), call.operator());
        if call.operator() != "If" {
            let empty = |term: &Term| term.size() == 0;
            let spare = ["Concat", "Resize", "Shape"].contains(&call.operator());
            if !spare && call.optional(0).iter().any(empty) && call.all().iter().any(|term| term.known().is_none()) {
                fail!("its first input is empty");
            }
            return (support::family(node).expect("the nodes were checked").read)(&call);
        }
        let name = if call.scalar(0)? == Some(0.0) { "else_branch" } else { "then_branch" };
        let Some(branch) = call.attribute(name).and_then(|branch| branch.g.as_ref()) else {
            fail!("it has no `{name}`")
        };
        let outputs = branch.output.iter().map(|output| output.name.as_str()).collect_vec();
        let nodes = support::needed(branch, &outputs);
        support::check(&nodes)?;
        self.run(branch, &nodes)?;
        outputs.into_iter().map(|name| self.get(branch, name)).collect()
    }
}
