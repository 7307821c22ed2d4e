//! Writes a float network as ONNX.

use prost::Message;

use crate::proto::{Attribute, Dimension, Graph, Model, Node, Opset, Shape, Tensor, TensorType, Type, ValueInfo};
use crate::{Activation, FloatNetwork, Result, fail};

/// ONNX's codes for a float32 tensor and an integer attribute.
const FLOAT: i32 = 1;
const INT: i32 = 2;

impl FloatNetwork {
    /// An ONNX file of Gemm and Relu nodes from `input` to `logits`, in float32, for any batch
    /// size. A network with trained quantisers is refused.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let mut graph = Graph { name: "dense".into(), ..Graph::default() };
        let mut input = "input".to_owned();
        for (index, layer) in self.layers.iter().enumerate() {
            let [weights, bias, sums, active] =
                ["weights", "bias", "sums", "relu"].map(|part| format!("{part}{index}"));
            graph.initializer.push(tensor(&weights, layer.weights.shape(), &layer.weights));
            graph.initializer.push(tensor(&bias, layer.bias.shape(), &layer.bias));
            let attribute = vec![Attribute { name: "transB".into(), i: 1, kind: INT, ..Attribute::default() }];
            graph.node.push(Node { attribute, ..node("Gemm", vec![input, weights, bias], &sums) });
            input = match layer.activation {
                Activation::None => sums,
                Activation::Relu => {
                    graph.node.push(node("Relu", vec![sums], &active));
                    active
                }
                Activation::Quantised(_) => {
                    fail!("layer {index} has a trained quantiser, which plain ONNX cannot hold")
                }
            };
        }
        graph.node.push(node("Identity", vec![input], "logits"));
        graph.input.push(rows("input", self.inputs()));
        graph.output.push(rows("logits", self.outputs()));
        let opset_import = vec![Opset { domain: String::new(), version: 17 }];
        Ok(Model { ir_version: 8, producer_name: "phaze".into(), graph: Some(graph), opset_import }.encode_to_vec())
    }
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
