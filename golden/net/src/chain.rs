//! Dense chains: the graphs that are only layers, one after another.
//!
//! The STARK proves this form, and format 1 stored it.

use serde::{Deserialize, Serialize};

use crate::{
    Error, Evaluator, Graph, Layer, Neuron, Range, Rounding,
    graph::{Builder, Op, Scale, Value, View},
    require,
};

/// The most inputs that a layer may have.
pub const MAX_FAN_IN: usize = 1 << 15;

/// Checked dense layers, with their graph. Inputs and hidden values fit 32 bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Chain {
    inputs: Vec<Range>,
    layers: Vec<Layer>,
    #[serde(skip_serializing)]
    graph: Graph,
    /// The input, and then each layer's outputs.
    #[serde(skip_serializing)]
    ends: Vec<Value>,
}

#[derive(Deserialize)]
struct Unchecked {
    inputs: Vec<Range>,
    layers: Vec<Layer>,
}

impl TryFrom<Unchecked> for Chain {
    type Error = Error;

    fn try_from(parts: Unchecked) -> Result<Self, Error> {
        Self::new(parts.inputs, parts.layers)
    }
}

impl From<Chain> for Graph {
    fn from(chain: Chain) -> Self {
        chain.graph
    }
}

impl Chain {
    /// Checks shapes and worst-case bounds.
    pub fn new(inputs: Vec<Range>, layers: Vec<Layer>) -> Result<Self, Error> {
        require!(!layers.is_empty(), "the network has no layers");
        let (mut builder, mut ends) = (Builder::new(inputs.clone())?, vec![Value::INPUT]);
        for (index, layer) in layers.iter().enumerate() {
            let checked = check(layer, &builder.tensor(ends[index]).ranges, index + 1 == layers.len());
            checked.map_err(|error| Error(format!("layer {index}: {error}")))?;
            ends.push(layer.push_to(&mut builder, &format!("layer{index}"), ends[index])?);
        }
        Ok(Self { inputs, layers, graph: builder.finish()?, ends })
    }

    /// The layers that compute `graph`, if it has only dense layers. A layer may read several earlier ones side by
    /// side, and their values are then carried through the layers between.
    pub fn of(graph: &Graph) -> Result<Self, Error> {
        let mut layers = Vec::new();
        let links = links(graph)?;
        // The tensors that the newest layer gives, side by side.
        let mut held = vec![Value::INPUT];
        for (index, link) in links.iter().enumerate() {
            let width = |value: &Value| graph.tensor(*value).size();
            let start = |wanted: &Value| held.iter().take_while(|value| *value != wanted).map(width).sum::<usize>();
            let columns = |value: &Value| start(value)..start(value) + width(value);
            let fan_in: usize = held.iter().map(width).sum();
            let mut layer = link.layer.clone();
            if link.inputs != held {
                let places: Vec<usize> = link.inputs.iter().flat_map(columns).collect();
                layer.weights = vec![0; layer.neurons.len() * fan_in];
                for (row, (_, weights)) in layer.weights.chunks_mut(fan_in).zip(link.layer.rows()) {
                    places.iter().zip(weights).for_each(|(&place, &weight)| row[place] = weight);
                }
            }
            let needed = |value: &Value| links[index + 1..].iter().any(|later| later.inputs.contains(value));
            let carried: Vec<Value> = held.iter().copied().filter(needed).collect();
            for value in &carried {
                for (place, range) in columns(value).zip(&graph.tensor(*value).ranges) {
                    layer.weights.extend((0..fan_in).map(|input| i16::from(input == place)));
                    let clamp = Range::new(range.lo, range.hi.max(range.lo + 1));
                    layer.neurons.push(Neuron { clamp, ..Neuron::IDENTITY });
                }
            }
            held = [link.output].into_iter().chain(carried).collect();
            layers.push(layer);
        }
        Self::new(graph.inputs().to_vec(), layers)
    }

