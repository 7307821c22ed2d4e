//! Writes a float network as ONNX.

use phaze_net::{Range, Rounding};
use prost::Message;

use super::network::{Activation, FloatNetwork, Quantiser};
use crate::proto::{Attribute, Dimension, Graph, Model, Node, Opset, Shape, Tensor, TensorType, Type, ValueInfo};

/// ONNX's codes for a float32 tensor and an integer attribute.
const FLOAT: i32 = 1;
const INT: i32 = 2;
const PRODUCER: &str = "phaze";

/// Whether [`FloatNetwork::to_onnx`] wrote `file`.
pub fn is_own(file: &[u8]) -> bool {
    Model::decode(file).is_ok_and(|model| model.producer_name == PRODUCER)
}

impl FloatNetwork {
    /// An ONNX file of Gemm and Relu nodes from `input` to `logits`, in float32, for any batch
    /// size. A quantiser becomes Floor or Round, Max and Min.
    pub fn to_onnx(&self) -> Vec<u8> {
        let mut graph = Graph { name: "dense".into(), ..Graph::default() };
        let mut input = "input".to_owned();
        for (index, layer) in self.layers.iter().enumerate() {
            let [weights, bias, sums, active] =
                ["weights", "bias", "sums", "relu"].map(|part| format!("{part}{index}"));
            graph.initializer.push(tensor(&weights, layer.weights.shape(), &layer.weights));
            graph.initializer.push(tensor(&bias, layer.bias.shape(), &layer.bias));
            let attribute = vec![Attribute { name: "transB".into(), i: 1, kind: INT, ..Attribute::default() }];
            graph.node.push(Node { attribute, ..node("Gemm", vec![input, weights, bias], &sums) });
            input = match &layer.activation {
                Activation::None => sums,
                Activation::Relu => {
                    graph.node.push(node("Relu", vec![sums], &active));
                    active
                }
                Activation::Quantised(quantiser) => quantise(&mut graph, quantiser, sums, index),
            };
        }
        graph.node.push(node("Identity", vec![input], "logits"));
        graph.input.push(rows("input", self.inputs()));
        graph.output.push(rows("logits", self.outputs()));
        let opset_import = vec![Opset { domain: String::new(), version: 17 }];
        Model { ir_version: 8, producer_name: PRODUCER.into(), graph: Some(graph), opset_import }.encode_to_vec()
    }
}

/// Rounds and clamps the `sums` of the layer at `index`, and names the result.
fn quantise(graph: &mut Graph, quantiser: &Quantiser, sums: String, index: usize) -> String {
    let [lo, hi, rounded, raised, levels] =
        ["lo", "hi", "rounded", "raised", "levels"].map(|part| format!("{part}{index}"));
    let bounds = |name: &str, bound: fn(&Range) -> i64| {
        let values: Vec<f64> = quantiser.ranges.iter().map(|range| bound(range) as f64).collect();
        tensor(name, &[values.len()], &values)
    };
    graph.initializer.extend([bounds(&lo, |range| range.lo), bounds(&hi, |range| range.hi)]);
    graph.node.extend([
        node(if quantiser.rounding == Rounding::Floor { "Floor" } else { "Round" }, vec![sums], &rounded),
        node("Max", vec![rounded, lo], &raised),
        node("Min", vec![raised, hi], &levels),
    ]);
    levels
}

fn node(operator: &str, input: Vec<String>, output: &str) -> Node {
    Node { op_type: operator.into(), input, output: vec![output.into()], name: output.into(), ..Node::default() }
}

fn tensor<'a>(name: &str, shape: &[usize], values: impl IntoIterator<Item = &'a f64>) -> Tensor {
    let dims = shape.iter().map(|&length| length as i64).collect();
    let raw_data = values.into_iter().flat_map(|&value| (value as f32).to_le_bytes()).collect();
    Tensor { name: name.into(), dims, data_type: FLOAT, raw_data, ..Tensor::default() }
}

fn rows(name: &str, width: usize) -> ValueInfo {
    let batch = Dimension { dim_value: None, dim_param: Some("batch".into()) };
    let shape = Some(Shape { dim: vec![batch, Dimension { dim_value: Some(width as i64), dim_param: None }] });
    ValueInfo { name: name.into(), kind: Some(Type { tensor_type: Some(TensorType { elem_type: FLOAT, shape }) }) }
}
