//! From a quantised network to the integer graph that computes the same, with no calibration.
//!
//! The float graph runs on symbols. Each value is a weighted sum of integers that the graph already has, so scales,
//! normalisations and skip connections cost nothing. Where the network rounds or clips, that sum becomes new integers.

mod idioms;
mod integers;
mod real;
mod stairs;
mod trace;

use std::path::Path;

use phaze_net::{Feature, Format, Graph, Meaning};

use crate::float::{self, Id};
use crate::imported::{self, Imported};
use crate::{Result, fail};

/// A user's quantised network, which is to run on the FPGA.
pub struct Student {
    graph: float::Graph,
    /// The formats of its input quantiser, if it has one that a port can apply.
    pub formats: Option<Vec<Format>>,
    /// Whether its last nodes say that its outputs are exclusive classes.
    pub classifies: bool,
}

/// A student in integers.
#[derive(Clone, Debug)]
pub struct Exact {
    /// Maps an event to the network's outputs, before any last softmax or sigmoid.
    pub graph: Graph,
    /// The value of one unit of every output. A last bias that is no multiple of it is rounded down, which keeps each
    /// output's sign and the order of them all.
    pub step: f64,
}

impl Student {
    /// Reads the ONNX or QONNX file that `model` names, as `FILE` or `FILE:OUTPUT`.
    pub fn read(model: impl AsRef<Path>) -> Result<Self> {
        imported::with_file(model.as_ref(), |read, files| {
            let (graph, classifies) = (read.graph.clone(), matches!(read.meaning, Some(Meaning::Classes(_))));
            Ok(Self { graph, classifies, formats: Imported::new(read, files)?.input_formats() })
        })
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.graph[Id::INPUT].size()
    }

    /// The network on the values that the integers of `features` stand for. The error names the node that integers
    /// cannot follow.
    pub fn compile(&self, features: &[Feature]) -> Result<Exact> {
        let (width, outputs) = (self.width(), self.graph[self.graph.output()].size());
        if features.len() != width {
            fail!("it takes {width} features, but the trigger has {}", features.len());
        }
        if outputs > phaze_map::MAX_DECISION_BITS {
            fail!("it has {outputs} outputs; a code is made of at most {}", phaze_map::MAX_DECISION_BITS);
        }
        features.iter().try_for_each(|feature| feature.format.check())?;
        let (graph, step) = trace::trace(&self.graph, features)?;
        Ok(Exact { graph, step })
    }
}
