//! Event files, and their conversion to integers.

use std::path::PathBuf;

use itertools::izip;
use phaze_net::{Events, Feature, Format};

use crate::choice::{Expected, Input};
use crate::side::column;
use crate::{Labels, Matrix, Result, Values, fail, labels, read_labels, read_weights};

/// Where the events are, and which columns to use.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Each `FILE` or `FILE:NAME`, read one after another.
    pub files: Vec<PathBuf>,
    /// Events in memory, which are read after the files.
    pub memory: Option<Matrix>,
    /// The features in order, by name, position (from 0), range such as `1-28` or slice such as
    /// `Jet_pt[:10]`. If empty, every column of numbers but labels, weights, scores and counters.
    pub columns: Vec<String>,
    /// The labels: a `FILE[:NAME]` that exists, else a column, or one-hot columns with commas.
    pub labels: Option<String>,
    /// The event weights: a `FILE[:NAME]` that exists, else a column.
    pub weights: Option<String>,
    /// Another model's scores, as `FILE[:NAME]`. If they lie in an event file, they are no features.
    pub scores: Option<PathBuf>,
    /// Whether the files hold the formats' integers, and not the values that these stand for.
    pub raw: bool,
    /// The number of features, if a model fixes it.
    pub width: Option<usize>,
    /// The inputs of a model, which several find by name. See [`Source::for_inputs`].
    pub inputs: Vec<Input>,
}

/// Events as integers, with what came along.
#[derive(Clone, Debug, PartialEq)]
pub struct Loaded {
    /// The events, in the files' order; at least one.
    pub events: Events,
    /// For each feature, how many values lay outside its format and were clamped.
    pub saturations: Vec<u64>,
    /// One label per event, if asked for.
    pub labels: Option<Labels>,
    /// One weight per event, if asked for.
    pub weights: Option<Vec<f64>>,
}

impl Source {
    /// The default columns of `files`.
    pub fn new(files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { files: files.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The default columns of events in memory.
    pub fn of(events: Matrix) -> Self {
        Self { memory: Some(events), ..Self::default() }
    }

    /// Events that are integers already, to be read `raw`.
    pub fn of_integers(events: &Events) -> Self {
        let (values, shape) = (Values::I32(events.values().into()), vec![events.len(), events.width()]);
        Self { raw: true, ..Self::of(Matrix { values, shape, names: None }) }
    }

    /// The same events for a model with these `inputs`, whose values follow one another as the
    /// features. Several inputs find their columns or arrays by name, in any file that has names.
    pub fn for_inputs(&self, inputs: Vec<Input>) -> Self {
        Self { width: Some(inputs.iter().map(Input::width).sum()), inputs, ..self.clone() }
    }

    pub(crate) fn expecting(&self, features: &[Feature]) -> Expected<'_> {
        let names = features.iter().map(|feature| feature.name.clone()).collect();
        Expected { names, width: Some(features.len()), inputs: &self.inputs }
    }

    /// Converts every event to the formats of `features`. If both they and a file have names,
    /// columns are matched by name; otherwise by position.
    pub fn read(&self, features: &[Feature]) -> Result<Loaded> {
        let formats: Vec<Format> = features.iter().map(|feature| feature.format).collect();
        let (label_column, weight_column) = (column(&self.labels).is_some(), column(&self.weights).is_some());
        let (mut values, mut saturations) = (Vec::new(), vec![0; features.len()]);
        let (mut collector, mut weights) = (labels::Collector::default(), Vec::new());
        let summary = self.walk(self.expecting(features), |batch| {
            batch.reserve(&mut values)?;
            for (index, row) in batch.rows().enumerate() {
                values.extend(izip!(row, &formats, &mut saturations).map(|(&value, format, count)| {
                    let (raw, saturated) = self.convert(value, format);
                    *count += u64::from(saturated);
                    raw
                }));
                weights.extend(weight_column.then(|| row[batch.width]));
                if label_column {
                    collector.push(
                        batch.block,
                        batch.before,
                        index,
                        &row[batch.width + usize::from(weight_column)..],
                    )?;
                }
            }
            Ok(())
        })?;
        values.shrink_to_fit();
        let labels =
            self.labels.as_ref().map(|file| if label_column { Ok(collector.labels) } else { read_labels(file) });
        let weights = self.weights.as_ref().map(|file| if weight_column { Ok(weights) } else { read_weights(file) });
        let (labels, weights) = (labels.transpose()?, weights.transpose()?);
        let label_count = labels.as_ref().map(|labels| labels.indices.len());
        for (file, count) in [(&self.labels, label_count), (&self.weights, weights.as_ref().map(Vec::len))] {
            if let (Some(file), Some(count)) = (file, count.filter(|&count| count != summary.rows)) {
                fail!("{file}: it has {count} rows; expected one for each of the {} events", summary.rows);
            }
        }
        Ok(Loaded { events: Events::new(summary.width, values), saturations, labels, weights })
    }

    /// The integer for `value`, and whether it saturated.
    #[inline]
    fn convert(&self, value: f64, format: &Format) -> (i32, bool) {
        if self.raw {
            return (format.range.clamp_value(value as i64) as i32, !format.range.contains(value as i64));
        }
        let quantised = format.quantise(value as f32);
        (quantised.raw, quantised.saturated)
    }
}
