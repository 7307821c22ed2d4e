//! A model as it was understood.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use phaze_net::{Feature, Format, Meaning};

use crate::dense::{self, FloatNetwork};
use crate::float::{self, Evaluator, Id, Op};
use crate::head::Outputs;
use crate::integer::{self, Quantised, Task};
use crate::read::{self, Input};
use crate::{Error, Result, fail, file};

/// A float model, from the features to the outputs that decisions are made on.
#[derive(Clone, Debug, PartialEq)]
pub struct Imported {
    form: Form,
    /// What the model's last nodes say that its outputs mean.
    stated: Option<Meaning>,
    /// What they mean instead. Set it before quantising.
    pub outputs: Option<Outputs>,
    /// The tensors that the model takes. Its features are their values, one after another.
    pub inputs: Vec<Input>,
    /// The classes' names, if the file has them: one per logit, or two for a single logit, of
    /// which the second is the class of a logit that is not negative.
    pub classes: Option<Vec<String>>,
    /// The weights in the file's matrix products, if all of them can be found. A dense network's differ:
    /// linear layers fold into their neighbours, and skip connections and leaky ReLUs widen layers.
    pub declared_macs: Option<usize>,
    /// Whether the file has quantisers of its own.
    pub trained_quantisers: bool,
    /// The model's file, and then those of its external data.
    pub files: Vec<PathBuf>,
    /// The exporter, the nodes, and the form that the model takes, a sentence each.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Dense(FloatNetwork),
    /// With the reason why it is no dense network.
    Graph(float::Graph, String),
}

impl From<FloatNetwork> for Imported {
    fn from(network: FloatNetwork) -> Self {
        Self {
            stated: None,
            outputs: None,
            inputs: vec![Input { name: "input".into(), shape: vec![network.inputs()] }],
            classes: None,
            declared_macs: None,
            trained_quantisers: network.layers.iter().any(|layer| layer.quantiser().is_some()),
            files: Vec::new(),
            notes: Vec::new(),
            form: Form::Dense(network),
        }
    }
}

/// Reads the ONNX or QONNX file that `model` names, as `FILE` or `FILE:OUTPUT`. External data must lie in its folder.
pub fn import(model: impl AsRef<Path>) -> Result<Imported> {
    with_file(model.as_ref(), Imported::new)
}

/// What `make` gives for the contents of `model` and the paths of its files.
pub(crate) fn with_file<T>(model: &Path, make: impl FnOnce(read::Read, Vec<PathBuf>) -> Result<T>) -> Result<T> {
    let (path, output) = file::split_output(model);
    let made = file::decode(path).and_then(|model| make(read::read(&model, path, output)?, file::files(&model, path)));
    made.map_err(|error| Error(format!("{}: {error}", path.display())))
}

impl Imported {
    pub(crate) fn new(read: read::Read, files: Vec<PathBuf>) -> Result<Self> {
        let read::Read { graph, meaning, inputs, classes, stored, declared_macs, trained_quantisers, mut notes } = read;
        if graph[graph.output()].known().is_some() {
            fail!("its output does not depend on the event; export the model again");
        }
        let form = match dense::fold(&graph, stored) {
            Ok((network, carried)) => {
                notes.push("it folds into a dense chain".into());
                notes.extend((carried > 0).then(|| format!("skip connections carry {carried} values through layers")));
                Form::Dense(network)
            }
            Err(Error(reason)) => {
                notes.push(format!("it is no dense chain, since {reason}"));
                Form::Graph(float::tidy(&graph)?, reason)
            }
        };
        Ok(Self {
            form,
            stated: meaning,
            outputs: None,
            inputs,
            classes,
            declared_macs,
            trained_quantisers,
            files,
            notes,
        })
    }

    /// The model as dense layers. The error says why it has no such form.
    pub fn network(&self) -> Result<&FloatNetwork> {
        match &self.form {
            Form::Dense(network) => Ok(network),
            Form::Graph(_, reason) => fail!("the model is no dense chain, since {reason}"),
        }
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.inputs.iter().map(|input| float::size(&input.shape)).sum()
    }

