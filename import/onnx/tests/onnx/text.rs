//! Small models, written as text.

use itertools::Itertools;
use phaze_onnx::proto::{Attribute, Dimension, Graph, Model, Node, Opset, Shape, Tensor, TensorType, Type, ValueInfo};
use phaze_onnx::{Error, Imported};
use prost::Message;

use crate::{import_bytes, random_values};

/// The file of a model from `x`, which has `width` features, to every value whose name starts with `y`.
///
/// `body` has nodes such as `y = Softmax a axis=1`, with a semicolon between two. An input `#0.5` or `#2,-1` is a
/// constant list, and `4x3` a random matrix. An attribute is an integer, a list, or a list of texts.
pub fn model(width: i64, body: &str) -> Vec<u8> {
    let mut graph = Graph::default();
    for line in body.split(';') {
        let words = line.split_whitespace().collect_vec();
        let (settings, inputs): (Vec<&str>, Vec<&str>) = words[3..].iter().partition(|word| word.contains('='));
        graph.initializer.extend(inputs.iter().filter_map(|name| constant(name)));
        let (input, output) =
            (inputs.into_iter().map(String::from).collect(), words[0].split(',').map(String::from).collect());
        let attribute = settings.into_iter().map(attribute).collect();
        graph.node.push(Node { input, output, op_type: words[2].into(), attribute, ..Node::default() });
    }
    let outputs = graph.node.iter().flat_map(|node| &node.output).filter(|name| name.starts_with('y'));
    graph.output = outputs.map(|name| ValueInfo { name: name.clone(), kind: None }).collect();
    let dim = [None, Some(width)].map(|dim_value| Dimension { dim_value, dim_param: None }).into();
    let kind = Some(Type { tensor_type: Some(TensorType { elem_type: 1, shape: Some(Shape { dim }) }) });
    graph.input.push(ValueInfo { name: "x".into(), kind });
    Model { graph: Some(graph), opset_import: vec![Opset { domain: String::new(), version: 18 }], ..Model::default() }
        .encode_to_vec()
}

pub fn read(width: i64, body: &str) -> Result<Imported, Error> {
    import_bytes(&model(width, body))
}

fn constant(name: &str) -> Option<Tensor> {
    let (dims, float_data): (Vec<i64>, Vec<f32>) = match name.strip_prefix('#') {
        Some(list) => {
            (vec![list.split(',').count() as i64], list.split(',').map(|number| number.parse().unwrap()).collect())
        }
        None => {
            let dims: Vec<i64> = name.split('x').map(|length| length.parse().ok()).collect::<Option<_>>()?;
            (dims.clone(), random_values(dims[0] as u64, dims.iter().product::<i64>() as usize))
        }
    };
    Some(Tensor { name: name.into(), dims, data_type: 1, float_data, ..Tensor::default() })
}

/// Holds the value in every field that it suits.
fn attribute(setting: &str) -> Attribute {
    let (name, text) = setting.split_once('=').unwrap();
    let (items, is_float) = (|| text.split(','), text.contains('.'));
    Attribute {
        name: name.into(),
        i: text.parse().unwrap_or(0),
        f: text.parse().unwrap_or(0.0),
        s: text.to_owned().into(),
        ints: items().filter(|_| !is_float).filter_map(|item| item.parse().ok()).collect(),
        floats: items().filter(|_| is_float).filter_map(|item| item.parse().ok()).collect(),
        strings: items().map(|item| item.to_owned().into()).collect(),
        ..Attribute::default()
    }
}
