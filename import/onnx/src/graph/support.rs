//! Which nodes matter, and whether all of them can be imported.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{OTHER_MODELS, activation, arithmetic, head, plumbing, quant, shape};
use crate::proto::{Graph, Node};
use crate::{Result, fail};

/// The nodes on which the graph's outputs depend, in order.
pub fn needed(graph: &Graph) -> Vec<&Node> {
    let mut wanted: HashSet<&String> = graph.output.iter().map(|output| &output.name).collect();
    let mut nodes = Vec::new();
    for node in graph.node.iter().rev() {
        if node.output.iter().any(|output| !output.is_empty() && wanted.contains(output)) {
            wanted.extend(&node.input);
            nodes.push(node);
        }
    }
    nodes.reverse();
    nodes
}

/// Refuses a graph with nodes that no dense network has, naming all of them.
pub fn check(nodes: &[&Node], inputs: impl Iterator<Item = String>) -> Result<()> {
    let mut before_a_layer: HashSet<&String> = HashSet::new();
    for node in nodes.iter().rev() {
        let is_layer = ["Gemm", "MatMul", "LinearClassifier"].contains(&node.op_type.as_str());
        if is_layer || node.output.iter().any(|output| before_a_layer.contains(output)) {
            before_a_layer.extend(&node.input);
        }
    }
    let anywhere = [plumbing::OPERATORS, shape::OPERATORS, arithmetic::OPERATORS, activation::OPERATORS].concat();
    let mut live: HashSet<String> = inputs.collect();
    let mut refused: BTreeMap<String, Vec<&Node>> = BTreeMap::new();
    for node in nodes {
        let operator = node.op_type.as_str();
        let is_live = operator != "Shape" && node.input.iter().any(|input| live.contains(input));
        live.extend(node.output.iter().filter(|_| is_live).cloned());
        let standard = ["", "ai.onnx", "ai.onnx.ml"].contains(&node.domain.as_str());
        let hidden = node.output.iter().any(|output| before_a_layer.contains(output));
        let place = match operator {
            _ if quant::OPERATORS.contains(&operator) => continue,
            _ if !standard => " from another domain",
            _ if anywhere.contains(&operator) || operator == "ArrayFeatureExtractor" => continue,
            _ if arithmetic::CONSTANT_OPERATORS.contains(&operator) && !is_live => continue,
            _ if head::OPERATORS.contains(&operator) && !hidden => continue,
            _ if head::OPERATORS.contains(&operator) => " before the last layer",
            _ => "",
        };
        refused.entry(format!("{}{place}", operator.escape_debug())).or_default().push(node);
    }
    if refused.is_empty() {
        return Ok(());
    }
    let entry = |(operator, nodes): (&String, &Vec<&Node>)| match nodes.len() {
        1 => format!("{operator} (node {})", title(nodes[0])),
        count => format!("{operator} ({count} nodes, from {})", title(nodes[0])),
    };
    let list = refused.iter().map(entry).join(", ");
    fail!("these nodes are not supported: {list}. Only dense ReLU networks can be imported. {OTHER_MODELS}")
}

/// A node's name in a message.
pub fn title(node: &Node) -> String {
    format!("{:?}", node.output.first().filter(|_| node.name.is_empty()).unwrap_or(&node.name))
}
