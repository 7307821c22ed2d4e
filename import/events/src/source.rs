//! Event files, and their conversion to integers.

use std::path::PathBuf;

use itertools::{Itertools, izip};
use phaze_net::{Events, Feature, Format};

use crate::columns::{self, Expected, Finder};
use crate::side::check_finite;
use crate::table::{Block, Request};
use crate::{Error, Labels, MAX_EVENTS, MAX_VALUES, Result, fail, files, labels};
use crate::{names_a_file, read_labels, read_weights};

/// Where the events are, and which columns to use.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Each `FILE` or `FILE:NAME`, read one after another.
    pub files: Vec<PathBuf>,
    /// The features in order, by name, position (from 0) or range such as `1-28`. If empty, every
    /// column of numbers but the label, the weight and a row index.
    pub columns: Vec<String>,
    /// The labels: a `FILE[:NAME]` that exists, else a column, or one-hot columns with commas.
    pub labels: Option<String>,
    /// The event weights: a `FILE[:NAME]` that exists, else a column.
    pub weights: Option<String>,
    /// Whether the files hold the formats' integers, and not the values that these stand for.
    pub raw: bool,
    /// The number of features, if a model fixes it.
    pub width: Option<usize>,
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

/// What a pass over the files found.
pub(crate) struct Layout {
    pub names: Option<Vec<String>>,
    pub width: usize,
    pub rows: usize,
    pub notes: Vec<String>,
}

/// A checked block. Each row holds the features, then any weight, then any numeric label.
pub(crate) struct Batch<'a> {
    block: &'a Block,
    /// The rows of this file before the block.
    before: usize,
    /// The rows of this file that are known to be left, with the block's.
    left: usize,
    titles: &'a [String],
    pub width: usize,
}

impl Batch<'_> {
    fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.block.numbers.chunks_exact(self.titles.len())
    }

    pub fn features(&self) -> impl Iterator<Item = &[f64]> {
        self.rows().map(|row| &row[..self.width])
    }

    /// Makes room in `values` for the features that are left, or reports that there is none.
    pub fn reserve<T>(&self, values: &mut Vec<T>) -> Result<()> {
        let more = self.left * self.width;
        let grown = values.try_reserve(more).or_else(|_| values.try_reserve_exact(more));
        grown.map_err(|_| Error(format!("{} values do not fit in memory; use fewer events", values.len() + more)))
    }

    /// Refuses a feature that is not a whole number.
    pub fn check_whole(&self) -> Result<()> {
        for (row, values) in self.features().enumerate() {
            if let Some(column) = values.iter().position(|value| value.fract() != 0.0) {
                let (place, title) = (self.block.place(self.before, row), &self.titles[column]);
                fail!("{place}, {title}: {} is not a whole number; leave out --raw to convert values", values[column]);
            }
        }
        Ok(())
    }
}

impl Source {
    /// The default columns of `files`.
    pub fn new(files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { files: files.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Converts every event to the formats of `features`. If both they and a file have names,
    /// columns are matched by name; otherwise by position.
    pub fn read(&self, features: &[Feature]) -> Result<Loaded> {
        let names = features.iter().map(|feature| feature.name.clone()).collect();
        let formats: Vec<Format> = features.iter().map(|feature| feature.format).collect();
        let (label_column, weight_column) = (column(&self.labels).is_some(), column(&self.weights).is_some());
        let (mut values, mut saturations) = (Vec::new(), vec![0; features.len()]);
        let (mut collector, mut weights) = (labels::Collector::default(), Vec::new());
        let layout = self.walk(Expected { names, width: Some(features.len()) }, |batch| {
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
            if let (Some(file), Some(count)) = (file, count.filter(|&count| count != layout.rows)) {
                fail!("{file}: it has {count} rows; expected one for each of the {} events", layout.rows);
            }
        }
        Ok(Loaded { events: Events::new(layout.width, values), saturations, labels, weights })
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

    /// Streams all files to `sink`. The first file with names fixes those of the rest.
    pub(crate) fn walk(&self, mut expected: Expected, mut sink: impl FnMut(&Batch) -> Result<()>) -> Result<Layout> {
        let (mut rows, mut notes) = (0, Vec::new());
        for file in &self.files {
            files::with_table(file, expected.width.filter(|_| self.columns.is_empty()), |table| {
                let finder = Finder::new(&table.columns);
                let find = |flag: &str, option: &Option<String>| {
                    let found = column(option).map_or(Ok(Vec::new()), |name| finder.find_all(name));
                    found.map_err(|error| Error(format!("{flag} names neither a file nor a column: {error}")))
                };
                let (label, weight) = (find("--labels", &self.labels)?, find("--weights", &self.weights)?);
                if weight.len() > 1 {
                    fail!("--weights names {} columns; expected one", weight.len());
                }
                finder.check_numeric(&weight)?;
                let taken = [&label[..], &weight].concat();
                let features = columns::features(table, &self.columns, &taken, &expected)?;
                let width = *expected.width.insert(features.len());
                expected.names = expected.names.take().or_else(|| finder.names(&features));
                let left_out = columns::left_out(&table.columns, &[&features[..], &taken].concat());
                notes.extend([table.description.clone()].into_iter().chain(left_out).map(|note| (file, note)));

                let mut request = Request { numbers: [features, weight].concat(), text: None };
                labels::request(table, &label, &mut request)?;
                let titles = request.numbers.iter().map(|&index| finder.title(index)).collect_vec();
                let stated = table.rows.unwrap_or(0);
                check_total(rows + stated, width)?;
                table.stream(&request, |block, before| {
                    rows += block.rows;
                    check_total(rows, width)?;
                    check_finite(block, before, &titles)?;
                    let left = stated.saturating_sub(before).max(block.rows);
                    let batch = Batch { block, before, left, titles: &titles, width };
                    if self.raw {
                        batch.check_whole()?;
                    }
                    sink(&batch)
                })
            })?;
        }
        let Some(width) = expected.width.filter(|_| rows > 0) else { fail!("no event file was given; use --events") };
        let notes = notes.into_iter().map(|(file, note)| format!("{}: {note}", file.display())).collect();
        Ok(Layout { names: expected.names, width, rows, notes })
    }
}

/// The column that `option` names, unless it names a file.
fn column(option: &Option<String>) -> Option<&str> {
    option.as_deref().filter(|text| !names_a_file(text))
}

fn check_total(rows: usize, width: usize) -> Result<()> {
    if rows > MAX_EVENTS || rows * width > MAX_VALUES {
        fail!("{rows} events of {width} features exceed the limit of 2^30 events or 2^32 values; use fewer events");
    }
    Ok(())
}
