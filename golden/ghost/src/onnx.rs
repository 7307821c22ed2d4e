//! What the audit needs of ONNX files beyond their import.

use std::collections::HashMap;

use phaze_net::Rounding;
use phaze_onnx::proto::{Model, Node, Tensor};
use phaze_onnx::{Activation, Dense, FloatNetwork};
use prost::Message;

/// Operators whose output has the size of their first input.
const SAME_SIZE: [&str; 7] = ["BipolarQuant", "Cast", "Identity", "IntQuant", "Quant", "Reshape", "Transpose"];

/// The weights in the matrix products of an ONNX `file`, if all of them can be found.
///
/// That is the cost that the file declares. Its imported form differs: linear layers fold into
/// their neighbours, and skip connections and leaky ReLUs widen layers.
pub fn declared_macs(file: &[u8]) -> Option<usize> {
    let graph = Model::decode(file).ok()?.graph?;
    let size = |tensor: &Tensor| tensor.dims.iter().fold(1usize, |size, &length| size.saturating_mul(length as usize));
    let mut sizes: HashMap<&str, usize> =
        graph.initializer.iter().map(|tensor| (&*tensor.name, size(tensor))).collect();
    let mut macs = 0usize;
    for node in &graph.node {
        let input = |index: usize| sizes.get(node.input.get(index)?.as_str()).copied();
        let output = match node.op_type.as_str() {
            "Gemm" | "MatMul" => {
                macs = macs.saturating_add(input(1).or(input(0))?);
                None
            }
            "Constant" => node.attribute.first().and_then(|value| value.t.as_ref()).map(size),
            operator => input(0).filter(|_| SAME_SIZE.contains(&operator)),
        };
        sizes.extend(node.output.first().map(String::as_str).zip(output));
    }
    (macs > 0).then_some(macs)
}

/// Whether phaze wrote the ONNX `file`.
pub fn is_own(file: &[u8]) -> bool {
    Model::decode(file).is_ok_and(|model| model.producer_name == "phaze")
}

/// `network` as an ONNX file of standard operators. A quantiser becomes Floor or Round, Max and Min.
pub fn write(network: &FloatNetwork) -> Vec<u8> {
    let plain = |layer: &Dense| match layer.activation {
        Activation::Quantised(_) => Dense { activation: Activation::Relu, ..layer.clone() },
        _ => layer.clone(),
    };
    let file = FloatNetwork { layers: network.layers.iter().map(plain).collect() }.to_onnx();
    let mut model = Model::decode(&file.expect("no quantiser is left")[..]).expect("it was just encoded");
    let graph = model.graph.as_mut().expect("it has a graph");
    let mut active = network.layers.iter().filter(|layer| layer.activation != Activation::None);
    for node in std::mem::take(&mut graph.node) {
        let Some(quantiser) = (node.op_type == "Relu").then(|| active.next()?.quantiser()).flatten() else {
            graph.node.push(node);
            continue;
        };
        let [rounded, raised, lo, hi] = ["rounded", "raised", "lo", "hi"].map(|part| format!("{}_{part}", node.name));
        let bounds = |name: &str, bound: fn(&phaze_net::Range) -> i64| Tensor {
            name: name.into(),
            dims: vec![quantiser.ranges.len() as i64],
            data_type: graph.initializer[0].data_type,
            float_data: quantiser.ranges.iter().map(|range| bound(range) as f32).collect(),
            ..Tensor::default()
        };
        let bounds = [bounds(&lo, |range| range.lo), bounds(&hi, |range| range.hi)];
        graph.initializer.extend(bounds);
        let step = |operator: &str, input: Vec<String>, output: &str| Node {
            op_type: operator.into(),
            input,
            output: vec![output.into()],
            name: output.into(),
            ..Node::default()
        };
        graph.node.extend([
            step(if quantiser.rounding == Rounding::Floor { "Floor" } else { "Round" }, node.input, &rounded),
            step("Max", vec![rounded, lo], &raised),
            step("Min", vec![raised, hi], &node.output[0]),
        ]);
    }
    model.encode_to_vec()
}