    /// The number of features, then that of each layer's neurons or channels, and last that of the outputs.
    pub fn widths(&self) -> Vec<usize> {
        match &self.form {
            Form::Dense(network) => network.widths(),
            Form::Graph(graph, _) => {
                let mut widths = vec![self.width()];
                widths.extend(graph.nodes.iter().filter(|node| node.op.is_layer()).map(float::Node::columns));
                let outputs = graph[graph.output()].size();
                widths.extend((widths.len() == 1 || widths.last() != Some(&outputs)).then_some(outputs));
                widths
            }
        }
    }

    /// The multiply-accumulates of one event, zero weights included.
    pub fn macs(&self) -> usize {
        match &self.form {
            Form::Dense(network) => network.macs(),
            Form::Graph(graph, _) => graph.total(|size| size.macs),
        }
    }

    /// The float outputs of whole `events`, before any last softmax or sigmoid; both are row after row.
    pub fn evaluate(&self, events: &[f32]) -> Vec<f64> {
        match &self.form {
            Form::Dense(network) => network.evaluate(events),
            Form::Graph(graph, _) => Evaluator::new(graph).evaluate(&events.iter().map(|&x| x.into()).collect_vec()),
        }
    }

    /// The formats of the model's own input quantiser, if it has one that a port can apply.
    pub fn input_formats(&self) -> Option<Vec<Format>> {
        match &self.form {
            Form::Dense(network) => network.input_formats(),
            Form::Graph(graph, _) => {
                let is_quantiser = |&id: &Id| matches!(graph[id].op, Op::Quantise(_));
                let first = graph.bottlenecks(graph.output()).into_iter().rfind(is_quantiser)?;
                dense::fold(&graph.between(Id::INPUT, first), 0).ok()?.0.input_formats()
            }
        }
    }

    /// Makes the integer model that takes `features`. `calibration` holds typical events, row
    /// after row, as the float model takes them; a bounded number of them is used.
    ///
    /// Without `bits`, a dense chain takes 8 if that keeps 99.9% of the float model's decisions with a margin
    /// for unseen events, and else 16. Trained quantisers keep their own widths. Any other graph widens until it keeps
    /// the float model's outputs, and is refused if it never does.
    pub fn quantise(&self, features: Vec<Feature>, calibration: &[f32], bits: Option<u32>) -> Result<Quantised> {
        let task = self.task(&features, calibration, bits)?;
        match &self.form {
            Form::Dense(network) => integer::layers::quantise(network, &task, features),
            Form::Graph(graph, _) => integer::graph::quantise(graph, &task, features),
        }
    }

    /// Like [`Imported::quantise`], where the formats are ours to choose: `features` gives them for
    /// a width in bits. Inputs stay at 16 bits unless rounding them changes the outputs too much.
    pub fn quantise_widening(
        &self,
        features: impl Fn(u32) -> Vec<Feature>,
        calibration: &[f32],
        bits: Option<u32>,
    ) -> Result<Quantised> {
        let narrowest = features(16);
        let task = self.task(&narrowest, calibration, bits)?;
        match &self.form {
            Form::Dense(network) => integer::layers::quantise_widening(network, &task, narrowest, features),
            Form::Graph(graph, _) => integer::graph::quantise_widening(graph, &task, narrowest),
        }
    }

    fn task<'a>(&self, features: &[Feature], events: &'a [f32], bits: Option<u32>) -> Result<Task<'a>> {
        let (width, outputs) = (self.width(), self.widths().pop().expect("a model has outputs"));
        if features.len() != width {
            fail!("the model takes {width} features, but there are {} formats", features.len());
        }
        if let Some(bits) = bits.filter(|bits| ![8, 16].contains(bits)) {
            fail!("the full model cannot have {bits} bits; expected 8 or 16");
        }
        features.iter().try_for_each(|feature| feature.format.check())?;
        if events.is_empty()
            || !events.len().is_multiple_of(width)
            || !events.iter().fold(true, |all, x| all & x.is_finite())
        {
            fail!("calibration needs whole events of {width} finite values, and at least one");
        }
        if outputs > phaze_map::MAX_DECISION_BITS {
            fail!("the model has {outputs} outputs; a decision has at most {} classes", phaze_map::MAX_DECISION_BITS);
        }
        Ok(Task {
            events,
            width,
            outputs,
            bits,
            stated: self.stated,
            asked: self.outputs,
            trained: self.trained_quantisers,
        })
    }
}
