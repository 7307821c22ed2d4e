//! Which nodes matter, and whether all of them can be imported.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{
    activation, arithmetic, attention, call::Family, classical, indexing, normalisation, plumbing, product, quant,
    recurrent, reduction, resize, shape, trees, window,
};
use crate::proto::{Graph, Node};
use crate::{OTHER_MODELS, Result, fail};

const FAMILIES: [&Family; 18] = [
    &activation::FAMILY,
    &arithmetic::FAMILY,
    &arithmetic::LOGIC,
    &attention::FAMILY,
    &classical::FAMILY,
    &indexing::FAMILY,
    &normalisation::FAMILY,
    &plumbing::FAMILY,
    &product::FAMILY,
    &quant::LINEAR,
    &quant::QONNX,
    &recurrent::FAMILY,
    &reduction::FAMILY,
    &resize::FAMILY,
    &shape::FAMILY,
    &trees::FAMILY,
    &window::CONVOLUTIONS,
    &window::POOLS,
];
/// Attributes of early opsets that change no result.
const OBSOLETE: [&str; 2] = ["broadcast", "consumed_inputs"];
/// Operators that onnxruntime defined before ONNX did, or that only it has.
const MICROSOFT: [&str; 3] = ["Gelu", "QuantizeLinear", "DequantizeLinear"];

/// The names that `node` reads, its branches included.
pub fn read_by(node: &Node) -> Vec<&String> {
    let branches = node.attribute.iter().filter_map(|attribute| attribute.g.as_ref());
    let within =
        branches.flat_map(|graph| graph.node.iter().flat_map(read_by).chain(graph.output.iter().map(|o| &o.name)));
    node.input.iter().chain(within).collect()
}

/// The nodes on which `outputs` depend, in order.
pub fn needed<'a>(graph: &'a Graph, outputs: &[&str]) -> Vec<&'a Node> {
    let mut wanted: HashSet<&str> = outputs.iter().copied().collect();
    let mut nodes = Vec::new();
    for node in graph.node.iter().rev() {
        if node.output.iter().any(|output| !output.is_empty() && wanted.contains(output.as_str())) {
            wanted.extend(read_by(node).into_iter().map(String::as_str));
            nodes.push(node);
        }
    }
    nodes.reverse();
    nodes
}

/// The attributes that `family` understands, if it has the operator of `node`.
fn attributes(family: &Family, node: &Node) -> Option<impl Iterator<Item = &'static str> + Clone + use<>> {
    let mut entries = family.operators.iter().map(|entry| entry.split_whitespace());
    entries.find_map(|mut words| (words.next() == Some(&node.op_type)).then_some(words))
}

pub fn family(node: &Node) -> Option<&'static Family> {
    FAMILIES.into_iter().find(|family| attributes(family, node).is_some())
}

pub fn is_quantiser(node: &Node) -> bool {
    [&quant::QONNX, &quant::LINEAR].into_iter().any(|family| attributes(family, node).is_some())
}

/// Why `node` cannot be imported, in the words that follow its operator.
fn objection(node: &Node) -> Option<String> {
    let Some(known) = family(node).and_then(|family| attributes(family, node)) else { return Some(String::new()) };
    let at_home = match node.domain.as_str() {
        "" | "ai.onnx" | "ai.onnx.ml" => true,
        "com.microsoft" => MICROSOFT.contains(&node.op_type.as_str()) || is_quantiser(node),
        _ => attributes(&quant::QONNX, node).is_some(),
    };
    if !at_home {
        return Some(format!(" of the domain {:?}", node.domain));
    }
    let is_known = |name: &str| known.clone().chain(OBSOLETE).any(|known| known == name.trim_end_matches("_as_tensor"));
    let unknown = node.attribute.iter().find(|attribute| !is_known(&attribute.name))?;
    Some(format!(" with the attribute {:?}", unknown.name))
}

/// Refuses a graph with operators or attributes that cannot be imported, naming all of them.
pub fn check(nodes: &[&Node]) -> Result<()> {
    let mut refused: BTreeMap<String, Vec<&Node>> = BTreeMap::new();
    for node in nodes {
        if let Some(objection) = objection(node) {
            refused.entry(format!("{}{objection}", node.op_type.escape_debug())).or_default().push(node);
        }
    }
    if refused.is_empty() {
        return Ok(());
    }
    let entry = |(operator, nodes): (&String, &Vec<&Node>)| match nodes.len() {
        1 => format!("{operator} (node {})", title(nodes[0])),
        count => format!("{operator} ({count} nodes, from {})", title(nodes[0])),
    };
    fail!("these nodes are not supported: {}. {OTHER_MODELS}", refused.iter().map(entry).join(", "))
}

/// A node's name in a message.
pub fn title(node: &Node) -> String {
    format!("{:?}", node.output.first().filter(|_| node.name.is_empty()).unwrap_or(&node.name))
}
