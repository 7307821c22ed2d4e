//! One pass over a source's events.

use std::path::Path;

use itertools::Itertools;

use crate::choice::{self, Expected};
use crate::columns::Finder;
use crate::side::check_finite;
use crate::table::{Block, Request, Table};
use crate::wanted::Wanted;
use crate::{Beside, Data, Error, MAX_EVENTS, MAX_VALUES, Result, Source, fail, files, labels};

/// What a pass over the files found.
pub(crate) struct Summary {
    pub names: Option<Vec<String>>,
    pub width: usize,
    pub shape: Vec<usize>,
    pub rows: usize,
    pub notes: Vec<String>,
}

/// A checked block. Each row holds the features, then any weight, then any quantities to plot against, then any numeric label.
pub(crate) struct Batch<'a> {
    pub block: &'a Block,
    /// The rows of this file before the block.
    pub before: usize,
    /// The rows of this file that are known to be left, with the block's.
    left: usize,
    titles: &'a [String],
    pub width: usize,
}

impl Batch<'_> {
    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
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

/// A pass that is under way.
struct Walk<'a, Sink> {
    source: &'a Source,
    expected: Expected<'a>,
    sink: Sink,
    rows: usize,
    shape: Option<Vec<usize>>,
    notes: Vec<String>,
}

impl Source {
    /// Streams all events to `sink`. The first file with names fixes those of the rest.
    pub(crate) fn walk<'a>(
        &'a self,
        expected: Expected<'a>,
        sink: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<Summary> {
        let mut walk = Walk { source: self, expected, sink, rows: 0, shape: None, notes: Vec::new() };
        for part in &self.parts {
            let within = part.file().map_or(Vec::new(), |file| self.within(file));
            let others = self.besides().filter_map(Beside::column).chain(within.iter().copied());
            let others = others.map(Into::into).collect();
            let wanted = match self.columns.is_empty() {
                true => Wanted { names: walk.expected.sought(), width: walk.expected.width, others },
                false => Wanted { names: self.columns.clone(), width: None, others },
            };
            files::with_table(part, &wanted, |table| walk.table(&part.to_string(), table, &within))?;
        }
        let Walk { expected, rows, shape, notes, .. } = walk;
        let Some((width, shape)) = expected.width.zip(shape) else { fail!("no event file was given; use --events") };
        Ok(Summary { names: expected.into_names(), width, shape, rows, notes })
    }

    /// The `NAME` of each of the labels, weights and scores that are given as `file:NAME`.
    fn within(&self, file: &Path) -> Vec<&str> {
        let sides = self.besides().filter_map(Beside::apart).chain(&self.scores).filter_map(Data::file);
        let file = files::split(file).0.canonicalize().ok();
        let same = |path: &Path| file.is_some() && path.canonicalize().ok() == file;
        sides.map(files::split).filter_map(|(path, name)| name.filter(|_| same(path))).collect()
    }
}

impl<Sink: FnMut(&Batch) -> Result<()>> Walk<'_, Sink> {
    /// Streams the `table` that is called `title`. The columns or arrays `within` are no features.
    fn table(&mut self, title: &str, table: &mut Table, within: &[&str]) -> Result<()> {
        let (source, finder) = (self.source, Finder::new(&table.columns));
        let find = |flag: &str, beside: Option<&Beside>| {
            let found = beside.and_then(Beside::column).map_or(Ok(Vec::new()), |name| finder.find_all(name));
            found.map_err(|error| Error(format!("{flag} names neither a file nor a column: {error}")))
        };
        let number = |flag: &str, beside: Option<&Beside>| {
            let found = find(flag, beside)?;
            if found.len() > 1 {
                fail!("{flag} names {} columns; expected one", found.len());
            }
            finder.check_numeric(&found).map(|()| found)
        };
        let (label, weight) =
            (find("--labels", source.labels.as_ref())?, number("--weights", source.weights.as_ref())?);
        let versus: Vec<usize> =
            source.versus.iter().map(|quantity| number("--versus", Some(quantity))).flatten_ok().try_collect()?;
        let mut taken = [&label[..], &weight].concat();
        for name in within.iter().map(|name| name.trim_matches('/')) {
            // What is not found here lies in another table of the file.
            let name = name.strip_prefix(&format!("{}/", table.path)).unwrap_or(name);
            taken.extend(finder.find_all(name).unwrap_or_default());
        }
        if Some(choice::defaults(&table.columns, &taken, self.expected.width).len()) != self.expected.width {
            taken.extend(&versus);
        }
        let (features, shape) = choice::features(table, &source.columns, &taken, &self.expected)?;
        self.shape.get_or_insert(shape);
        let width = *self.expected.width.insert(features.len());
        self.expected.names = self.expected.names.take().or_else(|| finder.names(&features));
        let left_out = choice::left_out(&table.columns, &[&features[..], &taken].concat());
        self.notes
            .extend([table.description.clone()].into_iter().chain(left_out).map(|note| format!("{title}: {note}")));

        let mut request = Request { numbers: [features, weight, versus].concat(), text: None };
        labels::request(table, &label, &mut request)?;
        let titles = request.numbers.iter().map(|&index| finder.title(index)).collect_vec();
        let stated = table.rows.unwrap_or(0);
        check_total(self.rows + stated, width)?;
        table.stream(&request, |block, before| {
            self.rows += block.rows;
            check_total(self.rows, width)?;
            check_finite(block, before, &titles)?;
            let left = stated.saturating_sub(before).max(block.rows);
            let batch = Batch { block, before, left, titles: &titles, width };
            if source.raw {
                batch.check_whole()?;
            }
            (self.sink)(&batch)
        })
    }
}

fn check_total(rows: usize, width: usize) -> Result<()> {
    if rows > MAX_EVENTS || rows * width > MAX_VALUES {
        fail!("{rows} events of {width} features exceed the limit of 2^30 events or 2^32 values; use fewer events");
    }
    Ok(())
}