    /// The layers, first to last.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The same function as a graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The graph's value after the first `depth` layers; its input if `depth` is zero.
    pub fn value_after(&self, depth: usize) -> Value {
        self.ends[depth]
    }

    /// Each layer's weighted sums without their biases, event after event. `evaluator` is that of its graph.
    pub fn weighted_sums(&self, evaluator: &Evaluator, events: &[i32]) -> Vec<Vec<f64>> {
        let products: Vec<Value> = self.ends[..self.layers.len()].iter().map(|input| Value(input.0 + 1)).collect();
        let mut sums = evaluator.trace(events, &products);
        for (sums, Layer { neurons, .. }) in sums.iter_mut().zip(&self.layers) {
            for event in sums.chunks_exact_mut(neurons.len()) {
                event.iter_mut().zip(neurons).for_each(|(sum, neuron)| *sum -= neuron.bias as f64);
            }
        }
        sums
    }

    /// The worst-case ranges of the value after the first `depth` layers.
    pub fn ranges_after(&self, depth: usize) -> &[Range] {
        &self.graph.tensor(self.ends[depth]).ranges
    }
}

fn check(layer: &Layer, inputs: &[Range], last: bool) -> Result<(), Error> {
    require!(inputs.len() <= MAX_FAN_IN, "it has {} inputs; expected 1 to {MAX_FAN_IN}", inputs.len());
    for (index, neuron) in layer.neurons.iter().enumerate() {
        require!(neuron.multiplier != 0, "neuron {index}: the multiplier is zero");
        if neuron.clamp == Range::ALL {
            require!(
                last && neuron.shift == 0,
                "neuron {index}: only a last layer's unshifted output may go without a clamp"
            );
        } else {
            require!(
                neuron.clamp.fits_i32() && neuron.clamp.span() > 0,
                "neuron {index}: the clamp needs two or more 32-bit values"
            );
        }
    }
    Ok(())
}

/// A dense layer of a graph.
struct Link {
    /// The tensors that it reads, side by side.
    inputs: Vec<Value>,
    layer: Layer,
    output: Value,
}

fn links(graph: &Graph) -> Result<Vec<Link>, Error> {
    let mut links: Vec<Link> = Vec::new();
    for (index, node) in graph.nodes().iter().enumerate().skip(1) {
        let (value, refusal) =
            (Value(index), || Error(format!("it has a {} node, which is no dense layer", node.op.name())));
        let finished = |value: &Value| *value == Value::INPUT || links.iter().any(|link| link.output == *value);
        match &node.op {
            Op::View(View::Concatenate(0), _) if value != graph.output() => (),
            Op::Linear { input, weights, biases } => {
                let inputs = match &graph.nodes()[input.0].op {
                    Op::View(_, parts) => parts.clone(),
                    _ => vec![*input],
                };
                let distinct = inputs.iter().enumerate().all(|(index, input)| !inputs[..index].contains(input));
                if !distinct || !inputs.iter().all(finished) {
                    return Err(refusal());
                }
                let neurons = biases.iter().map(|&bias| Neuron { bias, ..Neuron::IDENTITY }).collect();
                let layer = Layer { weights: weights.clone(), neurons, rounding: Rounding::Floor };
                links.push(Link { inputs, layer, output: value });
            }
            Op::Requantise { input, scales, rounding } => {
                let is_sum = matches!(graph.nodes()[input.0].op, Op::Linear { .. });
                let link = links.last_mut().filter(|link| is_sum && link.output == *input).ok_or_else(refusal)?;
                for (neuron, &Scale { multiplier, shift, clamp }) in
                    link.layer.neurons.iter_mut().zip(scales.iter().cycle())
                {
                    *neuron = Neuron { multiplier, shift, clamp, ..*neuron };
                }
                (link.layer.rounding, link.output) = (*rounding, value);
            }
            _ => return Err(refusal()),
        }
    }
    Ok(links)
}
