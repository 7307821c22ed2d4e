//! The `[early_exit]` table: the shape of the student, and how long it trains.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What a user may set. Everything left out follows from the task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Student {
    /// The user's own quantised network, as ONNX. It runs in place of a trained classifier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// The classifier's table neurons. It selects that kind, as `terms` does.
    pub tables: Option<usize>,
    /// The most shifted inputs that address one table.
    pub terms: Option<usize>,
    /// Whether a sum beyond its table takes the nearest entry, which costs a cycle, or else raises the guard.
    pub saturate: Option<bool>,
    /// The width that each input is narrowed to.
    pub input_bits: Option<u32>,
    /// The width of each hidden activation.
    pub activation_bits: Option<u32>,
    /// The classifier's ReLU neurons in each hidden layer. It selects that kind, as `adder_depth` does.
    pub hidden: Option<Vec<usize>>,
    /// The guard's neurons in each hidden layer; empty for no guard.
    pub guard: Option<Vec<usize>>,
    /// The adder depth of each hidden layer, and then of the logits. A neuron of depth d adds a
    /// bias and up to 2^d - 1 shifted inputs.
    pub adder_depth: Option<Vec<u32>>,
    /// The most bits in the code. It always has those that name the winning class, and the guard's.
    pub code_bits: Option<u32>,
    /// Training steps of 256 events.
    pub steps: Option<usize>,
    /// The lists of objects that are pooled; empty for none. Every other input describes the whole event.
    pub collections: Option<Vec<Collection>>,
    /// The table neurons that are applied to each object. Each gives two sums.
    pub object_tables: Option<usize>,
}

/// Which inputs are objects of one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a list of names, or { first = 0, objects = 32, features = 3 }")]
pub enum Collection {
    /// The lists of their features, such as `Jet_pt` and `Jet_eta`.
    Named(Vec<String>),
    /// Neighbouring inputs, which come object after object.
    Placed {
        /// The position of the first.
        first: usize,
        /// The number of objects.
        objects: usize,
        /// The inputs of each.
        features: usize,
    },
}
