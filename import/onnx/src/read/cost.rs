//! The cost that a file declares.

use std::collections::HashMap;

use super::tensor::count;
use crate::proto::Graph;

/// Operators whose output has the size of their first input.
const SAME_SIZE: [&str; 9] = [
    "BipolarQuant",
    "Cast",
    "DequantizeLinear",
    "QuantizeLinear",
    "Identity",
    "IntQuant",
    "Quant",
    "Reshape",
    "Transpose",
];

/// The weights in the matrix products of `graph`, if all of them can be found.
pub fn declared_macs(graph: &Graph) -> Option<usize> {
    let mut sizes: HashMap<&str, usize> =
        graph.initializer.iter().map(|tensor| (&*tensor.name, count(tensor))).collect();
    let mut macs = 0usize;
    for node in &graph.node {
        let input = |index: usize| sizes.get(node.input.get(index)?.as_str()).copied();
        let output = match node.op_type.as_str() {
            "Gemm" | "MatMul" => {
                macs = macs.saturating_add(input(1).or(input(0))?);
                None
            }
            "Constant" => node.attribute.first().and_then(|value| value.t.as_ref()).map(count),
            operator => input(0).filter(|_| SAME_SIZE.contains(&operator)),
        };
        sizes.extend(node.output.first().map(String::as_str).zip(output));
    }
    (macs > 0).then_some(macs)
}
