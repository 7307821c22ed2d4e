//! Event files, and their conversion to integers.

use std::sync::Arc;

use itertools::izip;
use phaze_net::{Events, Feature, Format};

use crate::choice::{Expected, Input};
use crate::side::read_column;
use crate::{Beside, Data, Labels, Result, Values, fail, labels, read_labels};

/// Where the events are, and which columns to use.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The events, read one part after another.
    pub parts: Vec<Data>,
    /// The features in order, by name, position (from 0), range such as `1-28` or slice such as
    /// `Jet_pt[:10]`. If empty, every column of numbers but labels, weights, scores and counters.
    pub columns: Vec<String>,
    /// The labels. One-hot columns are named with commas.
    pub labels: Option<Beside>,
    /// The event weights.
    pub weights: Option<Beside>,
    /// Quantities to plot against. Their columns are no features, unless the features need them.
    pub versus: Vec<Beside>,
    /// Another model's scores. If they lie in an event file, they are no features.
    pub scores: Option<Data>,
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
    /// The shape of one event in the first part.
    pub shape: Vec<usize>,
    /// For each feature, how many values lay outside its format and were clamped.
    pub saturations: Vec<u64>,
    /// One label per event, if asked for.
    pub labels: Option<Labels>,
    /// One weight per event, if asked for.
    pub weights: Option<Vec<f64>>,
    /// Each event's value of each quantity to plot against.
    pub versus: Vec<Vec<f64>>,
}

impl Source {
    /// The default columns of `parts`.
    pub fn new(parts: impl IntoIterator<Item = impl Into<Data>>) -> Self {
        Self { parts: parts.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Events that are integers already, to be read `raw`.
    pub fn of_integers(events: &Events) -> Self {
        let (values, shape) = (Values::I32(Arc::new(events.values().to_vec())), vec![events.len(), events.width()]);
        Self { raw: true, ..Self::new([Data::matrix("the events", values, shape)]) }
    }

    /// All that goes with the events, but for scores.
    pub fn besides(&self) -> impl Iterator<Item = &Beside> {
        self.labels.iter().chain(&self.weights).chain(&self.versus)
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
        let label_column = self.labels.as_ref().and_then(Beside::column).is_some();
        let numeric = self.weights.iter().chain(&self.versus).filter_map(Beside::column).count();
        let (mut values, mut saturations) = (Vec::new(), vec![0; features.len()]);
        let (mut collector, mut columns) = (labels::Collector::default(), vec![Vec::new(); numeric]);
        let summary = self.walk(self.expecting(features), |batch| {
            batch.reserve(&mut values)?;
            for (index, row) in batch.rows().enumerate() {
                values.extend(izip!(row, &formats, &mut saturations).map(|(&value, format, count)| {
                    let (raw, saturated) = self.convert(value, format);
                    *count += u64::from(saturated);
                    raw
                }));
                columns.iter_mut().zip(&row[batch.width..]).for_each(|(column, &value)| column.push(value));
                if label_column {
                    collector.push(batch.block, batch.before, index, &row[batch.width + numeric..])?;
                }
            }
            Ok(())
        })?;
        values.shrink_to_fit();
        let check = |data: &Data, count: usize| match count == summary.rows {
            true => Ok(()),
            false => fail!("{data}: it has {count} rows; expected one for each of the {} events", summary.rows),
        };
        let labels = self.labels.as_ref().map(|labels| match labels {
            Beside::Column(_) => Ok(collector.labels),
            Beside::Apart(data) => {
                read_labels(data.clone()).and_then(|read| check(data, read.indices.len()).map(|()| read))
            }
        });
        let mut columns = columns.into_iter();
        let mut numbers = |beside: &Beside, what: &str| match beside {
            Beside::Column(_) => Ok(columns.next().expect("each column was gathered")),
            Beside::Apart(data) => read_column(data, what).and_then(|read| check(data, read.len()).map(|()| read)),
        };
        Ok(Loaded {
            labels: labels.transpose()?,
            weights: self.weights.as_ref().map(|weights| numbers(weights, "weights")).transpose()?,
            versus: self.versus.iter().map(|quantity| numbers(quantity, "values")).collect::<Result<_>>()?,
            events: Events::new(summary.width, values),
            shape: summary.shape,
            saturations,
        })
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
